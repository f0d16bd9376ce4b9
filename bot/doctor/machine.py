"""The programs and the disk that the bot relies on."""

import asyncio
import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bot.control import ask_daemon
from bot.doctor.finding import Finding, Verdict
from core.config import Config
from core.errors import Refusal
from core.processes.launch import run_briefly

_LITTLE_GB, _TOO_LITTLE_GB = 2.0, 0.2


@dataclass(frozen=True)
class Tool:
    name: str
    least: tuple[int, ...]
    if_missing: Verdict
    needed_for: str


_TOOLS = (
    Tool("git", (2, 38), "fault", "Worktrees need git, and `!sync` needs 2.38."),
    Tool("node", (22, 15), "warn", "Agents from npm need Node, and Codex needs 22.15."),
    Tool("gh", (), "ok", "The bot reaches GitHub without it."),
)


async def check_tools() -> list[Finding]:
    return list(await asyncio.gather(*map(_check_tool, _TOOLS)))


async def _check_tool(tool: Tool) -> Finding:
    _, said, _ = await run_briefly((tool.name, "--version"), os.environ)
    if not (found := re.search(r"\d+(\.\d+)+", said)):
        fix = "" if tool.if_missing == "ok" else "Install it, on the daemon's PATH."
        return Finding(tool.if_missing, tool.name, f"Not found. {tool.needed_for}", fix)
    if tuple(map(int, found[0].split("."))) < tool.least:
        return Finding("warn", tool.name, f"Version {found[0]}. {tool.needed_for}", "Upgrade it.")
    return Finding("ok", tool.name, f"Version {found[0]}.")


async def check_disk(config: Config) -> list[Finding]:
    folders = {"data_dir": config.data_dir, "worktree_root": config.worktree_root}
    findings = [_check_folder(key, folder) for key, folder in folders.items()]
    # A quota or a limit on the size of files does not show as a lack of free space.
    with suppress(Refusal, OSError):
        if await asyncio.to_thread(ask_daemon, config.data_dir, "disk_full"):
            text = f"The daemon has no room to write its store in {config.data_dir}, so work waits."
            fix = "Free some space there, or raise the quota. It then goes on by itself."
            findings.append(Finding("fault", "disk", text, fix))
    return findings


def _check_folder(key: str, folder: Path) -> Finding:
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        fix = f"Set `{key}` to a folder that this user can write."
        return Finding("fault", "disk", f"{folder} cannot be written.", fix)
    free = shutil.disk_usage(nearest).free / 1e9
    text = f"{free:,.1f} GB free for {folder}."
    if free < _LITTLE_GB:
        fix = f"Free some space, or move `{key}`."
        return Finding("fault" if free < _TOO_LITTLE_GB else "warn", "disk", text, fix)
    return Finding("ok", "disk", text)
