"""Making one call to a platform, and recording it so that a crash cannot double it."""

import logging
import secrets
from contextlib import suppress
from dataclasses import replace

from core.delivery.cards import Card, File, Text
from core.delivery.notices import note_card
from core.delivery.plain import card_text, shorten
from core.delivery.posts import LEFT_ALONE, Post, Send, forget_post, save_post
from core.delivery.showings import Showing
from core.delivery.surface import (
    Frozen,
    Gone,
    Rejected,
    SlowDown,
    Surface,
    Unavailable,
    Unreachable,
)
from core.store import Store

log = logging.getLogger(__name__)
_COPY_SECONDS = 60
"""The least time between two copies of a message that can be neither edited nor deleted."""


async def perform(store: Store, surface: Surface, showing: Showing, send: Send) -> None:
    post, place = send.post, showing.place
    if post is None:
        post = Post(send.slot, secrets.token_hex(10), send.digest, surface.now())
        await store.run(save_post, showing.id, post)
        try:
            post = replace(post, message_id=await _post(surface, showing, send, post.post_id))
        except (SlowDown, Rejected, Unreachable):
            await store.run(forget_post, showing.id, send.slot)
            raise
    elif post.message_id is None:
        found = await surface.find(place, send.part, post.post_id, post.sent_at)
        post = replace(post, message_id=found) if found else None
    else:
        message_id = post.message_id
        try:
            if isinstance(send.part, Card) and send.call == "edit":
                await surface.edit(place, message_id, send.part)
                post = replace(post, digest=send.digest)
            else:
                await surface.delete(place, message_id)
                post = None
        except Gone:
            still_needed = isinstance(send.part, Card) and send.part.buttons
            post = None if still_needed or not post else replace(post, message_id=LEFT_ALONE)
        except Frozen:
            if post and send.call == "edit":
                await _make_way(surface, showing, post)
            post = None
    if post:
        await store.run(save_post, showing.id, post)
    else:
        await store.run(forget_post, showing.id, send.slot)


async def _make_way(surface: Surface, showing: Showing, post: Post) -> None:
    """Take away a message that cannot be edited, so that its page is posted anew."""
    assert post.message_id
    try:
        with suppress(Gone):
            await surface.delete(showing.place, post.message_id)
    except Frozen as error:
        if abs(surface.now() - post.sent_at) < _COPY_SECONDS:
            raise Unavailable(f"too soon for another copy ({error})") from error


async def _post(surface: Surface, showing: Showing, send: Send, post_id: str) -> str:
    if isinstance(send.part, Card):
        return await surface.post(showing.place, send.part, post_id)
    try:
        return await surface.upload(showing.place, send.part, post_id)
    except (Rejected, Unreachable) as error:
        log.warning("%s refused the file %s: %s", surface.name, send.part.name, error)
        why = f"`{send.part.name}` could not be uploaded ({error}). The console has all of it."
        return await surface.post(showing.place, note_card(why), post_id)


def simplified(card: Card) -> Card:
    """What to try when a platform rejects a card: its buttons, and its content as a file."""
    why = Text("This could not be shown here in the usual way, so it is in `card.md`.")
    whole = File("card.md", card_text(card).encode(), "text/markdown")
    buttons = tuple(replace(b, label=shorten(b.label, 30)) for b in card.buttons if b.action)
    blocks = (why,) if card.live else (why, whole)
    return Card(blocks=blocks, buttons=buttons, notify=card.notify, tone=card.tone)
