"""A card as Markdown text: for a file, a terminal, or a platform that refused its blocks."""

import re
from typing import assert_never

from core.delivery.cards import (
    Block,
    Card,
    Code,
    Fields,
    File,
    Heading,
    Markdown,
    Note,
    Row,
    Steps,
    StepStatus,
    Text,
)

STEP_MARKS: dict[StepStatus, str] = {
    "pending": "○",
    "in_progress": "◐",
    "completed": "✓",
    "failed": "✗",
}


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters, for a title or a label."""
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def step_lines(block: Steps) -> list[str]:
    return [f"{'    ' * step.depth}{STEP_MARKS[step.status]} {step.text}" for step in block.steps]


def block_text(block: Block) -> str:
    match block:
        case Text() | Note() | Markdown():
            return block.text
        case Heading():
            return f"## {block.text}"
        case Code():
            return fenced(block.text, block.language)
        case Fields():
            return " · ".join(f"{label}: {value}" for label, value in block.pairs)
        case Steps():
            return "\n".join(step_lines(block))
        case Row():
            return f"{block.title}\n{block.detail}".strip()
        case File():
            return f"[{block.name}]"
        case _:
            assert_never(block)


def card_text(card: Card) -> str:
    return "\n\n".join(filter(None, [card.title, *map(block_text, card.blocks)]))
