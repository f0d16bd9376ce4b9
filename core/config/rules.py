"""A repository's written rules."""

from typing import Literal, Self

from pydantic import model_validator

from core.config.fields import Section, Strings

ToolKind = Literal[
    "read", "edit", "delete", "move", "search", "execute", "think", "fetch", "switch_mode", "other"
]


class Rule(Section):
    action: Literal["allow", "deny", "second_person"]
    """`second_person` needs an answer from someone other than who asked."""
    kind: ToolKind | None = None
    """The kind of tool call."""
    path: Strings = []
    """Patterns of paths, from the worktree's root."""
    command: Strings = []
    """Patterns of commands."""

    @model_validator(mode="after")
    def _matches_something(self) -> Self:
        if not (self.kind or self.path or self.command):
            raise ValueError("The rule matches nothing. Give it a kind, a path or a command")
        return self
