"""The health check, and the pages' styles and scripts."""

from pathlib import Path

from aiohttp import web

from adapters.web.site import site_of

routes = web.RouteTableDef()
_STATIC = Path(__file__).parent.parent / "static"


@routes.get("/healthz")
async def health(request: web.Request) -> web.Response:
    platforms = site_of(request).directory.platforms
    connected = {name: platform.connected for name, platform in platforms.items()}
    ok = all(connected.values())
    return web.json_response({"ok": ok, "platforms": connected}, status=200 if ok else 503)


@routes.get(r"/static/{name:[\w-]+\.(?:css|js)}")
async def static_file(request: web.Request) -> web.FileResponse:
    path = _STATIC / request.match_info["name"]
    return web.FileResponse(path, headers={"Cache-Control": "private, no-cache"})
