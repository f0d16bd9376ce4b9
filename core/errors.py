"""The one exception that is meant for people to read."""

import errno
import logging
import secrets
from collections.abc import Iterable

log = logging.getLogger(__name__)


class Refusal(Exception):
    """Something was not done, for a known reason. Backticks in either text mark code."""

    def __init__(self, reason: str, *, fix: str = "", output: str = "") -> None:
        super().__init__(f"{reason} {fix}".strip())
        self.reason = reason
        self.fix = fix
        self.output = output


def code_list(names: Iterable[str]) -> str:
    """For a message: the names as code, with commas between."""
    return ", ".join(f"`{name}`" for name in names)


def as_refusal(error: Exception) -> Refusal:
    """Pass a refusal on. Anything else but a full disk is a bug: log it, and name the entry."""
    if isinstance(error, Refusal):
        return error
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        log.error("A disk is full: %s", error)
        return Refusal("The daemon's disk is full.", fix="Try again once an admin has made room.")
    log_id = secrets.token_hex(4)
    log.error("Unexpected error %s", log_id, exc_info=error)
    return Refusal(
        "Threadhand ran into an error of its own.",
        fix=f"Try again. An admin can find it in the log as `{log_id}`.",
    )
