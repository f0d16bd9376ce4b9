"""Text from people and agents as HTML that can do nothing but be read."""

import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from markupsafe import Markup, escape

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_LINK = Markup('<a href="{}" target="_blank" rel="noopener noreferrer">{}</a>')
_BARE_URL = re.compile(r"""(https?://[^\s<>"`]*[^\s<>"`'.,;:!?)\]])""")
_CODE_SPAN = re.compile(r"`([^`\n]+)`")
_UNSEEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069]|\r(?!\n)"
)
_DIFF_CLASSES = {"+": "added", "-": "removed", "@": "hunk"}
_PARSED_CHARS = 250_000
"""A longer text is shown as written: parsing megabytes in one paragraph takes minutes."""


def is_safe_url(url: str) -> bool:
    return url.lower().startswith(("https://", "http://", "mailto:"))


def is_button_url(url: str) -> bool:
    """The bot's own buttons may also open an editor."""
    return is_safe_url(url) or url.startswith(("vscode://", "cursor://", "zed://"))


def inline(text: str) -> Markup:
    """Plain text in which backticks mark code, and addresses can be clicked."""
    parts = enumerate(_CODE_SPAN.split(text))
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(part) if n % 2 else _linked(part) for n, part in parts)


def code_block(text: str, language: str = "") -> Markup:
    """Characters that would hide or reorder a part of a command are spelled out."""
    body = _diff(text) if language in ("diff", "patch") else escape(text)
    return Markup(
        '<div class="code"><pre><code>{}</code></pre>'
        '<button type="button" class="copy" data-copy>Copy</button></div>'
    ).format(Markup(spell_out_unseen(body)))


def spell_out_unseen(html: str) -> str:
    return _UNSEEN.sub(lambda found: f'<span class="unseen">U+{ord(found[0]):04X}</span>', html)


def markdown(text: str) -> Markup:
    return Markup(_parser().render(text)) if len(text) <= _PARSED_CHARS else code_block(text)


def document(text: str) -> Markup:
    """In a Markdown file, unlike a message, the end of a line does not break the paragraph."""
    if len(text) > _PARSED_CHARS:
        return code_block(text)
    return Markup(_parser(breaks=False).render(text))


def _linked(text: str) -> Markup:
    parts = enumerate(_BARE_URL.split(text))
    return Markup().join(_LINK.format(part, part) if n % 2 else part for n, part in parts)


def _diff(text: str) -> Markup:
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    spans = []
    for n, line in enumerate(lines):
        pair = lines[n : n + 2] if line.startswith("-") else lines[max(n - 1, 0) : n + 1]
        names_file = [each[:4] for each in pair] == ["--- ", "+++ "] or line.startswith("diff ")
        kind = "path" if names_file else _DIFF_CLASSES.get(line[0], "same")
        spans.append(f'<span class="line {kind}">{escape(line)}</span>')
    return Markup("".join(spans))


@cache
def _parser(breaks: bool = True) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("js-default", {"html": False, "breaks": breaks})
    for name in ("fence", "code_block"):
        parser.add_render_rule(name, _render_code)
    for name in ("th_open", "td_open"):
        parser.add_render_rule(name, _render_cell)
    parser.add_render_rule("text", _render_text)
    parser.add_render_rule("image", _render_image)
    parser.add_render_rule("link_open", _render_link)
    return parser


def _render_code(_: Any, tokens: Sequence["Token"], at: int, *rest: Any) -> str:
    token = tokens[at]
    return str(code_block(token.content.removesuffix("\n"), token.info.strip().partition(" ")[0]))


def _render_cell(_: Any, tokens: Sequence["Token"], at: int, *rest: Any) -> str:
    """The content security policy allows no `style` attribute."""
    side = str(tokens[at].attrs.get("style", "left")).removeprefix("text-align:")
    return f'<{tokens[at].tag} class="{side}">'


def _render_text(_: Any, tokens: Sequence["Token"], at: int, *rest: Any) -> str:
    in_link = at and tokens[at - 1].type == "link_open"
    return str(escape(tokens[at].content) if in_link else _linked(tokens[at].content))


def _render_image(_: Any, tokens: Sequence["Token"], at: int, *rest: Any) -> str:
    """Loading an image would tell its host whatever an agent put in the address."""
    source = str(tokens[at].attrs["src"])
    label = tokens[at].content or source
    return str(_LINK.format(source, label) if is_safe_url(source) else escape(label))


def _render_link(_: Any, tokens: Sequence["Token"], at: int, *rest: Any) -> str:
    """Agents link to files by path, which leads nowhere in a browser."""
    url = str(tokens[at].attrs["href"])
    if is_safe_url(url):
        return f'<a href="{escape(url)}" target="_blank" rel="noopener noreferrer">'
    return f'<a title="{escape(url)}">'
