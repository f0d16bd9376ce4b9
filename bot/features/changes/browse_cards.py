"""Diffs, folders and files, as chat shows them."""

import mimetypes
from collections.abc import Sequence
from pathlib import PurePosixPath

from bot.framework.words import churn, count
from core.delivery.cards import Block, Button, Card, Code, File, Markdown, Note, Text
from core.starting.materials import as_text
from core.worktrees.browsing import Entry
from core.worktrees.diffs import LARGEST_PATCH, Diff
from core.worktrees.git import printable

MARKDOWN = (".md", ".markdown")
_LISTED = 20
_LONGEST_INLINE = 100_000
"""Even the console, which shows any length, offers a longer text as a download."""


def diff_card(label: str, diff: Diff, buttons: tuple[Button, ...]) -> Card:
    if not diff.files:
        return Card(label, (Text("No changes."),), buttons)
    lines = [
        f"`{file.path}` "
        + ", ".join(filter(None, [churn(file.added or 0, file.removed or 0), *file.remarks]))
        for file in diff.files[:_LISTED]
    ]
    if more := len(diff.files[_LISTED:]):
        lines.append(f"and {more:,} more")
    blocks: list[Block] = [Text("\n".join(lines))]
    if len(diff.patch) > _LONGEST_INLINE:
        blocks.append(File("changes.patch", diff.patch))
    elif diff.patch:
        blocks.append(Code(diff.patch.decode(errors="replace"), "diff", "changes.patch"))
    if diff.is_cut:
        left_out = count(sum(file.hunks is None for file in diff.files), "file")
        blocks.append(
            Note(f"A patch stops at {LARGEST_PATCH >> 20} MB. This one lacks {left_out}.")
        )
    title = [label, count(len(diff.files), "file"), churn(diff.added, diff.removed)]
    return Card(" · ".join(filter(None, title)), tuple(blocks), buttons)


def folder_card(name: str, entries: Sequence[Entry], changed: set[str]) -> Card:
    lines = []
    for entry in entries:
        facts = f" -> {entry.link}" if entry.link else f"  ({_size(entry.size)})"
        mark = "* " if entry.name in changed else "  " * bool(changed)
        lines.append(mark + printable(entry.name) + ("/" if entry.is_folder else facts))
    if not lines:
        return Card(name, (Text("This folder is empty."),))
    legend = (Note("* has uncommitted changes"),) if changed else ()
    if len(text := "\n".join(lines)) > _LONGEST_INLINE:
        return Card(name, (File("files.txt", text.encode()), *legend))
    return Card(name, (Code(text, overflow_name="files.txt"), *legend))


def file_card(path: str, data: bytes) -> Card:
    shown = PurePosixPath(printable(path))
    block: Block
    if len(data) > _LONGEST_INLINE or (text := as_text(data)) is None:
        mime = mimetypes.guess_type(shown.name)[0] or "application/octet-stream"
        block = File(shown.name, data, mime)
    elif not text.strip():
        block = Text("This file is empty.")
    elif shown.suffix.lower() in MARKDOWN:
        block = Markdown(text)
    else:
        language = shown.suffix[1:].lower()
        block = Code(text, language if language.isalnum() else "", shown.name)
    return Card(str(shown), (block,))


def _size(size: int) -> str:
    if size < 1000:
        return f"{size} B"
    return f"{size / 1e3:.1f} kB" if size < 1e6 else f"{size / 1e6:,.1f} MB"
