"""The home page, and the list of conversations beside every page."""

from aiohttp import web

from adapters.web.live import stream_events
from adapters.web.rendering import page
from adapters.web.site import site_of
from adapters.web.visitors import may_read, signed_in
from core.conversations.records import STATUS_LABELS, Conversation, list_recent

routes = web.RouteTableDef()
routes.get("/events", allow_head=False)(stream_events)
_LISTED = 50
_LOOKED_AT = 300


@routes.get("/")
async def home(request: web.Request) -> web.Response:
    site = site_of(request)
    card = await site.receiver.home(signed_in(request).account)
    return await page(request, "home.html", card=card, repos=list(site.config.repos))


@routes.get("/parts/home")
async def home_card(request: web.Request) -> web.Response:
    card = await site_of(request).receiver.home(signed_in(request).account)
    return await page(request, "card.html", card=card, kind="home", showing=None)


@routes.get("/parts/recent")
async def recent(request: web.Request) -> web.Response:
    site, person = site_of(request), signed_in(request)
    readable: list[Conversation] = []
    # One by one, so that a platform is asked about each channel once and then has it cached.
    for conversation in await site.store.run(list_recent, _LOOKED_AT):
        if len(readable) < _LISTED and await may_read(site, person, conversation):
            readable.append(conversation)
    return await page(request, "recent.html", conversations=readable, labels=STATUS_LABELS)
