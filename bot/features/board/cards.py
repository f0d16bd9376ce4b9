"""The board as a card, for a message or a home page."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from bot.features.requests.cards import request_row
from bot.framework.words import STATUS_TONES, churn, duration
from core.board import controls
from core.board.choices import OPTIONS, Choices
from core.board.page import Page, Section
from core.board.rows import BoardRow
from core.config import Config
from core.delivery.cards import Block, Button, Card, Heading, Note, Row, Text, act
from core.delivery.plain import shorten
from core.requests.rows import get_request
from core.store import Db

_TAG_MARKS = {
    "red": "🟥",
    "orange": "🟧",
    "yellow": "🟨",
    "green": "🟩",
    "blue": "🟦",
    "purple": "🟪",
}
BACK = Button("Back to the board", act("board"))


@dataclass(frozen=True)
class Extras:
    """What a row needs that the store does not hold, by the id of its conversation."""

    links: Mapping[str, str]
    requests: Mapping[str, Card | None]
    now: float


def own_board(page: Page, extras: Extras) -> Card:
    blocks: list[Block] = [Note(_summary(page.choices))]
    for section in page.sections:
        menu = (controls.fold_button(section), *controls.group_menu(section.group, page))
        blocks.append(Row(_heading(section), menu=menu))
        for row in section.rows:
            line = row_block(row, extras)
            more = Button("More", act("board_row", row.conversation.id))
            blocks.append(replace(line, buttons=(*line.buttons, more)))
    shown, end = len(page.rows), page.offset + len(page.rows)
    buttons = [Button("Refresh", act("board")), controls.SEARCH]
    if page.choices.search:
        buttons.append(controls.choice_button("search", "", "Clear the search"))
    if page.why_empty:
        blocks.append(Text(page.why_empty))
        buttons += [controls.SHOW_ALL] if page.hidden else []
    elif shown < page.listed:
        blocks.append(Note(f"{page.offset + 1:,} to {end:,} of {page.listed:,}"))
        if page.offset:
            buttons.append(Button("Previous", act("board_page", page.offset, "back")))
        if end < page.listed:
            buttons.append(Button("Next", act("board_page", end)))
    menu = (*_other_choices(page.choices), controls.READ_ALL, controls.NEW_GROUP)
    return Card(_counters(page), tuple(blocks), tuple(buttons), menu, "View")


def posted_board(page: Page, extras: Extras) -> Card:
    """Its controls are in rows: a message with buttons of its own is posted again if deleted."""
    blocks: list[Block] = []
    for section in page.sections:
        blocks.append(Heading(_heading(section)))
        blocks += [row_block(row, extras) for row in section.rows]
    if page.why_empty:
        blocks.append(Text(page.why_empty))
    left = page.listed - len(page.rows)
    mine = Button("Open my board", act("board"))
    detail = "This shows what everyone here may see. `!board off` ends it."
    blocks.append(Row(f"{left:,} more" if left else "Kept up to date", detail, (mine,)))
    return Card(_counters(page), tuple(blocks))


def row_card(row: BoardRow, extras: Extras, *, back: bool) -> Card:
    """Everything that can be done with one row."""
    blocks, menu = (row_block(row, extras),), controls.row_menu(row)
    return Card(blocks=blocks, buttons=(BACK,) if back else (), menu=menu, menu_label="Actions")


def row_block(row: BoardRow, extras: Extras) -> Row:
    conversation = row.conversation
    age = extras.now - conversation.updated_at
    marks = [row.mark, row.background and "background work", row.archived and "archived"]
    facts = [
        row.status + "".join(f", {mark}" for mark in marks if mark),
        conversation.owner_name,
        f"{duration(age)} ago" if age >= 90 else "just now",
        f"{conversation.repo} ({row.where})" if row.where else conversation.repo,
        row.branch and f"`{shorten(row.branch, 60)}`",
        churn(*row.churn),
    ]
    asked, buttons = controls.in_brief(row, extras.requests.get(conversation.id))
    return Row(
        f"{_TAG_MARKS.get(row.tag, '')} {conversation.title}".strip(),
        "\n".join(filter(None, [" · ".join(filter(None, facts)), row.snippet, asked])),
        buttons,
        tone=STATUS_TONES[conversation.status],
        url=extras.links[conversation.id],
    )


def request_row_card(db: Db, config: Config, request_id: str) -> Card | None:
    request = get_request(db, request_id)
    return Card(blocks=(request_row(db, request, time.time()),)) if request else None


def _counters(page: Page) -> str:
    needs = "needs" if page.waiting == 1 else "need"
    return f"Board: {page.running:,} running, {page.waiting:,} {needs} an answer"


def _heading(section: Section) -> str:
    return f"{'▸' if section.collapsed else '▾'} {section.group.name} ({section.size:,})"


def _summary(choices: Choices) -> str:
    if choices.only != "any":
        names = ["only"]
    else:
        names = ["whose", *["span"] * (not choices.search)]
        names += ["archived"] * (choices.archived == "shown")
    words = [OPTIONS[name][getattr(choices, name)] for name in (*names, "sort", "group")]
    return " · ".join([f"Search: {choices.search}", *words] if choices.search else words)


def _other_choices(choices: Choices) -> Iterator[Button]:
    for name, values in OPTIONS.items():
        for value, label in values.items():
            if value != getattr(choices, name):
                yield controls.choice_button(name, value, label)
