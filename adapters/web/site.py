"""What every page can reach."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

from aiohttp import web

from adapters.web.hub import Hub
from adapters.web.tokens import Signer
from core.access.people import Person
from core.config import Config
from core.delivery.cards import Card
from core.delivery.directory import Directory
from core.delivery.events import Receiver
from core.delivery.masking import Masker
from core.delivery.showings import Draw
from core.store import Store

DrawView = Callable[[Person, str], Awaitable[Card | None]]
"""A card that is one person's own, by its name."""


@dataclass(frozen=True)
class Site:
    config: Config
    store: Store
    draw: Draw
    receiver: Receiver
    directory: Directory
    signer: Signer
    hub: Hub
    draw_view: DrawView
    mask: Masker
    """For what a page shows that is no card."""
    url: str
    """The address that links to the console begin with."""

    @property
    def root(self) -> str:
        """What goes before every path that a browser is given. A proxy takes it off again."""
        return urlsplit(self.config.web.public_url or "").path.rstrip("/")

    def redirect(self, path: str) -> web.Response:
        return web.Response(status=303, headers={"Location": self.root + path})


SITE = web.AppKey("site", Site)


def site_of(request: web.Request) -> Site:
    return request.app[SITE]
