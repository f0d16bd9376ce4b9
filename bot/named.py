"""Which repository or project a task's own words name."""

import re
from collections.abc import Iterable

_AFTER = r"(?![\w/-]|\.\w)"
"""A longer word, a path or a file's name does not name it."""


def named_in(text: str, names: Iterable[str]) -> list[str]:
    """Those that stand anywhere in the text as a word, which may be by chance."""
    return [
        name for name in names if re.search(rf"(?<![\w/.-]){re.escape(name)}{_AFTER}", text, re.I)
    ]


def pointed_at(text: str, names: Iterable[str], kind: str) -> str | None:
    """The one that a task is plainly for, as in `in flask, …`, `flask: …` or `in the flask repo`.

    `kind` is a pattern for what such a thing is called.
    """

    def is_pointed_at(name: str) -> bool:
        word = rf"`?{re.escape(name)}`?"
        forms = (rf"^in\s+{word}\s*[,:]", rf"^{word}:\s", rf"\bin\s+the\s+{word}\s+{kind}\b")
        return bool(re.search("|".join(forms), text, re.I))

    found = list(filter(is_pointed_at, names))
    return found[0] if len(found) == 1 else None
