"""The gateway: sessions that replay when resumed, and never when begun afresh."""

import asyncio
import json
import secrets
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from tests.support.discord.world import BOT, GUILD

GUILDS, MEMBERS, PRESENCES, GUILD_MESSAGES, DIRECT_MESSAGES = 1, 1 << 1, 1 << 8, 1 << 9, 1 << 12
MESSAGE_CONTENT = 1 << 15
_SESSION_SECONDS = 180


@dataclass(eq=False)
class Session:
    intents: int
    frames: list = field(default_factory=list)
    out: asyncio.Queue | None = None
    left_at: float = 0.0

    def send(self, kind, data):
        frame = json.dumps({"op": 0, "t": kind, "s": len(self.frames) + 1, "d": data})
        self.frames.append(frame)
        if self.out:
            self.out.put_nowait(frame)


def without_content(message):
    mentioned = any(user["id"] == BOT for user in message["mentions"])
    if mentioned or message["author"]["id"] == BOT:
        return message
    return message | {"content": "", "attachments": [], "embeds": [], "components": []}


class Gateway:
    def __init__(self, server):
        self._server = server
        self._sessions = {}
        self._transports = set()
        self._admitting = asyncio.Event()
        self._admitting.set()
        self.identifies = self.resumes = 0

    @property
    def connected(self):
        return any(session.out for session in self._sessions.values())

    def dispatch(self, kind, data):
        needs = 0 if kind == "INTERACTION_CREATE" else GUILDS
        if kind.startswith("MESSAGE"):
            needs = GUILD_MESSAGES if "guild_id" in data else DIRECT_MESSAGES
        for session in self._sessions.values():
            # Nobody can answer a click that was made in a gap, so it is not replayed.
            if session.intents & needs == needs and (needs or session.out):
                blank = needs == GUILD_MESSAGES and not session.intents & MESSAGE_CONTENT
                session.send(kind, without_content(data) if blank and "content" in data else data)

    def cut(self, lose_events=False):
        """Drop the sockets and keep the bot waiting until `restore`."""
        self._admitting.clear()
        for transport in self._transports:
            transport.abort()
        for session in self._sessions.values():
            session.out, session.left_at = None, self._server.clock.for_ages()
        if lose_events:
            self._sessions.clear()

    def forget_sessions(self):
        """Their sockets stay open, and carry nothing more."""
        for transport in self._transports:
            transport.pause_reading()
        self._sessions.clear()

    def restore(self):
        self._admitting.set()

    async def serve(self, request):
        await self._admitting.wait()
        socket, out, transport = web.WebSocketResponse(), asyncio.Queue(), request.transport
        await socket.prepare(request)
        self._transports.add(transport)
        writer = asyncio.create_task(self._write(socket, out))
        out.put_nowait(json.dumps({"op": 10, "d": {"heartbeat_interval": 41250}}))
        try:
            async for frame in socket:
                if frame.type is WSMsgType.TEXT and (code := self._hear(frame.data, out)):
                    await socket.close(code=code)
        finally:
            writer.cancel()
            self._transports.discard(transport)
            for key, session in list(self._sessions.items()):
                if session.out is out:
                    session.out, session.left_at = None, self._server.clock.for_ages()
                    if socket.close_code == 1000:
                        del self._sessions[key]
        return socket

    async def _write(self, socket, out):
        with suppress(ConnectionError):
            while True:
                await socket.send_str(await out.get())

    def _hear(self, text, out):
        """Returns a code to close the socket with."""
        frame = json.loads(text)
        if len(text.encode()) > 4096:
            return 4002
        if frame["op"] == 1:
            return out.put_nowait(json.dumps({"op": 11}))
        if frame["op"] not in (2, 6):
            return 4001
        if frame["d"]["token"] != self._server.token:
            return 4004
        return (self._identify if frame["op"] == 2 else self._resume)(frame["d"], out)

    def _identify(self, data, out):
        server = self._server
        closed = MEMBERS | PRESENCES | (0 if server.message_content else MESSAGE_CONTENT)
        if data["intents"] & closed:
            return 4014
        self.identifies += 1
        session_id = secrets.token_hex(8)
        session = self._sessions[session_id] = Session(data["intents"], out=out)
        ready = {
            "user": server.world.users[BOT],
            "guilds": [{"id": GUILD, "unavailable": True}],
            "application": {"id": BOT, "flags": 0},
            "session_id": session_id,
            "resume_gateway_url": server.gateway_url,
        }
        session.send("READY", ready)
        return session.send("GUILD_CREATE", server.world.guild_json())

    def _resume(self, data, out):
        session = self._sessions.get(data["session_id"])
        now = self._server.clock.for_ages()
        if session is None or (not session.out and now > session.left_at + _SESSION_SECONDS):
            return out.put_nowait(json.dumps({"op": 9, "d": False}))
        self.resumes += 1
        session.out = out
        for frame in session.frames[data["seq"] :]:
            out.put_nowait(frame)
        return session.send("RESUMED", {})
