"""A file's diff as HTML, with its code highlighted for as long as the time allows."""

import re
import time
from collections.abc import Iterator
from functools import lru_cache
from html import escape
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from adapters.web.markup import spell_out_unseen
from core.delivery.masking import MASK, Masker

if TYPE_CHECKING:
    from pygments.lexer import Lexer

_LONGEST_HIGHLIGHTED_LINE = 1000
"""A lexer may take very long over a minified line, and holds the interpreter meanwhile."""
_BLOCK = 100
"""Lines that a browser lays out together, and only once they come near the screen."""
_TAGS = re.compile("<[^>]*>")
_ROW_CLASSES = {"+": "added", "-": "removed", " ": "same"}
_TOKEN_CLASSES = {
    "Comment": "c",
    "Keyword": "k",
    "Operator.Word": "k",
    "Literal.String": "s",
    "Literal.Number": "n",
    "Name.Builtin": "n",
    "Name.Constant": "n",
    "Name.Attribute": "n",
    "Name.Function": "f",
    "Name.Class": "f",
    "Name.Decorator": "f",
    "Name.Tag": "k",
    "Generic.Heading": "f",
    "Generic.Subheading": "f",
}


def render_hunks(path: str, hunks: str, mask: Masker, deadline: float) -> tuple[Markup, bool]:
    """The diff's HTML, and whether the deadline (by `time.monotonic`) left some uncoloured."""
    from unidiff.patch import PatchSet

    lexer = _lexer_for(PurePosixPath(path).name) if time.monotonic() < deadline else None
    html = []
    for hunk in PatchSet(f"--- a\n+++ b\n{hunks}")[0] if hunks else ():
        lines = [line for line in hunk if line.line_type in _ROW_CLASSES]
        code: dict[int, str] = {}
        for other in "+-" if hunk.removed else "-":
            side = [line for line in lines if line.line_type != other]
            texts = _masked(
                [line.value.removesuffix("\n").removesuffix("\r") for line in side], mask
            )
            code.update(zip(map(id, side), _highlight(texts, lexer, deadline), strict=True))
        heading = (
            f"@@ −{hunk.source_start} +{hunk.target_start} @@ {mask.text(hunk.section_header)}"
        )
        rows = [f'<div class="hunk">{escape(heading)}</div>']
        rows += [_row(line, code.get(id(line))) for line in hunk if line.line_type]
        for at in range(0, len(rows), _BLOCK):
            block = rows[at : at + _BLOCK]
            kind = "block" if len(block) == _BLOCK else ""
            html.append(f'<div class="{kind}">{"".join(block)}</div>')
    return Markup(spell_out_unseen("".join(html))), time.monotonic() >= deadline


def _row(line: Any, code: str | None) -> str:
    if code is None:
        return '<div class="remark">No newline at the end of the file</div>'
    old, new = line.source_line_no or "", line.target_line_no or ""
    return (
        f'<div class="l {_ROW_CLASSES[line.line_type]}"><button tabindex="-1" data-old="{old}"'
        f' data-new="{new}" aria-label="Comment on line {new or old}"></button>'
        f"<code>{code}</code></div>"
    )


def _masked(lines: list[str], mask: Masker) -> list[str]:
    masked = mask.text("\n".join(lines)).split("\n")
    if len(masked) == len(lines):
        return masked
    # A secret ran over several lines, and each still needs a row.
    kept = set(masked)
    return [text if text in kept else MASK for text in map(mask.text, lines)]


def _highlight(lines: list[str], lexer: "Lexer | None", deadline: float) -> Iterator[str]:
    done = 0
    if lexer and lines and max(map(len, lines)) <= _LONGEST_HIGHLIGHTED_LINE:
        line = ""
        for _, token, text in lexer.get_tokens_unprocessed("\n".join(lines) + "\n"):
            if time.monotonic() >= deadline:
                break
            name = _class_of(token)
            for at, part in enumerate(escape(text, quote=False).split("\n")):
                if at:
                    # Whatever a lexer does, a reviewer sees the file's own text.
                    if done == len(lines) or _TAGS.sub("", line) != escape(
                        lines[done], quote=False
                    ):
                        yield from (escape(rest, quote=False) for rest in lines[done:])
                        return
                    yield line
                    line, done = "", done + 1
                line += f'<i class="{name}">{part}</i>' if name and part else part
    yield from (escape(rest, quote=False) for rest in lines[done:])


@lru_cache(maxsize=1024)
def _class_of(token: Any) -> str:
    names = (".".join(token[:depth]) for depth in (2, 1))
    return next((_TOKEN_CLASSES[name] for name in names if name in _TOKEN_CLASSES), "")


@lru_cache(maxsize=256)
def _lexer_for(name: str) -> "Lexer | None":
    from pygments.lexers import find_lexer_class_for_filename

    # The search takes milliseconds, so files of one kind share it.
    if (suffix := PurePosixPath(name).suffix) and name != f"file{suffix}":
        return _lexer_for(f"file{suffix}")
    found = find_lexer_class_for_filename(name)
    return found() if found else None
