"""Each isolated conversation's own HOME.

An agent's state holds settings that run commands and grant permission, so no conversation writes
the operator's, or another's. It gets the operator's settings anew at each start and keeps its
sessions to itself. Only the files that hold a sign-in are shared, since tokens rotate.
"""

import contextlib
import os
import re
import shutil
import time
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from core.config import Config
from core.processes.launch import Launch, Mount
from core.processes.untrusted import UntrustedFolder

_SETTING_BYTES = 2**20
_SESSION_BYTES = 2**28
_ABANDONED_SECONDS = 3600
_RECORDS = ("history*", "projects.json", "*.jsonl", "*.sqlite*", "*.db", "*.db-*", "*.log")
"""Files that tell of the operator's own work, and are not settings."""
_GRANTING_FOLDERS = ("rules", "policies", "hooks", "plugin", "plugins", "extensions")
_GRANTING = (
    "settings.json", "config.toml", "config.json", "config.yaml", "hooks.json", ".env",
    "opencode.json", "opencode.jsonc", "trustedFolders.json", *_GRANTING_FOLDERS,
)  # fmt: skip
"""What an agent wrote under these names does not last to its next start."""
_SETTING_FOLDERS = (
    "agent", "agents", "command", "commands", "prompts", "skill", "skills", "output-styles",
    "tool", "tools", "node_modules", *_GRANTING_FOLDERS,
)  # fmt: skip
_SESSION_ID = re.compile(r"[0-9a-f]{8}[0-9a-f-]{24,28}")
"""The agent chooses it, so it must not be short enough to match another session's file."""
_SESSION_FOLDERS = ("projects", "sessions", "tmp")
_PYTHON_BASE = Path(".local/pip")
_SCRATCH_HOMES = ("naming-*", "resuming-*", "trial")
_CACHES = {
    ".cache", ".npm", ".bun/install/cache", ".yarn/berry/cache", ".local/share/pnpm/store",
    str(_PYTHON_BASE), ".cargo/registry", ".cargo/git", ".rustup/toolchains", "go/pkg",
    ".gradle/caches", ".gradle/wrapper", ".m2/repository", ".nuget/packages", ".pub-cache",
    ".codex/.tmp", ".codex/tmp", ".codex/skills/.system", ".claude/shell-snapshots",
    ".local/share/opencode/bin", ".local/share/opencode/log",
}  # fmt: skip
"""What a tool fetches or makes again. Anything else may be a session, or someone's work."""
_CACHE_NAMES = ("node_modules", "__pycache__", ".venv")


def private_home(config: Config, conversation_id: str) -> Path:
    return config.data_dir / "homes" / conversation_id


def operator_home(launch: Launch) -> Path:
    """The operator's home. An isolated process sees its private home at this path."""
    return Path(launch.env.get("HOME") or Path.home())


def prepare_home(config: Config, launch: Launch) -> list[Mount]:
    real = operator_home(launch)
    own = UntrustedFolder(private_home(config, launch.workspace.conversation_id))
    own.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    mounts = [Mount(own.root, real, writable=True)]
    for name in launch.sign_in:
        if (real / name).is_file():
            mounts.append(Mount((real / name).resolve(), real / name, writable=True))
        elif own.read(name, 0) == b"":
            own.remove(name)  # The mount point of a sign-in that has since ended.
    for name in launch.state:
        if (real / name).is_file():
            own.copy_in(real / name, name)
        else:
            mounts += _bring_settings(real, own, Path(name), launch.sign_in)
    return mounts


def prepare_python(config: Config, launch: Launch) -> dict[str, str]:
    """Variables that let `pip install --user` write, though `~/.local/bin` may be read-only."""
    real = operator_home(launch)
    own = UntrustedFolder(private_home(config, launch.workspace.conversation_id))
    for packages in real.glob(".local/lib/python*/site-packages"):
        name = _PYTHON_BASE / packages.relative_to(real / ".local") / "operator.pth"
        own.write(name, f"import site; site.addsitedir({str(packages)!a})\n".encode())
    path = os.pathsep.join([launch.env.get("PATH", os.defpath), str(real / _PYTHON_BASE / "bin")])
    return {"PYTHONUSERBASE": str(real / _PYTHON_BASE), "PATH": path}


def _bring_settings(
    real: Path, own: UntrustedFolder, folder: Path, sign_in: Collection[str]
) -> Iterator[Mount]:
    names = os.listdir(real / folder) if (real / folder).is_dir() else []
    for name in set(_GRANTING) - set(names):
        own.remove(folder / name)
    for name in names:
        path = real / folder / name
        if name in _SETTING_FOLDERS and path.is_dir():
            yield Mount(path.resolve(), path)
        elif (
            str(folder / name) not in sign_in
            and not any(fnmatchcase(name, pattern) for pattern in _RECORDS)
            and path.is_file()
            and path.stat().st_size <= _SETTING_BYTES
        ):
            own.copy_in(path, folder / name)


def carry_session(state: Iterable[str], session_id: str, source: Path, target: Path) -> bool:
    """Copy a saved session to another HOME, unless that has a newer one. False: none was found.

    Agents name the file for the session; Gemini, for its first eight characters.
    """
    if not _SESSION_ID.fullmatch(session_id):
        return False
    endings = tuple(
        f"{stem}.{suffix}"
        for stem in (session_id, f"-{session_id[:8]}")
        for suffix in ("json", "jsonl")
    )
    found = [
        Path(parent, file).relative_to(source)
        for name in state
        for kind in _SESSION_FOLDERS
        for parent, _, files in os.walk(source / name / kind)
        for file in files
        if file.endswith(endings)
    ]
    for file in found:
        like = (source / file).lstat()
        if os.path.lexists(target / file) and (target / file).lstat().st_mtime >= like.st_mtime:
            continue
        if data := UntrustedFolder(source).read(file, _SESSION_BYTES):
            target.mkdir(mode=0o700, parents=True, exist_ok=True)
            UntrustedFolder(target).write(file, data, like)
    return bool(found)


def remove_scratch_homes(config: Config) -> None:
    """Delete the homes left by killed agents that ran for no conversation, as to write a title."""
    for pattern in _SCRATCH_HOMES:
        for home in (config.data_dir / "homes").glob(pattern):
            with contextlib.suppress(FileNotFoundError):
                if time.time() - home.stat().st_mtime > _ABANDONED_SECONDS:
                    remove_home(home)


def remove_caches(home: Path) -> None:
    """Delete the caches in a home that no process is using. Links are not followed."""
    for parent, folders, files in os.walk(home):
        folder = Path(parent)
        is_named = str(folder.relative_to(home)) in _CACHES or folder.name in _CACHE_NAMES
        if folder != home and (is_named or "CACHEDIR.TAG" in files):
            folders.clear()
            remove_home(folder)


def remove_home(home: Path) -> None:
    # Go's module cache, for one, is made of folders that their owner cannot write.
    for parent, folders, _ in os.walk(home):
        for folder in (Path(parent, name) for name in folders):
            with contextlib.suppress(OSError):
                if not folder.is_symlink():
                    folder.chmod(0o700)
    shutil.rmtree(home, ignore_errors=True)
