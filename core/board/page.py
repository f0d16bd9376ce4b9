"""A page of the board. It reads stored rows, and never asks git."""

import json
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import timedelta
from zoneinfo import ZoneInfo

from core.access.people import Person
from core.access.zones import last_midnight, zone_of
from core.board import search
from core.board.choices import Choices
from core.board.groups import PINNED, Group, arranged, custom_groups, memberships
from core.board.rows import BoardRow, find_row
from core.config import Config
from core.conversations import pins
from core.store import Db, Signal

LOOKED_AT = Signal[list[str]]("board looked at")
"""Signalled with the ids of the conversations on a page."""
_WEEK = 7 * 86_400
_READABLE = "(SELECT value FROM json_each(:audiences))"
# A thread may have been checked by itself just before its channel became its audience.
_VISIBLE = f"state != 'spare' AND (+audience IN {_READABLE} OR place IN {_READABLE})"
_WAITING = "id IN (SELECT conversation_id FROM requests WHERE state = 'open')"
_RUNNING = f"state = 'running' AND NOT {_WAITING}"
_PINNED = f"(extras != '{{}}' AND {pins.PINNED.sql} IS TRUE)"
_ORDERS = {"updated": "updated_at DESC", "newest": "created_at DESC", "oldest": "created_at"}


@dataclass(frozen=True)
class Lens:
    """Whose board it is. One posted in a channel is nobody's."""

    audiences: frozenset[str]
    choices: Choices
    person: Person | None = None
    zone: ZoneInfo | None = None

    @property
    def person_id(self) -> str:
        return self.person.id if self.person else ""


@dataclass(frozen=True)
class Section:
    group: Group
    size: int
    """On all pages together."""
    collapsed: bool
    rows: list[BoardRow]


@dataclass(frozen=True)
class Page:
    choices: Choices
    running: int
    waiting: int
    sections: list[Section]
    movable: list[Group]
    offset: int
    listed: int
    """Rows on all pages, those of collapsed groups aside."""
    hidden: int
    """On an empty board, the rows that the filters or the search leave out."""

    @property
    def rows(self) -> list[BoardRow]:
        return [row for section in self.sections for row in section.rows]

    @property
    def why_empty(self) -> str:
        """Nothing, unless there is no row to show."""
        if any(section.size for section in self.sections):
            return ""
        if not self.hidden:
            return "No conversations yet."
        cause = "this search" if self.choices.search else "the filters"
        rows = "1 conversation is" if self.hidden == 1 else f"{self.hidden:,} conversations are"
        return f"Nothing to show. {rows} hidden by {cause}."

    def first(self, size: int) -> "Page":
        """The same page, ending sooner."""
        sections = []
        for section in self.sections:
            if size > 0 or not section.rows:
                sections.append(replace(section, rows=section.rows[:size]))
            else:
                break
            size -= len(sections[-1].rows)
        return replace(self, sections=sections)


def lens_of(
    db: Db, config: Config, person: Person, audiences: frozenset[str], choices: Choices
) -> Lens:
    return Lens(audiences, choices, person, zone_of(db, config, person.id))


def read_page(db: Db, lens: Lens, size: int, now: float | None = None) -> Page:
    choices = lens.choices
    hits = search.find(db, choices.search) if choices.search else None
    grouped = grouped_ids(db, lens, hits, now)
    # A search or a counter has to show all that it finds.
    narrowed = choices.search or choices.only != "any"
    collapsed = set() if narrowed else set(choices.collapsed)
    listed = sum(len(ids) for group, ids in grouped.items() if group.key not in collapsed)
    offset = choices.offset if choices.offset < listed else max(0, listed - size)
    sections, before = [], 0
    for group, ids in grouped.items():
        open_ids = [] if group.key in collapsed else ids
        shown = open_ids[max(0, offset - before) : max(0, offset + size - before)]
        heading_only = not open_ids and offset <= before <= offset + size
        if shown or (heading_only and (ids or not narrowed)):
            rows = [_row(db, lens, each, hits) for each in shown]
            sections.append(Section(group, len(ids), group.key in collapsed, rows))
        before += len(open_ids)

    def count(where: str) -> int:
        sql = f"SELECT count(*) FROM conversations WHERE {where} AND {_VISIBLE}"
        return int(db.execute(sql, {"audiences": json.dumps([*lens.audiences])}).fetchone()[0])

    hidden = 0 if any(grouped.values()) else count("TRUE")
    movable = [group for group in grouped if group.movable]
    running, waiting = count(_RUNNING), count(_WAITING)
    page = Page(choices, running, waiting, sections, movable, offset, listed, hidden)
    db.signal(LOOKED_AT, [row.conversation.id for row in page.rows])
    return page


def _row(db: Db, lens: Lens, conversation_id: str, hits: dict[str, int | None] | None) -> BoardRow:
    passage = hits and hits[conversation_id]
    words = search.snippet(db, passage, lens.choices.search) if passage else ""
    row = find_row(db, lens.person_id, conversation_id, words)
    assert row
    return row


def grouped_ids(
    db: Db, lens: Lens, hits: dict[str, int | None] | None = None, now: float | None = None
) -> dict[Group, list[str]]:
    """Every row that passes the filters, in order. Only a custom group may be empty."""
    choices, now = lens.choices, now or time.time()
    at = "updated_at" if choices.sort == "updated" else "created_at"
    values = {
        "audiences": json.dumps([*lens.audiences]),
        "own": json.dumps([*lens.person.identities] if lens.person else []),
        "since": now - _WEEK,
    }
    cursor = db.execute(
        f"SELECT id, repo, {at}, {_PINNED} FROM conversations NOT INDEXED"
        f" WHERE {' AND '.join([*_filters(choices), _VISIBLE])} ORDER BY {_ORDERS[choices.sort]}",
        values,
    )
    cursor.row_factory = None
    own, periods = memberships(db, lens.person_id), _periods(now, lens.zone)
    by_time = choices.group == "time"
    pinned, custom, rest = [], defaultdict(list), defaultdict(list)
    for conversation_id, repo, when, is_pinned in cursor:
        if hits is not None and conversation_id not in hits:
            continue
        if is_pinned:
            pinned.append(conversation_id)
        elif conversation_id in own:
            custom[own[conversation_id]].append(conversation_id)
        elif by_time:
            for start, name in periods:
                if when >= start:
                    rest[name].append(conversation_id)
                    break
        else:
            rest[repo].append(conversation_id)
    groups = arranged(custom_groups(db, lens.person_id), () if by_time else rest, choices.order)
    groups += [Group(name.lower(), name, "time") for name in rest] if by_time else []
    grouped = {g: custom[g.key] if g.kind == "custom" else rest[g.name] for g in groups}
    return ({PINNED: pinned} if pinned else {}) | grouped


def _filters(choices: Choices) -> list[str]:
    if choices.only != "any":
        return [_RUNNING if choices.only == "running" else _WAITING]
    filters = []
    if choices.span == "week" and not choices.search:
        filters.append(f"(updated_at > :since OR state = 'running' OR {_WAITING} OR {_PINNED})")
    if choices.archived == "hidden":
        filters.append("NOT archived")
    if choices.whose == "mine":
        filters.append("owner IN (SELECT value FROM json_each(:own))")
    return filters


def _periods(now: float, zone: ZoneInfo | None) -> list[tuple[float, str]]:
    midnight = last_midnight(now, zone)
    names = {0: "Today", 1: "Yesterday", 7: "Previous 7 days", 30: "Previous 30 days"}
    starts = [((midnight - timedelta(days)).timestamp(), name) for days, name in names.items()]
    return [*starts, (float("-inf"), "Older")]
