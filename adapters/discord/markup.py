"""Discord's dialect of Markdown: keeping literal text literal, and translating the usual kind."""

import re
from collections.abc import Iterator
from itertools import groupby, zip_longest
from unicodedata import east_asian_width

_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SPECIAL = re.compile(
    r"(?P<url>https?://[^\s<>`]*[^\s<>`.,:;\"')\]])"
    r"|(?P<lead>^[ \t]*(?:\d+(?=\. )|(?=[-+#>])))(?P<mark>.)"
    r"|[\\*_~|`<\[\]]|:(?=[\w+-]{1,40}:)",
    re.M,
)
_SPAN = re.compile(r"(?<!`)(`[^`\n]+`)(?!`)")
_PROSE = re.compile(
    r"(?P<keep>\\.|(?<!`)(?P<ticks>``?)(?!`).*?(?<!`)(?P=ticks)(?!`))"
    r"|(?P<image>!(?=\[[^\[\]]*\]\())|`+|\|\||<(?=[@#/:]|[at]:|id:)"
)
_FENCE = re.compile(r"([ \t>]*(?:[-*+] |\d{1,3}[.)] )?)(`{3,}(?=[^`]*$)|~{3,})(.*)")
_LANGUAGE = re.compile(r"[A-Za-z0-9_+#.-]{1,20}")
_RULER = re.compile(r"(?=.*\|)(?=.*-)[ |:-]+")
_LINES = (
    (re.compile(r"^#{4,6} "), "### "),
    (re.compile(r"^ {0,3}(?:-{3,}|\*{3,}|_{3,}) *$"), "─" * 12),
    (re.compile(r"^( *)[-*+] \[ \] "), r"\1- ☐ "),
    (re.compile(r"^( *)[-*+] \[[xX]\] "), r"\1- ☑ "),
    (re.compile(r"^( *)\+ "), r"\1- "),
    (re.compile(r"^>$"), "> "),
)
_WIDEST_TABLE = 72


def _visible(text: str) -> str:
    """Name the characters that would hide or reorder their neighbours."""
    return _UNSEEN.sub(lambda found: f"⟨U+{ord(found[0]):04X}⟩", text.replace("\r\n", "\n"))


def _escaped(found: re.Match[str]) -> str:
    # A backslash inside an address would become part of the link.
    if found["url"]:
        return f"<{found['url']}>"
    return f"{found['lead']}\\{found['mark']}" if found["mark"] else f"\\{found[0]}"


def literal(text: str) -> str:
    return _SPECIAL.sub(_escaped, _visible(text))


def with_code(text: str) -> str:
    """Literal text in which backticks mark code."""
    parts = _SPAN.split(_visible(text))
    return "".join(part if at % 2 else literal(part) for at, part in enumerate(parts))


def code(text: str, language: str = "") -> str:
    """Nothing can escape three backticks inside a code block, so such text is quoted instead."""
    if "```" in text:
        return "\n".join(f"> {line}" for line in literal(text).split("\n"))
    return _fenced(_visible(text), language)


def _fenced(text: str, language: str) -> str:
    tag = language if _LANGUAGE.fullmatch(language) else ""
    return f"```{tag}\n{text or ' '}\n```"


def markdown(text: str) -> str:
    lines = iter(_visible(text).split("\n"))
    shown: list[str] = []
    prose: list[str] = []
    for line in lines:
        if not (fence := _FENCE.fullmatch(line)):
            prose.append(line)
            continue
        lead, mark, info = fence.groups()
        shown += _prose_and_tables([*prose, lead] if lead.strip(" \t>") else prose)
        prose = []
        body = "\n".join(_fence_body(lines, lead, mark))
        shown.append(_fenced(_break_fences(body), next(iter(info.split()), "")))
        if not _LANGUAGE.fullmatch(info.strip() or "text"):
            shown.insert(-1, literal(info))
    return "\n".join([*shown, *_prose_and_tables(prose)]).strip("\n")


def _break_fences(text: str) -> str:
    return re.sub("`(?=``)", "`\u200b", text)


def _fence_body(lines: Iterator[str], lead: str, mark: str) -> Iterator[str]:
    margin = " \t>" if ">" in lead else " \t"
    for line in lines:
        bare = line.lstrip(margin)
        indent = len(line) - len(bare)
        if bare.startswith(mark) and not bare.rstrip().strip(mark[0]) and indent < len(lead) + 4:
            return
        yield line[min(indent, len(lead)) :]


def _prose_and_tables(lines: list[str]) -> Iterator[str]:
    for piped, group in groupby(lines, lambda line: "|" in line):
        run = list(group)
        rows = piped and len(run) > 1
        headed = rows and bool(_RULER.fullmatch(run[1]))
        # The part of a table that goes on in a later message has no heading.
        if headed or (rows and all(line[0] == line.rstrip()[-1] == "|" for line in run)):
            yield _table([run[0], *run[2:]] if headed else run, headed)
        else:
            yield from map(_prose_line, run)


def _prose_line(line: str) -> str:
    for pattern, replacement in _LINES:
        line = pattern.sub(replacement, line)
    return _PROSE.sub(_prose_mark, line)


def _prose_mark(found: re.Match[str]) -> str:
    if found["keep"] or found["image"]:
        return _break_fences(found["keep"] or "")
    return "".join(f"\\{mark}" for mark in found[0])


def _table(lines: list[str], headed: bool) -> str:
    """Columns in a code block; a list where those would wrap or would hide a link."""
    rows = [re.split(r"(?<!\\)\|", line.strip().removeprefix("|")) for line in lines]
    rows = [[cell.strip().replace("\\|", "|") for cell in row] for row in rows]
    rows = [row if row[-1] else row[:-1] for row in rows]
    bare = [[re.sub(r"^(\*\*|`)([^`*]+)\1$", r"\2", cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip_longest(*bare, fillvalue="")]
    if sum(widths) + 2 * len(widths) > _WIDEST_TABLE or any("](" in line for line in lines):
        listed = [_prose_line("- " + " · ".join(cell or "–" for cell in row)) for row in rows]
        return "\n".join([f"**{listed[0][2:]}**", *listed[1:]] if headed else listed)
    if headed:
        bare.insert(1, ["─" * width for width in widths])
    padded = (
        "  ".join(cell + " " * (widths[at] - _width(cell)) for at, cell in enumerate(row)).rstrip()
        for row in bare
    )
    return _fenced(_break_fences("\n".join(padded)), "")


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (east_asian_width(c) in "WF") for c in text)
