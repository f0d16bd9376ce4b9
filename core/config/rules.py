"""A repository's written rules."""

import re
import shlex
from typing import Literal, Self

from pydantic import field_validator, model_validator

from core.config.fields import Section, Strings

ToolKind = Literal[
    "read", "edit", "delete", "move", "search", "execute", "think", "fetch", "switch_mode", "other"
]
FILE_KINDS = ("read", "search", "edit", "delete", "move")
_MOST_STARS = 3
"""Each star in a name multiplies the time that a match can take."""


class Rule(Section):
    action: Literal["allow", "deny", "second_person"]
    """`second_person` needs an answer from someone other than who asked."""
    kind: ToolKind | None = None
    """The kind of tool call."""
    path: Strings = []
    """Patterns of paths, as in `.gitignore`; one that starts with `/` or `~` is absolute."""
    command: Strings = []
    """Patterns of single commands, such as `git log *`."""

    @field_validator("path")
    @classmethod
    def _paths(cls, patterns: list[str]) -> list[str]:
        return check_path_patterns(patterns)

    @field_validator("command")
    @classmethod
    def _commands(cls, patterns: list[str]) -> list[str]:
        straight = str.maketrans("“”‘’\u00a0", "\"\"'' ")
        patterns = [pattern.translate(straight).strip() for pattern in patterns]
        for pattern in patterns:
            try:
                words = shlex.split(pattern)
            except ValueError:
                raise ValueError(f"{pattern!r} has an open quote. Close it") from None
            if not words or re.search(r"[;&|<>`\n]|\$\(", re.sub(r"'.*?'|\".*?\"", "", pattern)):
                raise ValueError(
                    f"{pattern!r} is not one command. Give each part a pattern of its own, such"
                    ' as ["npm ci", "npm test *"]'
                )
        return patterns

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        if not (self.kind or self.path or self.command):
            raise ValueError("The rule matches nothing. Give it a kind, a path or a command")
        if self.command and (self.path or self.kind not in (None, "execute")):
            raise ValueError("A rule with a command takes no path or other kind. Make two rules")
        if self.path and self.kind not in (None, *FILE_KINDS):
            raise ValueError(f"A path goes only with the kinds {', '.join(FILE_KINDS)}. Change one")
        return self


def check_path_patterns(patterns: list[str]) -> list[str]:
    patterns = [pattern.strip() for pattern in patterns]
    for pattern in patterns:
        if not pattern.strip("./") or re.search(r"^[!#]|[\\\0-\x1f]|(^|/)\.\.(/|$)", pattern):
            raise ValueError(
                f'{pattern!r} is not a pattern of paths. Write it like "src/**", ".env" or'
                ' "/usr/include/**", with no "..", no backslash and no leading "!" or "#"'
            )
        if any(name.count("*") > _MOST_STARS for name in pattern.split("/")):
            raise ValueError(
                f"{pattern!r} has more than {_MOST_STARS} stars in one name. Use fewer"
            )
        if "[" in pattern:
            _check_ranges(pattern)
    return patterns


def _check_ranges(pattern: str) -> None:
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([pattern, pattern.casefold()])
    except re.error:
        raise ValueError(
            f"{pattern!r} has a range that runs backwards. Write it like [a-z] or [A-Za-z]"
        ) from None
