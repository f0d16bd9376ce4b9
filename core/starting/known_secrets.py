"""Where the masker's secrets come from: the config, the environment and copied files."""

import asyncio
import logging
import os
import re
import shlex
from functools import partial
from pathlib import Path

from core.config import Config
from core.config.agents import AgentConfig
from core.config.repos import McpServer
from core.delivery.secret_values import (
    secrets_in_environment,
    secrets_in_file,
    secrets_in_settings,
    secrets_in_text,
)
from core.errors import Refusal
from core.worktrees.copying import list_ignored, read_key_files
from core.worktrees.git import Checkout

log = logging.getLogger(__name__)
_KEPT = "masked-values"
"""In the data folder, a value a line. Not in the store, or every backup would hold them."""
_HEADING = "# Secrets of copied files"
"""A file without it holds every value of those files, secret or not."""
_PLAINLY_ORDINARY = re.compile(
    r"[A-Z]?[a-z]{1,15}(?: [A-Za-z]{1,15})*|[A-Z]{1,15}"  # Words
    r"|\d+(?:[.:]\d+)+|\S*://\S*|[~.]*/\S*"  # An IP address, a URL, a path
    r"|(?:[\w.+-]+@)?(?:[a-z0-9-]+\.)+[a-z]{2,10}(?::\d+)?"  # A mail address, a host
)


def configured_secrets(config: Config) -> set[str]:
    """Those of the config and of this process's environment."""
    found = {*config.secrets, *secrets_in_environment(os.environ)}
    places = [p for repo in config.repos.values() for p in (repo, *repo.projects.values())]
    servers = [server for place in places for server in place.mcp_servers.values()]
    programs: list[AgentConfig | McpServer] = [*config.agents.values(), *servers]
    for settings in (*(each.env for each in programs), *(each.headers for each in servers)):
        found |= secrets_in_settings(settings)
    texts = [
        *(command for repo in config.repos.values() for command in (*repo.setup, *repo.checks)),
        *(command for place in places for command in place.tasks.values()),
        *(shlex.join(program.command or ()) for program in programs),
        *(server.url or "" for server in servers),
        *(repr(agent.meta) for agent in config.agents.values()),
    ]
    return found.union(*map(secrets_in_text, texts))


def keep_secrets(data_dir: Path, secrets: set[str]) -> None:
    """They outlive the files that they came from, as the transcripts that hold them do."""
    kept = _read_kept(data_dir)
    if new := secrets.difference(kept):
        with open(data_dir / _KEPT, "ab", opener=partial(os.open, mode=0o600)) as file:
            lines = ["" if kept else _HEADING, *new]
            file.write("\n".join(lines).encode())


async def fetch_kept_secrets(config: Config) -> set[str]:
    """Those of every file that was ever copied."""
    lines = _read_kept(config.data_dir)
    kept = set(lines) - {_HEADING, ""}
    if not kept or lines[0] == _HEADING:
        return kept
    try:
        texts = await _read_copied_files(config)
    except Refusal as refusal:
        log.warning("All of %s stays masked until the next start. %s", _KEPT, refusal)
        return kept
    secrets = await asyncio.to_thread(_sort_out, kept, texts)
    draft = config.data_dir / f"{_KEPT}.new"
    with open(draft, "wb", opener=partial(os.open, mode=0o600)) as file:
        file.write("\n".join([_HEADING, *secrets]).encode())
        file.flush()
        os.fsync(file.fileno())
    draft.replace(config.data_dir / _KEPT)
    return secrets


def _read_kept(data_dir: Path) -> list[str]:
    file = data_dir / _KEPT
    return file.read_text("utf-8", errors="replace").splitlines() if file.exists() else []


async def _read_copied_files(config: Config) -> list[str]:
    texts = []
    for repo in config.repos.values():
        if repo.copy_files:
            paths = await list_ignored(Checkout(repo.path), repo.copy_files)
            texts += await asyncio.to_thread(read_key_files, repo.path, paths)
    return texts


def _sort_out(values: set[str], files: list[str]) -> set[str]:
    """Their names were not kept, so the files decide. What has left them stays, if in doubt."""
    secrets = set[str]().union(*map(secrets_in_file, files), *map(secrets_in_text, values))
    whole = "\n".join(files)
    for value in values:
        is_there = re.search(rf"[=:][ \t\"']*{re.escape(value)}(?![^\s\"'])", whole)
        if not is_there and not _PLAINLY_ORDINARY.fullmatch(value):
            secrets.add(value)
    return secrets
