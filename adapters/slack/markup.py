"""Putting text into Slack's three markups so that it stays text and notifies nobody."""

import re
from dataclasses import dataclass
from html import escape

from adapters.slack.api import Json

_CODE_OR_URL = re.compile(r"`([^`\n]+)`|(https?://[^\s<>|`]{0,2000}[^\s<>|`.,;:!?)\]'\"])")
_READ_AS_MRKDWN = re.compile(r"[*~`]|(?<![^\W_])_|^>|(?<!\w):[\w+-]+:", re.M)
_PING = re.compile(
    r"(?:<|\]\()(?=@|#[CGD]|!(?:channel|here|everyone|group|subteam|date))"
    r"|@(?=(?:channel|here|everyone)\b)",
    re.I,
)
# A line that may begin a heading, rule, table or code block. Slack makes each a block of its own.
_MAY_SPLIT = re.compile(r"^ {0,3}(?:#|```|~~~|[-=*_|:][-=*_|: \t]*$)|^(?: {4}| {0,3}\t)", re.M)
_OWN_BLOCK = {"heading_open", "hr", "table_open", "fence", "code_block"}
_TABLE_ROWS = 100


@dataclass(frozen=True)
class Span:
    text: str
    code: bool = False
    bold: bool = False
    url: str = ""


def spans_of(text: str) -> list[Span]:
    """Text in which backticks mark code."""
    pieces = _CODE_OR_URL.split(text)
    spans = [Span(pieces[0])]
    for code, url, rest in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        spans += [Span(code, code=True) if code else Span(url, url=url), Span(rest)]
    return [span for span in spans if span.text]


def rich_text(spans: list[Span], *more: Json) -> Json:
    elements = [*(_element(span) for span in spans if span.text), *more]
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]}


def _element(span: Span) -> Json:
    element: Json = {"type": "text", "text": span.text}
    if span.url:
        element |= {"type": "link", "url": span.url}
    if span.code or span.bold:
        element["style"] = {"code" if span.code else "bold": True}
    return element


def plain(text: str) -> Json:
    return {"type": "plain_text", "text": text, "emoji": False}


def mrkdwn(spans: list[Span]) -> Json | None:
    """None when Slack would take some of the text for formatting, which cannot be escaped."""
    written = []
    for before, span, after in zip([None, *spans], spans, [*spans[1:], None], strict=False):
        text = escaped(span.text)
        if span.code:
            touching = (before.text[-1:] if before else "") + (after.text[:1] if after else "")
            if any(map(str.isalnum, touching)) or (after and after.code):
                return None
            text = f"`{text}`"
        elif "|" in span.url or (span.text != span.url and _READ_AS_MRKDWN.search(span.text)):
            return None
        elif span.url:
            text = f"<{text}>" if span.text == span.url else f"<{escaped(span.url)}|{text}>"
        written.append(f"*{text}*" if span.bold else text)
    return {"type": "mrkdwn", "text": "".join(written), "verbatim": True}


def escaped(text: str) -> str:
    return escape(text, quote=False)


def defused(markdown: str) -> str:
    """Slack has no switch for mentions, so each gets a space of no width."""
    return _PING.sub("\\g<0>\u200b", markdown)


def markdown_fits(texts: list[str], blocks: int) -> bool:
    """Whether Slack makes at most that many blocks of them, and no table that is too long."""
    texts = [text.replace("\r\n", "\n").replace("\r", "\n") for text in texts]
    at_worst = sum(1 + 2 * len(_MAY_SPLIT.findall(text)) for text in texts)
    if at_worst <= blocks and not any("|" in t and t.count("\n") >= _TABLE_ROWS for t in texts):
        return True
    from markdown_it import MarkdownIt

    parser = MarkdownIt("js-default").disable("inline")
    for text in texts:
        blocks -= 1
        for token in parser.parse(text):
            if token.level == 0 and token.type in _OWN_BLOCK:
                blocks -= 2
            start, end = token.map or (0, 0)
            if token.type == "table_open" and end - start > _TABLE_ROWS:
                return False
    return blocks >= 0
