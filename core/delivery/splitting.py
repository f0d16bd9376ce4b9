"""Cutting one block in two, so that its first part fills a message."""

import re
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

from core.delivery.cards import Block, Fields, Markdown, Note, Steps, Text

_FENCE = re.compile(r"^([ >]{0,12}(?:[-*+] |\d{1,3}[.)] )?)(`{3,20}|~{3,20})([^`\n]*)$", re.M)


def split_block(
    block: Block, fits: Callable[[Block], bool], most_chars: int
) -> tuple[Block, Block] | None:
    """The longest head that fits, and the rest. None when no useful head does."""
    match block:
        case Markdown():
            halves = split_markdown(block.text, lambda text: fits(Markdown(text)), most_chars)
            return halves and (Markdown(halves[0]), Markdown(halves[1]))
        case Text() | Note():
            text, kind = block.text, type(block)
            size = _longest(min(len(text) - 1, most_chars), lambda n: fits(kind(text[:n])))
            cut = _natural_cut(text, size)
            return (kind(text[:cut]), kind(text[cut:])) if cut else None
        case Steps(steps):
            cut = _longest(min(len(steps) - 1, most_chars), lambda n: fits(Steps(steps[:n])))
            return (Steps(steps[:cut]), Steps(steps[cut:])) if cut else None
        case Fields(pairs):
            cut = _longest(len(pairs) - 1, lambda n: fits(Fields(pairs[:n])))
            return (Fields(pairs[:cut]), replace(block, pairs=pairs[cut:])) if cut else None
    return None


def split_markdown(
    text: str, fits: Callable[[str], bool], most_chars: int
) -> tuple[str, str] | None:
    """Like `split_block`. A code fence that the cut falls in is closed, and opened again."""

    def halves(cut: int) -> tuple[str, str]:
        """The text up to `cut` with its code fence closed, and the line that reopens it."""
        head = text[:cut]
        if (fence := _open_fence(head)) is None:
            return head, ""
        indent, mark, info = fence.groups()
        indent = re.sub("[^>]", " ", indent)
        newline = "" if head.endswith("\n") else "\n"
        return f"{head}{newline}{indent}{mark}", f"{indent}{mark}{info.strip()[:20]}\n"

    size = _longest(min(len(text) - 1, most_chars), lambda cut: fits(halves(cut)[0]))
    for cut in (_natural_cut(text, size), size):
        head, opener = halves(cut)
        # The rest has to be shorter than the whole, or splitting would never end.
        if cut > len(opener) and fits(head):
            return head, opener + text[cut:]
    return None


def _open_fence(text: str) -> re.Match[str] | None:
    opened = None
    for line in _FENCE.finditer(text):
        if opened is None:
            opened = line
        elif line[2].startswith(opened[2]) and not line[3].strip() and not line[1].strip(" >"):
            opened = None
    return opened


def _longest(most: int, fits: Callable[[int], bool]) -> int:
    return bisect_left(range(1, most + 1), True, key=lambda size: not fits(size))


def _natural_cut(text: str, size: int) -> int:
    """The end of a paragraph, line or word near `size`; any line's end beats cutting a line."""
    for gap, earliest in (("\n\n", size * 3 // 4), ("\n", size // 8), (" ", size // 2)):
        if (found := text.rfind(gap, earliest, size)) >= 0:
            return found + len(gap)
    return size
