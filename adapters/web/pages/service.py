"""The health check, the metrics, and the pages' styles and scripts."""

import asyncio
from collections.abc import Awaitable, Callable

from aiohttp import web

from adapters.web.assets import STATIC, static_path
from adapters.web.site import site_of
from core.store import Store

routes = web.RouteTableDef()
METRICS: web.AppKey[Callable[[], Awaitable[bytes]]] = web.AppKey("metrics")
_STALLED_SECONDS = 5


@routes.get("/healthz")
async def health(request: web.Request) -> web.Response:
    site = site_of(request)
    connected = {name: platform.connected for name, platform in site.directory.platforms.items()}
    stalled = [] if site.store.is_full else await _fetch_stalled(site.store)
    ok = all(connected.values()) and not site.store.is_full and not stalled
    state = {"ok": ok, "platforms": connected, "disk_full": site.store.is_full, "stalled": stalled}
    return web.json_response(state, status=200 if ok else 503)


async def _fetch_stalled(store: Store) -> list[str]:
    """The queues that all work goes through, if nothing comes out of them."""
    probes = {
        "store": asyncio.create_task(store.run(lambda db: None)),
        "threads": asyncio.create_task(asyncio.to_thread(lambda: None)),
    }
    await asyncio.wait(probes.values(), timeout=_STALLED_SECONDS)
    return [name for name, probe in probes.items() if probe.cancel() or probe.exception()]


@routes.get("/metrics")
async def metrics(request: web.Request) -> web.Response:
    """Reached only with `web.metrics_token`."""
    kind = "text/plain; version=0.0.4; charset=utf-8"
    return web.Response(body=await request.app[METRICS](), headers={"Content-Type": kind})


@routes.get(static_path() + r"/{name:[\w-]+\.(?:css|js)}")
async def static_file(request: web.Request) -> web.FileResponse:
    path = STATIC / request.match_info["name"]
    return web.FileResponse(path, headers={"Cache-Control": "max-age=31536000, immutable"})
