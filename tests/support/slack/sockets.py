"""Socket Mode: single-use addresses, envelopes, acknowledgements and retries."""

import asyncio
import secrets
from contextlib import suppress

from aiohttp import WSMsgType, web

from core.tasks import Tasks

ACK_SECONDS = 3
_RETRY_SECONDS = (0, 60, 300)


class Sockets:
    def __init__(self, speed):
        self.open = {}
        """Each socket's transport, oldest first."""
        self.connections = 0
        self.late_acks = 0
        self.losing = False
        """While set, envelopes are lost although a socket is open."""
        self.refusing = False
        """While set, no socket can be opened."""
        self.tasks = Tasks()
        self._speed = speed
        self._tickets = set()
        self._waiting = {}

    def issue_ticket(self):
        self._tickets.add(ticket := secrets.token_hex(8))
        return ticket

    async def serve(self, request):
        if self.refusing or request.match_info["ticket"] not in self._tickets:
            raise web.HTTPForbidden
        self._tickets.remove(request.match_info["ticket"])
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        try:
            await socket.send_json({"type": "hello", "num_connections": len(self.open) + 1})
            self.open[socket] = request.transport
            self.connections += 1
            async for frame in socket:
                if frame.type == WSMsgType.TEXT:
                    ack = frame.json()
                    if waiting := self._waiting.pop(ack["envelope_id"], None):
                        waiting[1].set_result(ack.get("payload") or {})
        finally:
            self.open.pop(socket, None)
            for envelope_id, (sent_on, answer) in list(self._waiting.items()):
                if sent_on is socket:
                    del self._waiting[envelope_id]
                    answer.set_result(None)
        return socket

    def cut(self):
        """Break every connection without a word."""
        for transport in self.open.values():
            transport.abort()
        self.open.clear()

    async def refresh(self):
        for socket in list(self.open):
            await socket.send_json({"type": "disconnect", "reason": "refresh_requested"})

    async def send(self, kind, payload, patience=ACK_SECONDS, **more):
        """The acknowledgement's payload, or None if none came."""
        if self.losing or not self.open:
            return None
        socket, envelope_id = next(reversed(self.open)), secrets.token_hex(8)
        answer = asyncio.get_running_loop().create_future()
        self._waiting[envelope_id] = socket, answer
        envelope = {"envelope_id": envelope_id, "type": kind, "payload": payload, **more}
        with suppress(ConnectionError):
            await socket.send_json(envelope | {"accepts_response_payload": kind != "events_api"})
        await asyncio.wait([answer], timeout=ACK_SECONDS)
        self.late_acks += not answer.done()
        await asyncio.wait([answer], timeout=patience - ACK_SECONDS)
        return answer.result() if answer.done() else None

    def send_event(self, payload):
        """Returns a task that ends with the first delivery. An event in a gap is lost for good."""
        if self.losing or not self.open:
            return self.tasks.spawn(asyncio.sleep(0))
        first = self.tasks.spawn(self.send("events_api", payload, retry_attempt=0, retry_reason=""))
        self.tasks.spawn(self._retry(first, payload))
        return first

    async def _retry(self, first, payload):
        answer = await first
        for attempt, seconds in enumerate(_RETRY_SECONDS, 1):
            if answer is not None:
                return
            await asyncio.sleep(seconds / self._speed)
            more = {"retry_attempt": attempt, "retry_reason": "timeout"}
            answer = await self.send("events_api", payload, **more)
