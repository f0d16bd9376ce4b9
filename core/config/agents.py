"""Agents that are named in the config."""

from typing import Any, Literal

from core.config.fields import CommandLine, Name, Section, UnderHome


class AgentConfig(Section):
    command: CommandLine | None = None
    """Starts an ACP agent. A known agent on the PATH needs none."""
    env: dict[str, str] = {}
    """Variables to set for it."""
    pass_env: list[str] | None = None
    """Variables of the daemon that reach it; `*` is a wildcard. Left out, its known ones."""
    state: list[UnderHome] = []
    """Its files and folders under HOME, where they are not known. Isolation brings them in."""
    meta: dict[str, Any] = {}
    """Sent as `_meta` when a session is made."""
    process: Literal["per-session", "shared"] | None = None
    """Whether its conversations share one process. Shared needs `host` isolation."""
    mode: str | None = None
    """The mode that conversations start in. Left out, the one in which a person decides."""
    model: str | None = None
    """The model that conversations start with."""
    always_options: bool = False
    """Whether cards offer its "always" options, which it may save for all conversations."""


class NamingConfig(Section):
    agent: Name | None = None
    """An agent that writes titles for conversations whose own agent gives none."""
    model: str | None = None
    """Its model."""
    prompt: str = "Reply with only a title of at most eight words for this task. Do not do it."
    """What it is asked; the task follows."""
