"""The console as a platform: its server, its links, and its answers to the core's questions."""

import errno
import importlib
import pkgutil
import socket
import time
from contextlib import AsyncExitStack
from typing import Any
from urllib.parse import quote

from aiohttp import web
from yarl import URL

from adapters.web import pages
from adapters.web.guard import add_headers, guard
from adapters.web.hub import Hub
from adapters.web.site import SITE, DrawView, Site
from adapters.web.tokens import START_UP_LINK_SECONDS, add_link, load_signer
from adapters.web.uploads import get_upload
from core.access.people import OPERATOR, Account
from core.board.marks import BOARD_CHANGED
from core.config import Config
from core.config.platforms import WebConfig
from core.delivery.cards import Card
from core.delivery.directory import Directory
from core.delivery.events import Attachment, Quote, Receiver
from core.delivery.masking import Masker
from core.delivery.places import CONSOLE, Place
from core.delivery.showings import CONVERSATION_CHANGED, MARKED, Draw
from core.delivery.surface import Channel, Unreachable
from core.errors import Refusal
from core.names import by_name
from core.store import Store


def all_routes() -> list[web.RouteDef]:
    """The routes of every module in `pages`. aiohttp itself would not refuse a repeated path."""
    found = pkgutil.iter_modules(pages.__path__, f"{pages.__name__}.")
    modules = (importlib.import_module(module.name) for module in found)
    routes = (route for module in modules for route in getattr(module, "routes", ()))
    return list(by_name("routes", ((f"{r.method} {r.path}", r) for r in routes)).values())


class Console:
    name = CONSOLE
    draw_view: DrawView
    """Set before it starts."""

    def __init__(
        self,
        config: Config,
        store: Store,
        draw: Draw,
        receiver: Receiver,
        directory: Directory,
        mask: Masker,
    ) -> None:
        self._config = config
        self._store = store
        self._draw = draw
        self._receiver = receiver
        self._directory = directory
        self._mask = mask
        self._hub = Hub()
        self._port = config.web.port
        self._running = AsyncExitStack()
        self.connected = False
        self.provided: dict[web.AppKey[Any], Any] = {}
        """What a feature's own pages need. They find it in `request.app`."""

    @property
    def url(self) -> str:
        """The address that people open, with no slash at the end. Final once it has started."""
        config = self._config.web
        host = socket.gethostname() if config.host in ("0.0.0.0", "::") else config.host
        own = URL.build(scheme="http", host=host, port=self._port)
        return (config.public_url or str(own)).rstrip("/")

    async def start(self) -> None:
        signer = await self._store.run(load_signer)
        listener = _listen(self._config.web)
        self._port = listener.getsockname()[1]
        app = web.Application(middlewares=[guard], client_max_size=2**22)
        app[SITE] = Site(
            self._config,
            self._store,
            self._draw,
            self._receiver,
            self._directory,
            signer,
            self._hub,
            lambda person, name: self.draw_view(person, name),
            self._mask,
            self.url,
        )
        for key, value in self.provided.items():
            app[key] = value
        app.on_response_prepare.append(add_headers)
        app.add_routes(all_routes())
        # No access log: it would hold the tokens of links.
        # Cookies set by other ports of the host come here too, and must not lock anyone out.
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1, max_field_size=2**20)
        await runner.setup()
        self._running.push_async_callback(runner.cleanup)
        self._running.callback(self._hub.close)
        self._running.callback(self._store.listen(MARKED, self._hub.mark))
        for topic in (CONVERSATION_CHANGED, BOARD_CHANGED):
            self._running.callback(self._store.listen(topic, self._hub.note_change))
        await web.SockSite(runner, listener).start()
        self.connected = True

    async def close(self) -> None:
        self.connected = False
        await self._running.aclose()

    async def sign_in_link(self, account: Account) -> str:
        """Signs one browser in as this account. Show it to nobody else."""
        return self.url + await self._store.run(add_link, account, time.time())

    async def start_up_link(self) -> str:
        """The operator's. It lasts longer, since nobody may be watching when the daemon starts."""
        path = await self._store.run(add_link, OPERATOR, time.time(), START_UP_LINK_SECONDS)
        return self.url + path

    async def read_only_link(self, conversation_id: str, path: str = "") -> str:
        """Opens one conversation to whoever holds it. `path` is a page under it, like `/review`."""
        signer = await self._store.run(load_signer)
        page = URL(f"{self.url}/c/{conversation_id}/{path.lstrip('/')}".rstrip("/"))
        return str(page.update_query(view=signer.make_pass(conversation_id, time.time())))

    def link_to(self, place: Place) -> str:
        return f"{self.url}/t/{quote(place.thread)}" if place.thread else f"{self.url}/"

    async def whisper(self, place: Place, account_key: str, card: Card) -> None:
        self._hub.whisper(place, account_key, card)

    def whisper_view(self, place: Place, account_key: str, card: Card, name: str) -> None:
        """A private card that the page keeps current, by asking `draw_view` for that name."""
        self._hub.whisper(place, account_key, card, name)

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        return await self._store.run(get_upload, attachment, max_bytes)

    async def fetch_thread(self, place: Place, before: str) -> list[Quote]:
        """People do not talk among themselves here, so there is nothing to quote."""
        return []

    async def fetch_channel(self, channel: str) -> Channel:
        return Channel("console")

    async def fetch_groups(self, account_id: str) -> frozenset[str]:
        return frozenset()

    async def fetch_can_read(self, account_id: str, place: Place) -> bool:
        """The console has no accounts of its own: people sign in with those of chat."""
        return False

    async def fetch_readers(self, place: Place) -> frozenset[str] | None:
        return None

    async def fetch_audience(self, place: Place) -> Place:
        return Place(place.platform, place.channel)

    async def fetch_open_to(self, channel: str, other: str) -> bool:
        return True

    async def fetch_direct_place(self, account_id: str) -> Place:
        raise Unreachable("The console has no direct messages.")


def _listen(config: WebConfig) -> socket.socket:
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    try:
        return socket.create_server((config.host, config.port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE and "port" not in config.model_fields_set:
            return socket.create_server((config.host, 0), family=family)
        raise Refusal(
            f"The console cannot listen on {config.host}:{config.port}: {error.strerror}.",
            fix="Change `web.host` or `web.port`, or stop what is using that port.",
        ) from error
