"""Tokens and private keys that are known by their shape, whoever they belong to."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

_DOTTED = r"(?:\.[\w-]+)*+"
_NOT_WORDS = r"(?!(?:(?:[a-z]{1,15}|\d{1,6})\b-?){1,30}+(?![\w-]))"
_BODIES = {
    # Slack: bot, user, app, workflow, refresh and rotating tokens
    r"(?:xoxe\.)?xox[abceprs]-|xapp-|xwfp-": r"[\w-]{10,}",
    # GitHub: an installation's is `ghs_APPID_JWT`, the others have no dots
    r"ghs_": rf"(?:\d+_eyJ[\w-]*|\w{{30}}[\w-]*){_DOTTED}",
    r"gh[opur]_|github_pat_": r"\w{30,}",
    # GitLab: a routable token ends in its version and checksum, after dots
    r"gl(?:pat|oas|dt|rtr?|cbt|ptt|ft|imt|agent|wt|soat|ffct)-": rf"[\w-]{{20,}}{_DOTTED}",
    # Anthropic, OpenAI and others; `sk-fix-the-checkout-page-again` is a branch
    r"sk-": rf"{_NOT_WORDS}[\w-]{{24,}}",
    r"[sr]k_(?:live|test|org)_|whsec_": r"[A-Za-z0-9]{16}\w*",  # Stripe
    r"AKIA|ASIA": r"[0-9A-Z]{16}\b",  # AWS
    r"AIza": r"[\w-]{35}",  # Google
    r"AQ\.|ya29\.": rf"[\w-]{{30,}}{_DOTTED}|c\.[\w-]{{30,}}",
    r"npm_": r"[A-Za-z0-9]{36,}",
    r"pypi-": r"[\w-]{85,}",
    r"lin_(?:api|oauth)_": r"[A-Za-z0-9]{30,}",  # Linear
    r"sntry[aimsu]_": r"[\w+/=]{30,}",  # Sentry
    r"hf_": r"[A-Za-z0-9]{30,}",  # Hugging Face
    r"(?<![_-])eyJ": r"[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{10,}",  # A JWT
}
_DISCORD = r"[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}"
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[23][0-9A-F])|(?<=[\[;\d]\dm))"
"""Not inside a word, but after an escaped line end, a URL's `%3D` or a terminal's colour."""
_SHAPES = [*(f"(?:{prefix})(?:{body})" for prefix, body in _BODIES.items()), _DISCORD]
_TOKEN = re.compile(f"{_START}(?:{'|'.join(_SHAPES)})".encode())
_UNFINISHED = re.compile(rf"{_START}(?:{'|'.join(_BODIES)}|[MNO][\w-]{{23}})".encode())
_WORD_BYTES = bytes(n for n in range(256) if re.match(rb"[\w.+/=-]", bytes([n])))
_LIKENESS = bytes(ord("w") if n in _WORD_BYTES else 0 for n in range(256))
_LONG_WORD = re.compile(b"w" * 15 + b"w*")
"""Every shape is this long. Spelt out, it is found many times faster than the shapes are."""
_LONGEST = 2200
_PRIVATE_KEY = re.compile(
    rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:\n-(?!----END)|[A-Za-z0-9+/=\s\\]){20,}+"
)
_KEY_LINE = re.compile(rb"(?<![A-Za-z0-9+/])(?![A-Za-z0-9+/]*///)[A-Za-z0-9+/]{24,}=*")
"""Only these are hidden in a key, so that its first line cannot hide a command from an approver."""


def find_tokens(data: bytes) -> Iterator[Span]:
    for key in _PRIVATE_KEY.finditer(data):
        yield from (line.span() for line in _KEY_LINE.finditer(data, *key.span()))
    for word in _LONG_WORD.finditer(data.translate(_LIKENESS)):
        yield from (token.span() for token in _TOKEN.finditer(data, *word.span()))


def unfinished_token(data: bytes) -> int | None:
    """Where the last word starts to look like the beginning of a token."""
    tail = data[-_LONGEST:]
    word_start = len(data) - len(tail) + len(tail.rstrip(_WORD_BYTES))
    found = _UNFINISHED.search(data, word_start)
    return found.start() if found else None
