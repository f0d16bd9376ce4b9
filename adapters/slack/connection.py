"""Keeping a socket open, and a thread's envelopes in order."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

from slack_bolt.adapter.socket_mode.async_internals import run_async_bolt_app, send_async_response
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest

from adapters.slack.api import SDK_LOG, Api, Json
from adapters.slack.catch_up import CatchUp, History
from adapters.slack.listeners import Listeners
from adapters.slack.reading import place_of
from adapters.slack.workspace import Workspace
from core.delivery.events import Receiver
from core.delivery.places import Place
from core.delivery.surface import DeliveryError, SlowDown, Unavailable
from core.tasks import Tasks, wait_for_event

log = logging.getLogger(__name__)
_HEARD_SECONDS = 30
_CONNECT_SECONDS = 10
_PONG_SECONDS = 1
_TOKEN_SECONDS = 30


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

    async def fetch_is_alive(self) -> bool:
        """A socket whose other end has gone looks open for a while, as after a laptop's sleep."""
        if not (self.current_session and self.is_open):
            return False
        before = self.last_ping_pong_time
        with suppress(TimeoutError, ConnectionError):
            async with asyncio.timeout(_PONG_SECONDS):
                # The SDK has no hook for a pong, and records only those of this form.
                await self.current_session.ping(f"sdk-ping-pong:{time.time()}".encode())
                while self.is_open and self.last_ping_pong_time == before:
                    await asyncio.sleep(0.02)
        return self.last_ping_pong_time != before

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
        self._history = History(api)
        self._gap_ended_at = 0.0
        self._behind = asyncio.Event()
        """Set from a gap until the reading of it begins."""
        self._settled = asyncio.Event()
        """Clear while a socket opens, until it is known whether there was a gap before it."""
        self._turns: WeakValueDictionary[Place, asyncio.Lock] = WeakValueDictionary()

    @property
    def is_open(self) -> bool:
        return self._socket is not None and self._socket.is_open

    async def start(self, url: str) -> None:
        socket = await self._open(url)
        if socket.others:
            log.warning("Another program is connected as this Slack app, and takes some events.")
        self._tasks.spawn(self._keep_open(socket))
        self._tasks.spawn(self._keep_up())
        self._tasks.spawn(self._keep_checking_token())

    async def close(self) -> None:
        if socket := self._socket:
            self._socket = None
            await socket.close()  # type: ignore[no-untyped-call]

    async def _open(self, url: str) -> _Socket:
        old, socket = self._socket, _Socket(self._api)
        socket.wss_uri = url
        socket.socket_mode_request_listeners.append(self._on_envelope)
        self._settled.clear()
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                await socket.connect()  # type: ignore[no-untyped-call]
                await socket.greeted.wait()
            # At Slack's regular refresh the old socket outlives the new one's opening: no gap.
            if not (old and await old.fetch_is_alive()):
                await self._note_gap()
            self._socket = socket
        except TimeoutError:
            raise Unavailable("the socket did not open") from None
        finally:
            self._settled.set()
            if spare := old if self._socket is socket else socket:
                await spare.close()  # type: ignore[no-untyped-call]
        return socket

    async def _note_gap(self) -> None:
        now = self._api.clock.now()
        gap = await self._receiver.gap("slack", now)
        take = self._listeners.take
        self._listeners.catch_up = CatchUp(self._history, gap, take) if gap else None
        self._workspace.forget_memberships()
        self._gap_ended_at = now
        self._behind.set()

    async def _keep_open(self, socket: _Socket) -> None:
        backoff = 0.0
        while True:
            opened_at = time.monotonic()
            # The SDK has no hook for a connection that breaks.
            while socket.is_open and not await wait_for_event(socket.dismissed, 0.5):
                pass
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

    async def _keep_up(self) -> None:
        """A catch-up needs no socket, so it goes on through the next gap, which is read after."""
        while True:
            await wait_for_event(self._behind, _HEARD_SECONDS)
            await asyncio.wait([self._tasks.spawn(self._say_heard())])

    async def _say_heard(self) -> None:
        if self._behind.is_set():
            self._behind.clear()
            catch_up, until = self._listeners.catch_up, self._gap_ended_at
            try:
                if catch_up:
                    await catch_up.run()
            except Exception:
                await asyncio.sleep(_HEARD_SECONDS)
                self._behind.set()
                raise
        else:
            until = self._api.clock.now()
            if not (self._socket and await self._socket.fetch_is_alive()):
                return
        await self._receiver.heard("slack", until)

    async def _keep_checking_token(self) -> None:
        """The socket has a token of its own, and stays open when the bot's is revoked."""
        while True:
            await asyncio.sleep(_TOKEN_SECONDS)
            with suppress(DeliveryError):
                await self._api.call("auth.test")

    async def _on_envelope(self, socket: Any, envelope: SocketModeRequest) -> None:
        """The SDK starts a task for each envelope, in order. The lock keeps that order."""
        event = envelope.payload.get("event") or {}
        turn = asyncio.Lock()
        if event.get("type") in ("message", "app_mention"):
            raw = event.get("message") or event.get("previous_message") or event
            turn = self._turns.setdefault(place_of(event["channel"], raw), turn)
        async with turn:
            if socket is not self._socket:
                await self._settled.wait()
            response = await run_async_bolt_app(self._listeners.app, envelope)
        if socket.is_open:
            with suppress(ConnectionError):  # It has just broken. Slack sends the envelope again.
                await send_async_response(socket, envelope, response, time.time())
