"""The stand-in: an HTTP server that the real discord.py talks to.

For benchmarks: `calls`, `rate_limited`, `pinged`, `arrival(text)` and `delay`.
For faults: `fail`, `gateway.cut`, `delete`, `archive` and `advance`.
"""

import asyncio
import json
import time
from collections import defaultdict, deque
from dataclasses import dataclass
from functools import partial

from aiohttp import web

from tests.support.discord import interactions
from tests.support.discord.api import ROUTES
from tests.support.discord.rates import BUCKETS, GLOBAL, OTHER, Clock, Limited, Rates
from tests.support.discord.refusals import Refused
from tests.support.discord.scene import Scene


@dataclass
class Call:
    name: str
    at: float
    """When it arrived, by `time.monotonic`."""
    ids: dict
    query: dict
    body: dict | None
    files: list
    status: int = 0


class Server(Scene):
    token = "stand-in-discord-token"
    interact = interactions.interact
    slash = interactions.slash

    def __init__(self, clock=None):
        super().__init__(clock or Clock())
        self.rates = Rates(self.clock)
        self.message_content = True
        """The privileged intent's switch in the developer portal."""
        self.interactions_endpoint = None
        self.delay = 0.0
        """Seconds that each call takes: half on its way there, half on its way back."""
        self.calls = []
        self.violations = []
        """Refusals that a correct bot never causes."""
        self.commands, self.interactions, self.nonces = {}, {}, {}
        self._faults = defaultdict(deque)

    @property
    def rate_limited(self):
        return sum(call.status == 429 for call in self.calls)

    def calls_to(self, name):
        return [call for call in self.calls if call.name == name]

    def fail(self, name, fault, times=1):
        """Spoil the next calls of that name.

        A fault is a status, a `Refused`, a `Limited`, "drop" (the socket closes before the write)
        or "lose response" (it closes after).
        """
        self._faults[name].extend([fault] * times)

    async def start(self):
        app = web.Application(client_max_size=64 * 2**20)
        for method, path, handler in ROUTES:
            app.router.add_route(method, f"/api/v10{path}", partial(self._serve, handler))
        app.router.add_route("*", "/api/v10/{rest:.*}", self._unknown)
        app.router.add_get("/gateway", self.gateway.serve)
        app.router.add_get("/files/{id}", self._file)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        port = self._runner.addresses[0][1]
        self.url, self.gateway_url = f"http://127.0.0.1:{port}", f"ws://127.0.0.1:{port}/gateway"

    async def close(self):
        self.gateway.cut()
        await self._runner.cleanup()

    def config(self):
        urls = {"api_url": f"{self.url}/api/v10", "gateway_url": self.gateway_url}
        return {"token": self.token, **urls}

    async def _unknown(self, request):
        self.violations.append(f"no such route: {request.method} {request.path}")
        return _response(404, {"code": 0, "message": "404: Not Found"})

    async def _file(self, request):
        data = self.files.get(request.match_info["id"])
        if data is None or int(request.query.get("ex", "0"), 16) < self.clock.for_ages():
            return web.Response(status=404, text="This content is no longer available.")
        return web.Response(body=data)

    async def _serve(self, handler, request):
        body, files = await _read_body(request)
        await asyncio.sleep(self.delay / 2)
        name, ids = handler.__name__, dict(request.match_info)
        call = Call(name, time.monotonic(), ids, dict(request.query), body, files)
        self.calls.append(call)
        fault = self._faults[name].popleft() if self._faults[name] else None
        response = _response(fault if isinstance(fault, int) else 500, {"message": "Server error"})
        if fault != "drop" and (fault == 429 or not isinstance(fault, int)):
            response = self._answer(handler, call, request.headers.get("Authorization"), fault)
        call.status = response.status
        await asyncio.sleep(self.delay / 2)
        if fault in ("drop", "lose response") and request.transport:
            request.transport.abort()
        return response

    def _answer(self, handler, call, authorization, fault):
        headers = {}
        try:
            if fault == 429 or isinstance(fault, Exception):
                raise Limited(1 / self.clock.speed) if fault == 429 else fault
            if "token" not in call.ids:
                if authorization != f"Bot {self.token}":
                    raise Refused(401, 0, "401: Unauthorized")
                self.rates.spend("global", "", GLOBAL, "global")
                limit = BUCKETS.get(call.name, OTHER)
                headers = self.rates.spend(call.name, call.ids.get("channel"), limit)
            data = handler(self, call)
            return _response(204 if data is None else 200, data, headers)
        except Limited as limited:
            return _response(429, limited.body, limited.headers)
        except Refused as refused:
            if refused.bots_fault:
                self.violations.append(f"{call.name}: {refused} in {str(call.body)[:600]}")
            error = {"code": refused.code, "message": refused.message}
            return _response(refused.status, error, headers)
        except Exception as error:
            self.violations.append(f"{call.name}: {error!r} in {str(call.body)[:600]}")
            raise


async def _read_body(request):
    if request.content_type != "multipart/form-data":
        return (await request.json() if request.can_read_body else None), []
    parts = {part.name: bytes(await part.read()) async for part in await request.multipart()}
    return json.loads(parts.pop("payload_json")), list(parts.values())


def _response(status, data, headers=None):
    """discord.py needs exactly this content type, and takes a 429 without `Via` for a ban."""
    headers = {"Via": "1.1 google", **(headers or {})}
    if data is None:
        return web.Response(status=status, headers=headers)
    body = json.dumps(data).encode()
    return web.Response(status=status, body=body, headers=headers, content_type="application/json")
