"""A thread: its cards, their changes, and the files in them."""

from urllib.parse import quote

from aiohttp import web

from adapters.web.live import fingerprint, paint, stream_events
from adapters.web.pages import THREAD
from adapters.web.rendering import SAFE_IMAGES, page, painter_for, served_type
from adapters.web.site import site_of
from adapters.web.visitors import conversation_of
from core.delivery.cards import File
from core.delivery.places import console_thread
from core.delivery.showings import get_showing, showings_at
from core.store import Db

routes = web.RouteTableDef()
routes.get(f"{THREAD}/events", allow_head=False)(stream_events)


@routes.get("/c/{conversation}")
async def conversation(request: web.Request) -> web.Response:
    thread = conversation_of(request).console.thread
    query = request.rel_url.raw_query_string
    return site_of(request).redirect(f"/t/{quote(thread)}{'?' if query else ''}{query}")


@routes.get(THREAD)
async def thread(request: web.Request) -> web.Response:
    place = console_thread(request.match_info["thread"])
    showings = await site_of(request).store.run(showings_at, place)
    cards = [(s.key.kind, html) async for s, html in paint(painter_for(request), showings) if html]
    return await page(
        request,
        "thread.html",
        headers=[html for kind, html in cards if kind == "header"],
        cards=[html for kind, html in cards if kind != "header"],
        have=fingerprint(showings),
    )


@routes.get(THREAD + r"/files/{showing:[0-9]{1,15}}/{index:[0-9]{1,6}}")
async def file(request: web.Request) -> web.Response:
    site, path = site_of(request), request.match_info

    def find(db: Db) -> File | None:
        showing = get_showing(db, int(path["showing"]), console_thread(path["thread"]))
        card = site.draw(db, showing.key) if showing else None
        block = dict(enumerate(card.blocks if card else ())).get(int(path["index"]))
        return block if isinstance(block, File) else None

    found = await site.store.run(find)
    if found is None:
        raise web.HTTPNotFound(text="That file is no longer in the thread.")
    shown = "inline" if found.mime in SAFE_IMAGES else "attachment"
    headers = {
        "Content-Disposition": f"{shown}; filename*=UTF-8''{quote(found.name, safe='')}",
        "Content-Security-Policy": "default-src 'none'; sandbox",
    }
    return web.Response(body=found.data, content_type=served_type(found), headers=headers)
