"""The home page, which is the board, and the list of conversations beside every page."""

import time
from dataclasses import replace
from typing import Any

from aiohttp import web

from adapters.web.live import stream_events
from adapters.web.pages import THREAD
from adapters.web.rendering import Painter, page
from adapters.web.site import site_of
from adapters.web.visitors import conversation_of, signed_in, visitor_of
from core.board import controls
from core.board.choices import OPTIONS, get_choices
from core.board.marks import mark_read
from core.board.page import lens_of, read_page
from core.board.rows import find_row
from core.board.search import SEARCH_CHARS, clean_search
from core.board.visibility import fetch_audiences
from core.conversations.lookups import recent_conversations
from core.conversations.records import STATUS_LABELS
from core.delivery.cards import act
from core.store import Db

routes = web.RouteTableDef()
routes.get("/events", allow_head=False)(stream_events)
PAGE_ROWS = 60
_RECENT = 50


@routes.get("/")
async def home(request: web.Request) -> web.Response:
    files: dict[str, Any] = {"styles": ["board.css"], "scripts": ["board.js", "board_keys.js"]}
    return await page(request, "home.html", **files, **await _board(request))


@routes.get("/parts/home")
async def board(request: web.Request) -> web.Response:
    return await page(request, "board.html", **await _board(request))


async def _board(request: web.Request) -> dict[str, Any]:
    """The search and the page are in the address, so that each tab has its own."""
    site, person = site_of(request), signed_in(request)
    words, start = clean_search(request.query.get("q", "")), request.query.get("from", "")
    offset = int(start) if start.isdecimal() and len(start) < 10 else 0
    audiences = await fetch_audiences(site.store, site.directory, person)

    def read(db: Db) -> dict[str, Any]:
        choices = replace(get_choices(db, person.id), search=words, offset=offset)
        shown = read_page(db, lens_of(db, site.config, person, audiences, choices), PAGE_ROWS)
        briefs = {
            row.conversation.id: controls.in_brief(
                row, site.draw(db, key) if (key := controls.request_key(row)) else None
            )
            for row in shown.rows
        }
        return {"board": shown, "briefs": briefs}

    fixed = {"options": OPTIONS, "page_rows": PAGE_ROWS, "search_chars": SEARCH_CHARS}
    tools = {"make": controls, "act": act, "repos": list(site.config.repos)}
    notice = await site.receiver.home_notice(person)
    return await site.store.run(read) | fixed | tools | {"notice": notice}


@routes.get("/c/{conversation}/board-menu")
async def row_menu(request: web.Request) -> web.Response:
    person, conversation = signed_in(request), conversation_of(request)
    row = await site_of(request).store.run(find_row, person.id, conversation.id)
    if row is None:
        raise web.HTTPNotFound(text="That conversation has been deleted.")
    # Its entries are pressed on the home page, not in the conversation's thread.
    values: dict[str, Any] = {"entries": controls.row_menu(row), "home": Painter(site_of(request))}
    return await page(request, "board_menu.html", row=row, **values)


@routes.post(f"{THREAD}/seen")
async def seen(request: web.Request) -> web.Response:
    if conversation := visitor_of(request).conversation:
        await site_of(request).store.run(
            mark_read, signed_in(request).id, conversation.id, time.time()
        )
    return web.json_response({})


@routes.get("/parts/recent")
async def recent(request: web.Request) -> web.Response:
    site = site_of(request)
    audiences = await fetch_audiences(site.store, site.directory, signed_in(request))
    conversations = await site.store.run(recent_conversations, audiences, _RECENT)
    return await page(request, "recent.html", conversations=conversations, labels=STATUS_LABELS)
