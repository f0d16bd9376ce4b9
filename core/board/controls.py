"""The board's buttons and menus, which chat and the console each lay out in their own way."""

from collections.abc import Iterable
from dataclasses import replace

from core.board.groups import Group
from core.board.page import Page, Section
from core.board.rows import TAGS, BoardRow
from core.delivery.cards import Button, Card, Row, act
from core.delivery.showings import CardKey

SEARCH = Button("Search", act("board_search"))
READ_ALL = Button("Mark all read", act("board_read_all"))
NEW_GROUP = Button("New group…", act("board_group_name"))
SHOW_ALL = Button("Show all", act("board_show_all"))


def choice_button(name: str, value: str, label: str) -> Button:
    return Button(label, act("board_choose", name, value))


def row_menu(row: BoardRow) -> tuple[Button, ...]:
    key, conversation = row.conversation.id, row.conversation
    tags = [Button(f"Tag {tag}", act("board_tag", key, tag)) for tag in TAGS]
    entries = [
        Button("Mark read", act("board_mark", key, "read"))
        if row.mark
        else Button("Mark unread", act("board_mark", key, "unread")),
        Button("Rename…", act("board_rename", key)),
        Button("Move to group…", act("board_put", key)),
        Button("Unpin" if row.pinned else "Pin", act("pin", key)),
        Button("Unarchive", act("board_archive", key, "no"))
        if row.archived
        else Button("Archive", act("board_archive", key, "yes")),
        *tags,
        *([Button("Remove the tag", act("board_tag", key, ""))] if row.tag else []),
        Button("Restart the agent", act("restart_agent", key)),
        Button("End the agent", act("end_agent", key)),
        Button("Diagnostics", act("diagnostics", key)),
    ]
    if conversation.worktree == "ready":
        label = "Archive and delete the worktree…"
        entries.append(Button(label, act("board_release", key), "danger"))
    return then_board([*entries, Button("Delete…", act("delete", key), "danger")])


def fold_button(section: Section) -> Button:
    label = "Expand" if section.collapsed else "Collapse"
    return Button(label, act("board_fold", section.group.key, label.lower()))


def group_menu(group: Group, page: Page) -> tuple[Button, ...]:
    key, order, entries = group.key, page.movable, []
    if group.movable:
        at = order.index(group)
        entries.append(Button("New here…", act("board_new", key)))
        if at > 0:
            entries.append(Button("Move up", act("board_move", key, order[at - 1].key)))
        if at + 1 < len(order):
            entries.append(Button("Move down", act("board_move", key, order[at + 1].key)))
    if not page.choices.search:
        entries.append(Button("Archive all", act("board_archive_all", key)))
    if group.kind == "custom":
        entries.append(Button("Rename…", act("board_group_name", key)))
        entries.append(Button("Remove the group", act("board_ungroup", key), "danger"))
    return tuple(entries)


def request_key(row: BoardRow) -> CardKey | None:
    """Of a card whose one block is the row's open request, as lists show it."""
    return CardKey("request_row", row.request.id) if row.request else None


def in_brief(row: BoardRow, card: Card | None) -> tuple[str, tuple[Button, ...]]:
    """Words and buttons for what the row waits on, given the card of its `request_key`."""
    if row.request is None or card is None:
        start = Button("Start", act("draft_start", row.conversation.id), "primary")
        return "", then_board([start] * row.draft)
    (listed,) = card.blocks
    assert isinstance(listed, Row)
    show = Button("Show", act("show_request", row.request.id), "primary")
    # Its first line tells who asks and since when, which the board's row has already said.
    return listed.detail.partition("\n")[2], then_board([show] if listed.menu else listed.buttons)


def then_board(buttons: Iterable[Button]) -> tuple[Button, ...]:
    """Nothing redraws a private card, so another feature's button has to lead back to the board."""
    return tuple(
        replace(each, action=act("board_do", each.action.name, *each.action.args))
        if each.action and not each.action.name.startswith("board")
        else each
        for each in buttons
    )
