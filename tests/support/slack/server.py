"""The stand-in's HTTP side: tokens, scopes, rate limits, faults and a record of every call."""

import asyncio
import json
import math
import time
from collections import defaultdict, deque
from dataclasses import dataclass

from aiohttp import web

from tests.support.slack.block_kit import Refused, need
from tests.support.slack.methods import METHODS, Methods, content_of, expect
from tests.support.slack.reading import pings, visible_text
from tests.support.slack.sockets import Sockets
from tests.support.slack.workspace import MANIFEST, Workspace

BOT_TOKEN, APP_TOKEN = "xoxb-test-bot", "xapp-test-app"
_POST_BURST = 10
_TAKE_JSON = ("chat.", "views.", "apps.", "auth.", "conversations.open")


@dataclass
class Call:
    method: str
    args: dict
    at: float
    """`time.monotonic()` when it took effect."""
    error: str = ""

    @property
    def text(self):
        return visible_text(self.args.get("view", self.args))


class SlackServer:
    def __init__(self, speed=1):
        self.clock = lambda: time.monotonic() * speed
        """What rate limits go by. Tests may replace it."""
        self.speed = speed
        self.rate_limits = True
        self.rates = {method: rate for method, (rate, _) in METHODS.items()}
        self.delay = 0.0
        """Seconds that each call takes, half on the way there and half on the way back."""
        self.scopes = set(MANIFEST["oauth_config"]["scopes"]["bot"])
        self.calls = []
        self.violations = []
        self.sockets = Sockets(speed)
        self.workspace = Workspace(self.sockets)
        self.methods = Methods(self.workspace)
        self._faults = defaultdict(deque)
        self._spent = defaultdict(deque)
        self._bucket_full_at = defaultdict(float)
        self._watchers = []

    async def start(self):
        app = web.Application(client_max_size=2**27)
        app.router.add_route("*", "/api/{method}", self._serve_call)
        app.router.add_get("/socket/{ticket}", self.sockets.serve)
        app.router.add_post("/upload/{file}", self._serve_upload)
        app.router.add_get("/files/{file}", self._serve_file)
        app.router.add_get("/signin", self._serve_sign_in)
        app.router.add_post("/respond/{key}", self._serve_response)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.workspace.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def close(self):
        self.sockets.cut()
        await self._runner.cleanup()
        await self.sockets.tasks.close()

    def config(self):
        url = f"{self.workspace.url}/api/"
        return {"bot_token": BOT_TOKEN, "app_token": APP_TOKEN, "api_url": url}

    def fail(self, method, how, times=1):
        """Spoil the next calls of a method.

        `how` is "lose_response" (the write happens), "lose_request", 429, a 5xx status, or one
        of Slack's error codes.
        """
        self._faults[method].extend([how] * times)

    def recover(self):
        self._faults.clear()

    def restrict_history(self):
        """As for an app that is distributed outside the Marketplace."""
        self.rates |= {"conversations.history": 1, "conversations.replies": 1}

    def calls_of(self, method):
        return [call for call in self.calls if call.method == method]

    @property
    def rate_limited(self):
        """How many calls got a 429."""
        return sum(call.error == "ratelimited" for call in self.calls)

    @property
    def pinged(self):
        posts = self.calls_of("chat.postMessage")
        return {who for call in posts if not call.error for who in pings(call.args)}

    def arrival(self, text):
        """A future for the `time.monotonic()` of the next call that shows this text."""
        self._watchers.append((text, future := asyncio.get_running_loop().create_future()))
        return future

    def _record(self, call, refused=None):
        self.calls.append(call)
        if refused:
            call.error = refused.error
            if refused.fault:
                self.violations.append(f"{call.method}: {refused.error}: {refused.fault}")
        elif self._watchers and not call.error:
            shown = call.text
            for text, future in self._watchers:
                if text in shown and not future.done():
                    future.set_result(call.at)
            self._watchers = [watcher for watcher in self._watchers if not watcher[1].done()]

    async def _serve_call(self, request):
        method = request.match_info["method"]
        as_json = request.content_type == "application/json"
        body = json.loads(await request.text() or "{}") if as_json else await request.post()
        await asyncio.sleep(self.delay / 2)
        call = Call(method, {**request.query, **body}, time.monotonic())
        fault = self._faults[method].popleft() if self._faults[method] else None
        response = self._answer(request, call, fault, as_json and bool(body))
        await asyncio.sleep(self.delay / 2)
        if fault in ("lose_request", "lose_response") and request.transport:
            request.transport.abort()
        return response

    def _answer(self, request, call, fault, as_json):
        status, headers = 200, {"x-oauth-scopes": ",".join(sorted(self.scopes))}
        try:
            need(call.method in METHODS, "no such method", "unknown_method")
            need(not as_json or call.method.startswith(_TAKE_JSON), "JSON", "invalid_arguments")
            self._authorise(request, call)
            if wait := 1 if fault == 429 else self._spend(call):
                status, headers = 429, {"Retry-After": str(math.ceil(wait))}
                raise Refused("ratelimited")
            expect(fault in (None, "lose_response"), str(fault))
            try:
                data = {"ok": True} | getattr(self.methods, call.method.replace(".", "_"))(
                    call.args
                )
            except (KeyError, TypeError, ValueError) as error:
                raise Refused("invalid_arguments", repr(error)) from error
            self._record(call)
        except Refused as refused:
            self._record(call, refused)
            data = {"ok": False, "error": refused.error}
        if isinstance(fault, int) and fault >= 500:
            return web.Response(
                status=fault, text="<h1>Server error</h1>", content_type="text/html"
            )
        return web.json_response(data, status=status, headers=headers)

    def _authorise(self, request, call):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        expect(token, "not_authed")
        expect(token in (BOT_TOKEN, APP_TOKEN), "invalid_auth")
        wanted = APP_TOKEN if call.method == "apps.connections.open" else BOT_TOKEN
        expect(token == wanted, "not_allowed_token_type")
        if scope := METHODS[call.method][1]:
            channel = self.workspace.channels.get(call.args.get("channel"))
            kind = channel.kind if channel else "channel"
            scope = scope.replace("*", kind if kind.endswith("im") else f"{kind}s")
            shipped = MANIFEST["oauth_config"]["scopes"]["bot"]
            need(scope in shipped, f"the manifest lacks {scope}", "missing_scope")
            expect(scope in self.scopes, "missing_scope")

    def _spend(self, call):
        """Real seconds to wait, or 0 once the call is counted."""
        if not self.rate_limits:
            return 0
        now, spent = self.clock(), self._spent[call.method]
        while spent and spent[0] <= now - 60:
            spent.popleft()
        if len(spent) >= self.rates[call.method]:
            return (spent[0] + 60 - now) / self.speed
        if call.method == "chat.postMessage":
            full_at = max(self._bucket_full_at[call.args.get("channel")], now)
            if (early := full_at - now - (_POST_BURST - 1)) > 0:
                return early / self.speed
            self._bucket_full_at[call.args.get("channel")] = full_at + 1
        spent.append(now)
        return 0

    async def _serve_upload(self, request):
        file, data = self.workspace.files[request.match_info["file"]], await request.read()
        if len(data) != file["size"]:
            self.violations.append(f"an upload of {len(data)} bytes, not {file['size']}")
            raise web.HTTPBadRequest
        file["_data"] = data
        return web.Response(text=f"OK - {len(data)}")

    async def _serve_file(self, request):
        if request.headers.get("Authorization") != f"Bearer {BOT_TOKEN}":
            raise web.HTTPFound("/signin")
        file = self.workspace.files[request.match_info["file"]]
        if "files:read" not in self.scopes or file.get("_withheld"):
            raise web.HTTPFound("/signin")
        return web.Response(body=file["_data"], content_type=file["mimetype"])

    async def _serve_sign_in(self, request):
        return web.Response(text="<h1>Sign in</h1>", content_type="text/html")

    async def _serve_response(self, request):
        about = self.workspace.responses[request.match_info["key"]]
        call = Call("response_url", args := await request.json(), time.monotonic())
        about["uses"] += 1
        try:
            expect(about["uses"] <= 5, "used_url")
            expect(time.monotonic() < about["at"] + 30 * 60, "expired_url")
            need(args.get("response_type") == "ephemeral", "a public response")
            if about["message"] and args.get("replace_original", True):
                need("_for" in about["message"], "it would replace a card that everyone sees")
                about["message"] |= content_of(args)
            else:
                self.methods.add_ephemeral(about["channel"], about["user"], args)
        except Refused as refused:
            self._record(call, refused)
            return web.Response(status=404, text=refused.error)
        self._record(call)
        return web.Response(text="ok")
