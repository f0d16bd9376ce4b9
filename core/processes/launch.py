"""What to run, and the protocol for where it runs."""

import asyncio
import hashlib
import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, Protocol

from core.config import Config
from core.config.isolation import Level

_TOOL_SECONDS = 120
_ALWAYS_PASSED = (
    "HOME", "PATH", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "LC_*",
    "XDG_*_HOME", "SSL_CERT_*", "NODE_EXTRA_CA_CERTS", "*_PROXY", "*_proxy",
)  # fmt: skip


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
    servers: tuple[tuple[str, ...], ...] = ()
    """The commands of the configured MCP servers, which its agent starts."""
    borrowed_objects: Path | None = None
    """In place of the repository's shared history, while a git folder of format 1 is upgraded."""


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
    sign_in: tuple[str, ...] = ()
    """The files of `state` that hold its sign-in."""


@dataclass(frozen=True)
class Mount:
    source: Path | None
    """None hides what is at the target."""
    target: Path
    writable: bool = False


class Isolation(Protocol):
    """Where a process runs. Its standard streams are those of the launch that `wrap` gives."""

    async def check(self, image: str | None) -> None:
        """Raise a `Refusal` with the cause and the choices, if nothing could run here."""

    async def wrap(self, launch: Launch, mark: str) -> Launch:
        """The launch to run on this machine in its place. Raises `Refusal` if it cannot isolate."""

    async def end(self, mark: str | None) -> None:
        """End what is no descendant of that launch. With None, of every launch, by any daemon."""


class Host:
    async def check(self, image: str | None) -> None:
        pass

    async def wrap(self, launch: Launch, mark: str) -> Launch:
        return launch

    async def end(self, mark: str | None) -> None:
        pass


def mark_variable(config: Config) -> str:
    """Holds a launch's mark. Its name tells this daemon's from those of another data folder."""
    return f"THREADHAND_MARK_{hashlib.blake2s(bytes(config.data_dir), digest_size=6).hexdigest()}"


async def run_briefly(command: Sequence[str], env: Mapping[str, str]) -> tuple[int, str, str]:
    """The exit code, output and errors of one of isolation's own tools."""
    try:
        done = await asyncio.to_thread(
            subprocess.run,
            command,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TOOL_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return 1, "", str(error)
    return done.returncode, done.stdout.strip(), done.stderr.strip()


def environment(
    config: Config, passed: Iterable[str] = (), source: Mapping[str, str] = os.environ
) -> dict[str, str]:
    """The daemon's variables that a child may have. Chat tokens stay out under any name."""
    patterns = (*_ALWAYS_PASSED, *passed)
    secrets = config.chat_tokens
    return {
        name: value
        for name, value in source.items()
        if any(fnmatchcase(name, pattern) for pattern in patterns)
        and not name.upper().startswith("THREADHAND_")
        and not any(secret in value for secret in secrets)
    }
