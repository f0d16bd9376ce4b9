"""Which repository or project a task's own words name."""

import re
from collections.abc import Iterable

_LETTER = r"[^\W\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
"""Thai, Japanese, Chinese and Korean put no space after a name."""
_BEFORE = rf"(?<!{_LETTER})(?<![/.-])"
_AFTER = rf"(?!{_LETTER}|[/-]|\.{_LETTER})"
"""A longer word, a path or a file's name does not name it."""
_MARK = "[`*_\"'“”‘’]{0,2}"
_ELSEWHERE = re.compile(r"\b(?:like|as|than|from|copy|port|same|similar|see|not)\b|n['’]t\b", re.I)
"""After one of these, a repository may be the model for the work rather than its place."""


def named_in(text: str, names: Iterable[str]) -> list[str]:
    """Those that stand anywhere in the text as a word, which may be by chance."""
    return [
        name
        for name in names
        if re.search(rf"{_BEFORE}_{{0,2}}{re.escape(name)}_{{0,2}}{_AFTER}", text, re.I)
    ]


def pointed_at(text: str, names: Iterable[str], kind: str) -> str | None:
    """The one that a task is plainly for, as in `in flask, …`, `flask: …` or `in the flask repo`.

    `kind` is a pattern for what such a thing is called.
    """

    def is_pointed_at(name: str) -> bool:
        word = f"{_MARK}{re.escape(name)}{_MARK}"
        if re.match(rf"in\s+{word}\s*[,:\uff0c\uff1a]|{word}(?::\s|\uff1a)", text, re.I):
            return True
        place = re.search(rf"\bin\s+the\s+{word}\s+{kind}\b", text, re.I)
        return place is not None and not _ELSEWHERE.search(text, 0, place.start())

    found = list(filter(is_pointed_at, names))
    return found[0] if len(found) == 1 else None
