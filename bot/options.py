"""Reading the options that lead a task, as in `repo=shop agent=codex fix the build`."""

import re
from dataclasses import dataclass, field

from core.errors import Refusal

OPTION_NAMES = ("repo", "branch", "name", "agent", "mode", "worktree", "isolation", "image")
_OPTION = re.compile(
    r"""\s*(?P<name>[A-Za-z]+)=(?:["“”„](?P<double>[^"“”\n]*)["“”]"""
    r"""|['‘’](?P<single>[^'‘’\n]*)['‘’]|`(?P<code>[^`\n]*)`|(?P<bare>\S*?))[,;]?(?=\s|$)"""
)


@dataclass
class Task:
    text: str
    options: dict[str, str] = field(default_factory=dict)


def parse_task(text: str) -> Task:
    """The first word that is not a known option begins the task, whatever `=` it holds."""
    options: dict[str, str] = {}
    at = 0
    while (found := _OPTION.match(text, at)) and (name := found["name"].lower()) in OPTION_NAMES:
        value = (found["double"] or found["single"] or found["code"] or found["bare"] or "").strip()
        if not value:
            raise Refusal(f"`{name}=` has no value.", fix="Put it right after the `=`, no space.")
        if options.setdefault(name, value) != value:
            raise Refusal(f"`{name}=` is given twice, differently.", fix="Keep one of them.")
        at = found.end()
    return Task(text[at:].strip(), options)
