"""Keeping one open page equal to the store, by server-sent events.

`order` lists the ids of all a thread's cards, `card` is one of them (no HTML: it is not shown),
`whisper` is a private card, perhaps of a named view, `changed` says that views and lists of
conversations are out of date, and `deleted` that the thread's conversation is. The stream ends
when its visitor's rights do. With `?cards=no` it leaves out the thread's own events.
"""

import asyncio
import hashlib
import json
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress

from aiohttp import web

from adapters.web.hub import Watcher
from adapters.web.rendering import Painter, painter_for
from adapters.web.site import site_of
from adapters.web.visitors import admit, visitor_of
from core.delivery.cards import Card
from core.delivery.notices import refusal_card
from core.delivery.showings import Showing, showings_at
from core.errors import as_refusal
from core.store import Db
from core.tasks import wait_for_event

CARD_SECONDS = 0.08
LIST_SECONDS = 0.5
CHECK_SECONDS = 1
"""How often a quiet page's rights are looked up again. They also are before anything is sent."""
COMPARE_SECONDS = 15
"""It also keeps proxies from hanging up."""
_CARDS_AT_ONCE = 25


def fingerprint(showings: Sequence[Showing]) -> str:
    """Versions only rise, so a page with the current fingerprint has missed nothing."""
    versions = [(showing.id, showing.version) for showing in showings]
    return hashlib.sha256(repr(versions).encode()).hexdigest()[:16]


async def paint(
    painter: Painter, showings: Sequence[Showing]
) -> AsyncIterator[tuple[Showing, str]]:
    """Each card's HTML, a few at a time so that a long thread does not hold up the store."""

    def draw_one(db: Db, showing: Showing) -> Card | None:
        try:
            return painter.site.draw(db, showing.key)
        except Exception as error:  # One card's fault must not take the whole thread with it.
            return painter.site.mask(refusal_card(as_refusal(error)))

    def draw(db: Db, batch: Sequence[Showing]) -> list[tuple[Showing, Card | None]]:
        return [(showing, draw_one(db, showing)) for showing in batch]

    def to_html(drawn: list[tuple[Showing, Card | None]]) -> list[tuple[Showing, str]]:
        return [(s, painter.card(card, s.key.kind, s) if card else "") for s, card in drawn]

    for start in range(0, len(showings), _CARDS_AT_ONCE):
        drawn = await painter.site.store.run(draw, showings[start : start + _CARDS_AT_ONCE])
        for painted in await asyncio.to_thread(to_html, drawn):
            yield painted


async def stream_events(request: web.Request) -> web.StreamResponse:
    visitor = visitor_of(request)
    account_key = visitor.person.account.key if visitor.person else None
    response = web.StreamResponse(
        headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
    )
    place = None if request.query.get("cards") == "no" else visitor.place
    watcher = Watcher(place, account_key, is_open=lambda: request.transport is not None)
    with site_of(request).hub.watch(watcher), suppress(ConnectionError, web.HTTPError):
        await response.prepare(request)
        await _Stream(request, response, watcher).run()
    return response


class _Stream:
    def __init__(self, request: web.Request, out: web.StreamResponse, watcher: Watcher) -> None:
        self._request = request
        self._out = out
        self._watcher = watcher
        self._site = site_of(request)
        self._visitor = visitor_of(request)
        self._painter = painter_for(request)
        self._sent: dict[int, int] = {}
        self._rests_until: dict[int, float] = {}
        self._lists_at = 0.0
        self._check_at = time.monotonic() + CHECK_SECONDS
        self._compare_at = 0.0

    async def run(self) -> None:
        watcher = self._watcher
        await self._compare(self._request.query.get("have", ""))
        await self._send_cards()
        await self._send("ready", {})
        if self._visitor.deleted:
            await self._send("deleted", {})
        while not self._site.hub.closed and watcher.is_open():
            watcher.woken.clear()
            await self._send_cards()
            while watcher.whispers:
                whisper = watcher.whispers.pop(0)
                await self._check_rights()
                html = await asyncio.to_thread(self._painter.card, whisper.card, "private")
                await self._send("whisper", {"html": html, "view": whisper.view})
            await self._send_changes()
            if time.monotonic() >= self._check_at:
                await self._check_rights()
            if time.monotonic() >= self._compare_at:
                await self._compare()
            due = [self._check_at, *(self._rests_until.get(card, 0) for card in watcher.marked)]
            due += [self._lists_at] if watcher.changed else []
            await wait_for_event(watcher.woken, min(due) - time.monotonic())

    async def _compare(self, have: str = "") -> None:
        """Catch up with what no signal told of: the time before connecting, and deleted cards."""
        self._compare_at = time.monotonic() + COMPARE_SECONDS
        place = self._watcher.place
        showings = await self._site.store.run(showings_at, place) if place else []
        if have == fingerprint(showings):
            self._sent = {showing.id: showing.version for showing in showings}
        for showing in showings:
            if self._sent.get(showing.id) != showing.version:
                self._watcher.marked.setdefault(showing.id, showing)
        await self._send("order", [showing.id for showing in showings])

    async def _check_rights(self) -> None:
        """Raises when they are lost. The browser then connects again, and is told why."""
        self._check_at = time.monotonic() + CHECK_SECONDS
        visitor = await admit(self._request)
        if self._visitor.person and not visitor.person:
            raise web.HTTPUnauthorized
        if visitor.deleted and not self._visitor.deleted:
            await self._compare()
            await self._send("deleted", {})
        self._visitor = visitor

    async def _send_cards(self) -> None:
        marked, began = self._watcher.marked, time.monotonic()
        due = [marked.pop(n) for n in sorted(marked) if self._rests_until.get(n, 0) <= began]
        if due:
            await self._check_rights()
        async for showing, html in paint(self._painter, due):
            await self._send("card", {"id": showing.id, "html": html})
            self._sent[showing.id] = showing.version
            # A card that is slow to draw rests longer, so it cannot take up the whole daemon.
            now = time.monotonic()
            self._rests_until[showing.id] = now + max(CARD_SECONDS, 4 * (now - began))
            began = now

    async def _send_changes(self) -> None:
        if self._watcher.changed and time.monotonic() >= self._lists_at:
            self._watcher.changed.clear()
            self._lists_at = time.monotonic() + LIST_SECONDS
            if self._visitor.person:
                await self._send("changed", {})

    async def _send(self, event: str, data: object) -> None:
        await self._out.write(f"event: {event}\ndata: {json.dumps(data)}\n\n".encode())
