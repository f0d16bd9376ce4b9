"""The health check, the metrics, and the pages' styles and scripts."""

from collections.abc import Awaitable, Callable

from aiohttp import web

from adapters.web.assets import STATIC, static_path
from adapters.web.site import site_of

routes = web.RouteTableDef()
METRICS: web.AppKey[Callable[[], Awaitable[bytes]]] = web.AppKey("metrics")


@routes.get("/healthz")
async def health(request: web.Request) -> web.Response:
    site = site_of(request)
    connected = {name: platform.connected for name, platform in site.directory.platforms.items()}
    ok = all(connected.values()) and not site.store.is_full
    state = {"ok": ok, "platforms": connected, "disk_full": site.store.is_full}
    return web.json_response(state, status=200 if ok else 503)


@routes.get("/metrics")
async def metrics(request: web.Request) -> web.Response:
    """Reached only with `web.metrics_token`."""
    kind = "text/plain; version=0.0.4; charset=utf-8"
    return web.Response(body=await request.app[METRICS](), headers={"Content-Type": kind})


@routes.get(static_path() + r"/{name:[\w-]+\.(?:css|js)}")
async def static_file(request: web.Request) -> web.FileResponse:
    path = STATIC / request.match_info["name"]
    return web.FileResponse(path, headers={"Cache-Control": "max-age=31536000, immutable"})
