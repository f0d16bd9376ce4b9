"""A card as the components of one message.

Every message uses Discord's layout components, which hold twice the text of a plain one and can
put a button beside a row. They are plain data here because `fits` draws a card many times over.
"""

import re
import zlib
from typing import Any, assert_never
from urllib.parse import quote

from adapters.discord.markup import code, literal, markdown, with_code
from core.delivery import cards
from core.delivery.cards import Action, Block, Button, Card, Tone
from core.delivery.plain import STEP_MARKS, shorten
from core.delivery.surface import Limits, Rate

Json = dict[str, Any]
ACTION_ROW, BUTTON, SELECT, TEXT_INPUT, SECTION, TEXT, CONTAINER, LABEL = 1, 2, 3, 4, 9, 10, 17, 18
PRIVATE, SILENT, LAYOUT = 1 << 6, 1 << 12, 1 << 15
LIMITS = Limits(
    text=4000,
    buttons=15,
    menu=25,
    messages=5,
    file_bytes=10 * 2**20,
    rates=(
        # Discord allows 50 calls a second. The rest is for opening threads and for look-ups.
        Rate(("post", "edit", "delete", "upload", "find"), 40, 1),
        Rate(("post", "upload"), 5, 5, per="thread"),
        Rate(("edit",), 5, 5, per="thread"),
        Rate(("delete",), 5, 5, per="thread"),
        Rate(("find",), 5, 5, per="thread"),
    ),
)
_MOST_COMPONENTS = 40
_MOST_NOTIFIED = 50
_STYLES = {"primary": 1, "plain": 2, "danger": 4}
_TONES: dict[Tone, tuple[int | None, str]] = {
    "plain": (None, ""),
    "working": (0x5865F2, "🔵 "),
    "attention": (0xF0B232, "🟡 "),
    "good": (0x23A55A, "🟢 "),
    "bad": (0xF23F43, "🔴 "),
}
_WEB_ADDRESS = re.compile(r"https?://[\w-]+(\.[\w-]+)+(:\d+)?([/?#]\S*)?")


class _Layout:
    def __init__(self) -> None:
        self.components: list[Json] = []
        self.count = 0
        self.characters = 0
        self._joinable: Json | None = None

    def _make(self, kind: int, **fields: Any) -> Json:
        self.count += 1
        # Discord does not say how it counts an emoji; as two is never too few.
        self.characters += len(fields.get("content", "").encode("utf-16-le")) // 2
        return {"type": kind, **fields}

    def text(self, content: str, alone: bool = False) -> None:
        """Markup left open in a text that stands `alone` cannot reach into the next."""
        if not content.strip():
            return
        part = self._make(TEXT, content=content)
        if not alone and self.components and self.components[-1] is self._joinable:
            self.components[-1]["content"] += f"\n{content}"
            self.count -= 1
            self.characters += 1
        else:
            self.components.append(part)
            self._joinable = None if alone else part

    def block(self, block: Block) -> None:
        match block:
            case cards.Text():
                self.text(with_code(block.text))
            case cards.Note():
                self.text(_small(block.text))
            case cards.Heading():
                self.text(f"### {heading}" if (heading := _line(block.text)) else "")
            case cards.Markdown():
                self.text(markdown(block.text), alone=True)
            case cards.Code():
                self.text(code(block.text, block.language), alone=True)
            case cards.Fields():
                pairs = (f"**{_line(label)}:** {with_code(value)}" for label, value in block.pairs)
                self.text(" · ".join(pairs))
            case cards.Steps():
                self.text("\n".join(map(_step, block.steps)))
            case cards.Row():
                self._row(block)
            case cards.File():
                raise ValueError("A file is uploaded, not drawn.")
            case _:
                assert_never(block)

    def _row(self, row: cards.Row) -> None:
        title = _line(row.title) or "…"
        if _WEB_ADDRESS.fullmatch(row.url):
            title = f"[{title}]({quote(row.url, safe=':/?#&=%+@,;~')})"
        content = f"{_TONES[row.tone][1]}**{title}**\n{_small(row.detail)}".rstrip("\n")
        if len(row.buttons) == 1 and _can_be_button(row.buttons[0]):
            beside = self._button(row.buttons[0])
            words = self._make(TEXT, content=content)
            self.components.append(self._make(SECTION, components=[words], accessory=beside))
            self.controls((), row.menu, "More")
        else:
            self.text(content, alone=bool(row.buttons or row.menu))
            self.controls(row.buttons, row.menu, "More")

    def controls(self, buttons: tuple[Button, ...], menu: tuple[Button, ...], label: str) -> None:
        for link in buttons:
            if not _can_be_button(link):
                self.text(f"{_line(link.label)}: {literal(link.url)}")
        drawn = [self._button(button) for button in buttons if _can_be_button(button)]
        for at in range(0, len(drawn), 5):
            self.components.append(self._make(ACTION_ROW, components=drawn[at : at + 5]))
        options = [
            {"label": label_text(entry.label, 100), "value": _tagged(at, entry.action)}
            for at, entry in enumerate(menu)
            if entry.action
        ]
        for at in range(0, len(options), LIMITS.menu):
            select = self._make(
                SELECT,
                custom_id=f"menu{self.count}",
                placeholder=label_text(label, 150),
                options=options[at : at + LIMITS.menu],
                min_values=0,  # or the entry last chosen could not be chosen again
            )
            self.components.append(self._make(ACTION_ROW, components=[select]))

    def _button(self, button: Button) -> Json:
        label = label_text(button.label, 80)
        if button.action is None:
            return self._make(BUTTON, style=5, label=label, url=button.url)
        custom_id = _tagged(self.count, button.action)
        return self._make(BUTTON, style=_STYLES[button.style], label=label, custom_id=custom_id)


def _can_be_button(button: Button) -> bool:
    return bool(button.action or (len(button.url) <= 512 and _WEB_ADDRESS.fullmatch(button.url)))


def _tagged(number: int, action: Action) -> str:
    """Ids have to differ within a message, even where two controls do the same."""
    return f"{number}:{action.encode()}"


def action_of(custom_id: str) -> Action:
    return Action.decode(custom_id.partition(":")[2])


def label_text(text: str, limit: int) -> str:
    """Never empty, and within the limit even if an emoji counts as two."""
    wide = sum(ord(character) > 0xFFFF for character in text[:limit])
    return shorten(text, max(limit - wide, limit // 2)) or "…"


def _line(text: str) -> str:
    return literal(shorten(text, 250))


def _small(text: str) -> str:
    lines = with_code(text).split("\n")
    return "\n".join(f"-# {line}" if line.strip() else "" for line in lines)


def _step(step: cards.Step) -> str:
    return "\u2003" * step.depth + f"{STEP_MARKS[step.status]} {literal(step.text)}"


def _notified(card: Card) -> tuple[list[str], list[str]]:
    """The ids of users, and of roles."""
    found = (re.fullmatch(r"discord:(role:)?(\d+)", key) for key in dict.fromkeys(card.notify))
    ours = [key for key in found if key][:_MOST_NOTIFIED]
    return [key[2] for key in ours if not key[1]], [key[2] for key in ours if key[1]]


def _lay_out(card: Card) -> _Layout:
    layout = _Layout()
    if title := _line(card.title):
        layout.text(f"**{title}**")
    for block in card.blocks:
        layout.block(block)
    users, roles = _notified(card)
    layout.text(" ".join([*(f"<@{user}>" for user in users), *(f"<@&{role}>" for role in roles)]))
    layout.controls(card.buttons, card.menu, card.menu_label)
    if not layout.components:
        layout.text("\u200b")
    return layout


def fits(card: Card) -> bool:
    layout = _lay_out(card)
    # One component is kept for the frame.
    return layout.characters <= LIMITS.text and layout.count < _MOST_COMPONENTS


def mark_of(post_id: str) -> int:
    """A message has no metadata, but a component keeps the 32-bit number that it is given."""
    return zlib.crc32(post_id.encode()) >> 2 | 1 << 30


def draw(card: Card, *, post_id: str = "", flags: int = 0) -> Json:
    components = _lay_out(card).components
    if card.title or card.tone != "plain":
        colour = _TONES[card.tone][0]
        components = [{"type": CONTAINER, "accent_color": colour, "components": components}]
    if post_id:
        components[0]["id"] = mark_of(post_id)
    users, roles = _notified(card)
    return {
        "flags": LAYOUT | flags,
        "components": components,
        "allowed_mentions": {"parse": [], "users": users, "roles": roles},
    }
