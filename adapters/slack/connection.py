"""Keeping a socket open, and a thread's envelopes in order."""

import asyncio
import logging
import time
from typing import Any
from weakref import WeakValueDictionary

from slack_bolt.adapter.socket_mode.async_internals import run_async_bolt_app, send_async_response
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest

from adapters.slack.api import SDK_LOG, Api, Json
from adapters.slack.catch_up import CatchUp
from adapters.slack.listeners import Listeners
from adapters.slack.reading import place_of
from adapters.slack.workspace import Workspace
from core.delivery.events import Receiver
from core.delivery.places import Place
from core.delivery.surface import SlowDown, Unavailable
from core.tasks import Tasks, wait_for_event

log = logging.getLogger(__name__)
_HEARD_SECONDS = 30
_CONNECT_SECONDS = 10


class _Socket(SocketModeClient):
    """One connection. Left to itself, the SDK would try a spent address for ever."""

    def __init__(self, api: Api) -> None:
        super().__init__(
            api.app_token, SDK_LOG, api.client, auto_reconnect_enabled=False, ping_interval=10
        )
        self.proxy = api.client.proxy
        self.others = 0
        self.greeted = asyncio.Event()
        self.dismissed = asyncio.Event()
        self.message_listeners.append(self._on_frame)

    @property
    def is_open(self) -> bool:
        return self.current_session is not None and not self.current_session.closed

    async def connect_to_new_endpoint(self, force: bool = False) -> None:
        self.dismissed.set()

    async def _on_frame(self, _client: Any, frame: Json, _raw: str | None) -> None:
        if frame.get("type") == "hello":
            self.others = frame.get("num_connections", 1) - 1
            self.greeted.set()


class Connection:
    def __init__(
        self, api: Api, receiver: Receiver, listeners: Listeners, workspace: Workspace, tasks: Tasks
    ) -> None:
        self._api = api
        self._receiver = receiver
        self._listeners = listeners
        self._workspace = workspace
        self._tasks = tasks
        self._socket: _Socket | None = None
        self._turns: WeakValueDictionary[Place, asyncio.Lock] = WeakValueDictionary()

    @property
    def is_open(self) -> bool:
        return self._socket is not None and self._socket.is_open

    async def start(self, url: str) -> None:
        socket = await self._open(url)
        if socket.others:
            log.warning("Another program is connected as this Slack app, and takes some events.")
        self._tasks.spawn(self._keep_open(socket))

    async def close(self) -> None:
        if socket := self._socket:
            self._socket = None
            await socket.close()  # type: ignore[no-untyped-call]

    async def _open(self, url: str) -> _Socket:
        gap = await self._receiver.gap("slack")
        self._listeners.catch_up = CatchUp(self._api, gap, self._listeners.take) if gap else None
        socket = _Socket(self._api)
        socket.wss_uri = url
        socket.socket_mode_request_listeners.append(self._on_envelope)
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                await socket.connect()  # type: ignore[no-untyped-call]
                await socket.greeted.wait()
        except TimeoutError:
            raise Unavailable("the socket did not open") from None
        finally:
            # The old socket goes only now, so that Slack's regular refresh leaves no gap.
            old, self._socket = self._socket, socket
            if old:
                await old.close()  # type: ignore[no-untyped-call]
        self._workspace.forget_memberships()
        return socket

    async def _keep_open(self, socket: _Socket) -> None:
        backoff = 0.0
        while True:
            opened_at = time.monotonic()
            listening = self._tasks.spawn(self._catch_up_and_listen())
            # The SDK has no hook for a connection that breaks.
            while socket.is_open and not await wait_for_event(socket.dismissed, 0.5):
                pass
            listening.cancel()
            if time.monotonic() > opened_at + 30:
                backoff = 0.0
            while True:
                await asyncio.sleep(backoff)
                backoff = min(backoff * 2 + 0.1, 20)
                try:
                    socket = await self._open(await self._api.fetch_socket_url())
                    break
                except SlowDown as limit:
                    await asyncio.sleep(limit.seconds)
                except Exception as error:
                    log.warning("Could not reconnect to Slack: %r", error)

    async def _catch_up_and_listen(self) -> None:
        if self._listeners.catch_up:
            await self._listeners.catch_up.run()
        while self.is_open:
            await self._receiver.heard("slack")
            await asyncio.sleep(_HEARD_SECONDS)

    async def _on_envelope(self, socket: Any, envelope: SocketModeRequest) -> None:
        """The SDK starts a task for each envelope, in order. The lock keeps that order."""
        event = envelope.payload.get("event") or {}
        turn = asyncio.Lock()
        if event.get("type") in ("message", "app_mention"):
            raw = event.get("message") or event.get("previous_message") or event
            turn = self._turns.setdefault(place_of(event["channel"], raw), turn)
        async with turn:
            response = await run_async_bolt_app(self._listeners.app, envelope)
        if socket.is_open:
            await send_async_response(socket, envelope, response, time.time())
