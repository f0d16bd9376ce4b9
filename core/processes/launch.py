"""What to run, and the protocol for where it runs."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, Protocol

from core.config import Config
from core.config.isolation import Level

_ALWAYS_PASSED = (
    *("HOME", "PATH", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "LC_*"),
    *("XDG_*_HOME", "SSL_CERT_*", "NODE_EXTRA_CA_CERTS", "*_PROXY", "*_proxy"),
)


@dataclass(frozen=True)
class Workspace:
    """A conversation's place on disk."""

    conversation_id: str
    isolation: Level
    folder: Path
    """The worktree or plain folder: all that isolation leaves writable."""
    cwd: Path
    git_dir: Path | None = None
    image: str | None = None
    port: int | None = None
    """Given to everything that runs there, as `PORT`."""


@dataclass(frozen=True)
class Launch:
    label: str
    command: tuple[str, ...]
    env: Mapping[str, str]
    workspace: Workspace
    state: tuple[str, ...] = ()
    """An agent's own files and folders, under HOME."""
    readable: tuple[Path, ...] = ()
    """Folders that isolation shows read-only though they lie in hidden ones: an install's."""
    kind: Literal["agent", "shell", "install"] = "shell"


class Isolation(Protocol):
    async def wrap(self, launch: Launch) -> Launch:
        """The launch to run on this machine in its place. Raises `Refusal` if it cannot isolate."""


class Host:
    async def wrap(self, launch: Launch) -> Launch:
        return launch


def environment(
    config: Config, passed: Iterable[str] = (), source: Mapping[str, str] = os.environ
) -> dict[str, str]:
    """The daemon's variables that a child may have. Chat tokens stay out under any name."""
    patterns = (*_ALWAYS_PASSED, *passed)
    tokens = (config.slack.bot_token, config.slack.app_token, config.discord.token)
    secrets = [token.get_secret_value() for token in tokens if token]
    return {
        name: value
        for name, value in source.items()
        if any(fnmatchcase(name, pattern) for pattern in patterns)
        and not name.upper().startswith("THREADHAND_")
        and not any(secret in value for secret in secrets)
    }
