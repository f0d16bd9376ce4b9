"""Turning a card into messages and files that a platform will take. Nothing is silently cut."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Protocol

from core.delivery.cards import Block, Card, Code, File, Note, Row, Step, Steps, Text
from core.delivery.plain import block_text, card_text
from core.delivery.splitting import split_block
from core.delivery.surface import Limits

Part = Card | File
_PREVIEW_CHARS = 600
_MOST_STEPS = 25
_LATEST_STEPS = 10


class Measure(Protocol):
    limits: Limits

    def fits(self, card: Card) -> bool: ...


def fit(card: Card, surface: Measure) -> list[Part]:
    """The parts in the order to send them. As a card grows, its full pages stay as they are."""
    limits = surface.limits
    choices = (*card.buttons[limits.buttons :], *card.menu)
    menus = [choices[at : at + limits.menu] for at in range(0, len(choices), limits.menu)] or [()]
    frame = replace(card, blocks=(), buttons=card.buttons[: limits.buttons], menu=menus[0])

    files: list[File] = []
    blocks = [kept for block in card.blocks for kept in _condense(block, frame, surface, files)]
    pages = list(islice(_pages(blocks, frame, surface), limits.messages + 1))
    if len(pages) > limits.messages:
        whole = File("full-text.md", card_text(card).encode(), "text/markdown")
        ending = "This goes on. All of it will follow as a file."
        if not card.live:
            ending = _attach(whole, limits, files) or f"All of this is in `{whole.name}`."
        pages[limits.messages - 1 :] = [(Note(ending),)]

    cards = [Card(blocks=page, tone=card.tone) for page in pages]
    cards[0] = replace(cards[0], title=card.title)
    cards[-1] = replace(frame, title=cards[-1].title, blocks=pages[-1], live=False)
    cards += [Card(menu=menu, menu_label=card.menu_label) for menu in menus[1:]]
    shown = [page for page in cards if page.title or page.blocks or page.buttons or page.menu]
    # What a person decides on has to be in the thread before the buttons are.
    return [*files, *shown] if card.buttons else [*shown, *files]


def _fits(blocks: tuple[Block, ...], frame: Card, surface: Measure) -> bool:
    size = sum(len(getattr(block, "text", "")) for block in blocks)
    return size <= surface.limits.text and surface.fits(replace(frame, blocks=blocks))


def _attach(file: File, limits: Limits, files: list[File]) -> str | None:
    """Add the file, or say why not."""
    if not file.data:
        return f"`{file.name}` is empty."
    if len(file.data) > limits.file_bytes:
        size = f"{len(file.data) / 1e6:.1f} MB"
        return f"`{file.name}` ({size}) is too big to send here. The console has all of it."
    files.append(file)
    return None


def _condense(block: Block, frame: Card, surface: Measure, files: list[File]) -> list[Block]:
    if isinstance(block, File):
        refused = _attach(block, surface.limits, files)
        return [Note(refused)] if refused else []
    if isinstance(block, Steps) and block.foldable and len(block.steps) > _MOST_STEPS:
        earlier, latest = block.steps[:-_LATEST_STEPS], block.steps[-_LATEST_STEPS:]
        failed = sum(step.status == "failed" for step in earlier)
        summary = f"{len(earlier):,} earlier calls" + (f", {failed:,} failed" if failed else "")
        return [Steps((Step(f"{summary}; the console lists them", "completed"), *latest))]
    if isinstance(block, Row) and block.detail and not _fits((block,), frame, surface):
        return [replace(block, detail=""), Text(block.detail)]
    if isinstance(block, Code) and not _fits((block,), frame, surface):
        file = File(block.overflow_name, block.text.encode())
        where = _attach(file, surface.limits, files) or f"All of it is in `{file.name}`."
        lines = block.text.count("\n") + 1
        start = replace(block, text=block.text[:_PREVIEW_CHARS])
        return [start, Text(f"That is only the start of {lines:,} lines. {where}")]
    return [block]


def _pages(blocks: list[Block], frame: Card, surface: Measure) -> Iterator[tuple[Block, ...]]:
    """Every page leaves room for the title and buttons, wherever they end up."""
    page: tuple[Block, ...] = ()

    def has_room(block: Block) -> bool:
        return _fits((*page, block), frame, surface)

    for block in blocks:
        while not has_room(block):
            fits_alone = bool(page) and _fits((block,), frame, surface)
            halves = None if fits_alone else split_block(block, has_room, surface.limits.text)
            if halves:
                head, block = halves
                yield (*page, head)
            elif page:
                yield page
            elif isinstance(block, Text):
                break
            else:
                block = Text(block_text(block))
            page = ()
        page = (*page, block)
    yield page
