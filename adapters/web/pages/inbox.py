"""A person's inbox and digest, which are drawn for them alone and fetched again as they change."""

from aiohttp import web

from adapters.web.pages import THREAD
from adapters.web.rendering import page
from adapters.web.site import site_of
from adapters.web.visitors import signed_in

routes = web.RouteTableDef()
_VIEW = "/views/{view:[a-z0-9]{1,15}}"


@routes.get("/inbox")
async def inbox(request: web.Request) -> web.Response:
    draw, person = site_of(request).draw_view, signed_in(request)
    cards = {name: await draw(person, name) for name in ("inbox", "daily")}
    return await page(request, "inbox.html", cards=cards)


@routes.get(_VIEW)
@routes.get(THREAD + _VIEW)
async def view(request: web.Request) -> web.Response:
    card = await site_of(request).draw_view(signed_in(request), request.match_info["view"])
    if card is None:
        return web.Response(content_type="text/html")
    kind = "private" if "thread" in request.match_info else "view"
    return await page(request, "card.html", card=card, kind=kind, showing=None)
