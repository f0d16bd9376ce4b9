"""A card is data: what to show, with no word on how a platform shows it.

Only `Markdown` holds markup. Every other string is shown as it is, except that `backticks` mark
code in `Text`, `Note`, the values of `Fields` and the `detail` of a `Row`. Nothing but
`Card.notify` may notify anyone.
"""

from dataclasses import dataclass
from typing import Literal, Self
from urllib.parse import quote, unquote

Tone = Literal["plain", "working", "attention", "good", "bad"]
StepStatus = Literal["pending", "in_progress", "completed", "failed"]
MAX_ACTION_CHARS = 90
"""Discord allows 100; the rest is for the adapter's own prefix."""


@dataclass(frozen=True)
class Action:
    """What a button stands for: a handler's name and some ids."""

    name: str
    args: tuple[str, ...] = ()

    def encode(self) -> str:
        text = ":".join(quote(part, safe="/") for part in (self.name, *self.args))
        if len(text) > MAX_ACTION_CHARS:
            raise ValueError(f"The action {text} is too long: store its data and send an id.")
        return text

    @classmethod
    def decode(cls, text: str) -> Self:
        name, *args = (unquote(part) for part in text.split(":"))
        return cls(name, tuple(args))


def act(name: str, *args: object) -> Action:
    return Action(name, tuple(str(arg) for arg in args))


@dataclass(frozen=True)
class Button:
    """A button or an entry of a menu. It has an action or, outside menus, a link."""

    label: str
    action: Action | None = None
    style: Literal["plain", "primary", "danger"] = "plain"
    url: str = ""


@dataclass(frozen=True)
class Text:
    text: str
    kind: Literal["text"] = "text"


@dataclass(frozen=True)
class Note:
    """Small, quiet text."""

    text: str
    kind: Literal["note"] = "note"


@dataclass(frozen=True)
class Heading:
    text: str
    kind: Literal["heading"] = "heading"


@dataclass(frozen=True)
class Markdown:
    text: str
    kind: Literal["markdown"] = "markdown"


@dataclass(frozen=True)
class Code:
    """Shown exactly. Too long for one message, it becomes a file called `overflow_name`."""

    text: str
    language: str = ""
    overflow_name: str = "output.txt"
    kind: Literal["code"] = "code"


@dataclass(frozen=True)
class Fields:
    """Short facts, as label and value."""

    pairs: tuple[tuple[str, str], ...]
    kind: Literal["fields"] = "fields"


@dataclass(frozen=True)
class Step:
    text: str
    status: StepStatus
    depth: int = 0


@dataclass(frozen=True)
class Steps:
    """A line for each tool call or to-do item."""

    steps: tuple[Step, ...]
    foldable: bool = False
    """Whether a message may sum up the earlier ones of a long run."""
    kind: Literal["steps"] = "steps"


@dataclass(frozen=True)
class Row:
    """An item of a list, with controls of its own. `url` is where its title leads."""

    title: str
    detail: str = ""
    buttons: tuple[Button, ...] = ()
    menu: tuple[Button, ...] = ()
    tone: Tone = "plain"
    url: str = ""
    kind: Literal["row"] = "row"


@dataclass(frozen=True)
class File:
    name: str
    data: bytes
    mime: str = "text/plain"
    kind: Literal["file"] = "file"


Block = Text | Note | Heading | Markdown | Code | Fields | Steps | Row | File


@dataclass(frozen=True)
class Card:
    title: str = ""
    blocks: tuple[Block, ...] = ()
    buttons: tuple[Button, ...] = ()
    menu: tuple[Button, ...] = ()
    menu_label: str = "More"
    tone: Tone = "plain"
    notify: tuple[str, ...] = ()
    """Keys of accounts and groups. An adapter mentions those of its own platform."""
    live: bool = False
    """Still growing. What is too long for messages becomes a file only once this is off."""
    signpost: bool = False
    """It answers a click with nothing but its one link, so a surface that can may go there."""
