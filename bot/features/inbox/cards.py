"""Inboxes, digests and reminders, as cards."""

from collections.abc import Iterator
from dataclasses import replace

from bot.features.requests.cards import request_row, verdict
from bot.framework.words import churn, count, duration, money
from core.access.people import accounts_of
from core.agenda.listings import Listing, Section, get_listing
from core.agenda.preferences import get_habits
from core.agenda.reminders import reminded_together
from core.config import Config
from core.conversations.records import find_conversation, get_conversation
from core.conversations.turns import last_turn
from core.delivery.cards import Block, Button, Card, Heading, Note, Row, Text, Tone, act
from core.delivery.plain import shorten
from core.requests.rows import Request, get_request
from core.store import Db

_SNOOZES = {"hour": "for an hour", "tomorrow": "until tomorrow", "week": "for a week"}
_INCOMPLETE = (
    "Something may be missing: who can read some channels could not be checked."
    " `!inbox` looks again."
)
_SECTIONS: dict[str, tuple[str, Tone]] = {
    "failed": ("Failed", "bad"),
    "finished": ("Finished", "good"),
    "unmerged": ("Unmerged", "plain"),
}


def stored_listing_card(db: Db, config: Config, listing_id: str) -> Card | None:
    listing = get_listing(db, listing_id)
    return listing_card(db, config, listing) if listing else None


def listing_card(db: Db, config: Config, listing: Listing, *, in_console: bool = False) -> Card:
    """Ages are as of when the listing was made."""
    links = {key: addresses[in_console] for key, addresses in listing.visible.items()}
    blocks: list[Block] = list(_request_rows(db, listing, links))
    buttons = []
    if listing.more:
        blocks.append(Note(f"{listing.more:,} more after these."))
        which = ["all"] if listing.with_snoozed else []
        buttons.append(Button("Show more", act("inbox", listing.requests[-1], *which)))
    if listing.snoozed:
        blocks.append(Note(f"{listing.snoozed:,} snoozed."))
        buttons.append(Button("Show snoozed", act("inbox", 0, "all")))
    doubt = [Note(_INCOMPLETE)] * listing.incomplete
    if listing.kind == "inbox":
        if not blocks and not doubt:
            blocks.append(Text("Nothing waits for your answer."))
        return Card("Inbox", (*blocks, *doubt), tuple(buttons))
    if blocks:
        blocks.insert(0, Heading("Needs an answer"))
    for section in listing.sections:
        blocks += _section(db, config, listing, section, links)
    blocks += doubt
    if not blocks and not listing.cost:
        blocks.append(Text("Nothing needs an answer, and there is nothing new or unmerged."))
    if listing.cost or listing.unpriced:
        blocks.append(Note(f"Cost since the last digest: {_cost(listing)}."))
    day = get_habits(db, config, listing.reader).local(listing.at)
    return Card(f"Digest for {day:%a} {day.day} {day:%b}", tuple(blocks), tuple(buttons))


def _request_rows(db: Db, listing: Listing, links: dict[str, str]) -> Iterator[Row]:
    for request in (get_request(db, request_id) for request_id in listing.requests):
        if request is None or request.conversation_id not in links:
            continue
        url = links[request.conversation_id]
        if request.state == "open":
            row = request_row(db, request, listing.at, url)
            yield replace(row, menu=(*row.menu, *_snoozes(request)))
        else:
            title = get_conversation(db, request.conversation_id).title
            yield Row(title, f"{request.title}\n{shorten(verdict(request), 200)}", url=url)


def _snoozes(request: Request) -> tuple[Button, ...]:
    return tuple(
        Button(f"Snooze {words}", act("snooze", request.id, name))
        for name, words in _SNOOZES.items()
    )


def _section(
    db: Db, config: Config, listing: Listing, section: Section, links: dict[str, str]
) -> list[Block]:
    heading, tone = _SECTIONS[section.name]
    shared = listing.reader == config.digest.channel
    rows: list[Block] = []
    for conversation in (find_conversation(db, each) for each in section.conversations):
        if conversation and conversation.id in links:
            facts = [conversation.repo, conversation.owner_name if shared else ""]
            if section.name == "unmerged" and conversation.branch:
                facts.append(f"`{conversation.branch}`")
            facts.append(churn(conversation.added, conversation.removed))
            if (age := listing.at - conversation.updated_at) > 0:
                facts.append(f"{duration(age)} ago")
            detail = " · ".join(filter(None, facts))
            if section.name == "failed" and (turn := last_turn(db, conversation.id)):
                detail += f"\n{shorten(turn.detail, 120)}"
            rows.append(Row(conversation.title, detail, tone=tone, url=links[conversation.id]))
    if rows and section.more:
        rows.append(Note(f"{section.more:,} more on `!board`."))
    unread = ", unread" if section.name == "finished" and not shared else ""
    return [Heading(heading + unread), *rows] if rows else []


def _cost(listing: Listing) -> str:
    known = " and ".join(money(amount, currency) for currency, amount in listing.cost.items())
    unknown = f"unknown for {count(listing.unpriced, 'turn')}" if listing.unpriced else ""
    return ", and ".join(filter(None, [known, unknown]))


def reminder_card(db: Db, config: Config, key: str) -> Card | None:
    """The key is `REQUEST@TIME`. Once it is answered or snoozed, there is nothing to show."""
    request_id, _, sent_at = key.partition("@")
    request, reminded = get_request(db, request_id), reminded_together(db, request_id, sent_at)
    if not (request and request.state == "open" and reminded):
        return None
    return Card(
        "Still waiting for an answer",
        (request_row(db, request, float(sent_at)),),
        menu=_snoozes(request),
        menu_label="Snooze",
        tone="attention",
        notify=tuple(key for who in reminded for key in accounts_of(config, who)),
    )
