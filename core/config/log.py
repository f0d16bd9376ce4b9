"""The daemon's log."""

from typing import Literal

from core.config.fields import Section


class LogConfig(Section):
    format: Literal["text", "json"] = "text"
    """With `json`, each line is one object."""
    level: Literal["debug", "info", "warning", "error"] = "info"
    """At `info`, the start and end of each turn are logged, though never what was said."""
