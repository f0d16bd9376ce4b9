"""Drawing a card as Block Kit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar, assert_never

from adapters.slack.api import Json
from adapters.slack.markup import (
    Span,
    defused,
    escaped,
    markdown_fits,
    mrkdwn,
    plain,
    rich_text,
    spans_of,
)
from core.delivery.cards import (
    Block,
    Button,
    Card,
    Code,
    Fields,
    File,
    Heading,
    Markdown,
    Note,
    Row,
    Steps,
    Text,
    Tone,
)
from core.delivery.plain import block_text, shorten, step_lines

T = TypeVar("T")
MESSAGE_BLOCKS = 50
VIEW_BLOCKS = 100
MESSAGE_CHARS = 12_000
"""Slack refuses a message at about 13,000 characters over all its blocks."""
VIEW_CHARS = 60_000
NO_UNFURLING = {"unfurl_links": False, "unfurl_media": False}
_TEXT_OBJECT_CHARS = 3_000
_URL_CHARS = 3_000
_TITLE_MARKS: dict[Tone, str] = {"working": "⏳ ", "attention": "🔔 ", "good": "✅ ", "bad": "❌ "}
_ROW_MARKS: dict[Tone, str] = {"working": "🔵 ", "attention": "🟠 ", "good": "🟢 ", "bad": "🔴 "}


def message(card: Card, thread: str = "") -> Json:
    """The content of a message. Its controls name `thread`, if given, when they are clicked."""
    blocks = _heading(card)
    for block in card.blocks:
        blocks += _draw(block, thread)
    blocks += _actions(_controls(card.buttons, card.menu, card.menu_label, thread))
    return {"text": _notification(card), "blocks": blocks or _note([Span("…")])}


def fits(card: Card) -> bool:
    blocks = message(card)["blocks"]
    texts = [block["text"] for block in blocks if block["type"] == "markdown"]
    room = MESSAGE_BLOCKS - len(blocks) + len(texts)
    return _size(blocks) <= MESSAGE_CHARS and markdown_fits(texts, room)


def view_blocks(card: Card, *, controls_first: bool = False) -> list[Json]:
    """For the Home tab or a modal. These are one page, so what is left off is counted."""
    controls = _actions(_controls(card.buttons, card.menu, card.menu_label, ""))
    heading, body, size = _heading(card), list[Json](), 0
    for shown, block in enumerate(card.blocks):
        drawn = _draw(Text(block.text) if isinstance(block, Markdown) else block, "")
        size += _size(drawn)
        if size > VIEW_CHARS or len(heading + controls + body + drawn) >= VIEW_BLOCKS:
            left = len(card.blocks) - shown
            body += _note([Span(f"{left} more did not fit here. The console shows everything.")])
            break
        body += drawn
    return heading + (controls + body if controls_first else body + controls)


def chunks(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[at : at + size] for at in range(0, len(items), size)]


def label(text: str, limit: int = 75) -> Json:
    return plain(shorten(text, limit) or "…")


def _heading(card: Card) -> list[Json]:
    title = shorten(card.title, 250)
    spans = [Span(_TITLE_MARKS.get(card.tone, "")), Span(title, bold=True)] if title else []
    mentions: list[Json] = []
    for kind, target in _notified(card):
        mentions += [{"type": "text", "text": " "}, {"type": kind, f"{kind}_id": target}]
    return [rich_text(spans, *mentions[0 if title else 1 :])] if title or mentions else []


def _notified(card: Card) -> list[tuple[str, str]]:
    keys = (key.split(":") for key in dict.fromkeys(card.notify))
    return [("usergroup" if len(k) == 3 else "user", k[-1]) for k in keys if k[0] == "slack"]


def _notification(card: Card) -> str:
    """What a phone's banner and a screen reader say."""
    words = (shorten(block_text(block), 200) for block in card.blocks[:2])
    summary = shorten(" · ".join(filter(None, [card.title, *words])), 300) or "Threadhand"
    mentions = [
        f"<@{to}>" if kind == "user" else f"<!subteam^{to}>" for kind, to in _notified(card)
    ]
    return " ".join([*mentions[:50], escaped(defused(summary))])


def _draw(block: Block, thread: str) -> list[Json]:
    match block:
        case Text():
            text = block.text.strip("\n")
            return [rich_text(spans_of(text))] if text.strip() else []
        case Note():
            return _note(spans_of(block.text))
        case Heading():
            return [rich_text([Span(block.text, bold=True)])] if block.text.strip() else []
        case Markdown():
            return [{"type": "markdown", "text": defused(block.text)}] if block.text.strip() else []
        case Code():
            exact = [{"type": "text", "text": block.text or " "}]
            box = {"type": "rich_text_preformatted", "elements": exact}
            return [{"type": "rich_text", "elements": [box]}]
        case Fields():
            spans: list[Span] = []
            for name, value in block.pairs:
                spans += [Span(f"{' · ' if spans else ''}{name}: "), *spans_of(value)]
            return _note(spans)
        case Steps():
            return [rich_text([Span("\n".join(step_lines(block)))])] if block.steps else []
        case Row():
            return _row(block, thread)
        case File():
            return _note([Span(f"{block.name} cannot be shown here. The console has it.")])
        case _:
            assert_never(block)


def _note(spans: list[Span]) -> list[Json]:
    words = "".join(span.text for span in spans)
    if not words.strip():
        return []
    text = mrkdwn(spans) or plain(words)
    if len(text["text"]) > _TEXT_OBJECT_CHARS:
        return [rich_text(spans)]
    return [{"type": "context", "elements": [text]}]


def _row(row: Row, thread: str) -> list[Json]:
    title = Span(shorten(row.title, 250) or "…", bold=True)
    if row.url.startswith(("https://", "http://")) and len(row.url) <= _URL_CHARS:
        title = replace(title, url=row.url)
    spans = [Span(_ROW_MARKS.get(row.tone, "")), title]
    if row.detail.strip():
        spans += [Span("\n"), *spans_of(row.detail)]
    controls = _controls(row.buttons, row.menu, "More", thread)
    text = mrkdwn(spans)
    if len(controls) == 1 and text and len(text["text"]) <= _TEXT_OBJECT_CHARS:
        return [{"type": "section", "text": text, "accessory": controls[0]}]
    return [rich_text(spans), *_actions(controls)]


def _controls(
    buttons: Sequence[Button], menu: Sequence[Button], menu_label: str, thread: str
) -> list[Json]:
    controls = [_button(button) for button in buttons]
    for entries in chunks(menu, 100):
        # An entry's place in the menu keeps its value distinct, as Slack requires.
        options = [
            {"text": label(entry.label), "value": f"{at} {entry.action.encode()}"}
            for at, entry in enumerate(entries)
            if entry.action
        ]
        if not options:
            continue
        if len(options) <= 5 and menu_label == "More":
            controls.append({"type": "overflow", "options": options})
        else:
            shown = label(menu_label, 150)
            controls.append({"type": "static_select", "placeholder": shown, "options": options})
    return [control | {"action_id": f"{at}@{thread}"} for at, control in enumerate(controls)]


def _button(button: Button) -> Json:
    drawn: Json = {"type": "button", "text": label(button.label)}
    if button.action:
        drawn["value"] = button.action.encode()
    elif button.url:
        drawn["url"] = button.url
    if button.style != "plain":
        drawn["style"] = button.style
    return drawn


def _actions(controls: list[Json]) -> list[Json]:
    return [{"type": "actions", "elements": some} for some in chunks(controls, 25)]


def _size(node: Any) -> int:
    """The characters in all texts, addresses and values, as UTF-16 counts them."""
    if isinstance(node, str):
        return len(node.encode("utf-16-le", "replace")) // 2
    if isinstance(node, dict):
        return sum(_size(part) for key, part in node.items() if key not in ("type", "action_id"))
    return sum(map(_size, node)) if isinstance(node, list) else 0
