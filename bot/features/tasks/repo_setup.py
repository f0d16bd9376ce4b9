"""What the config gives each conversation: `copy`, `setup`, MCP servers and instructions."""

import asyncio
import re
import shutil
from dataclasses import replace
from typing import TYPE_CHECKING

from bot.framework.app import App
from bot.framework.words import duration
from core.agents.traffic import Json
from core.config import Config
from core.config.repos import McpServer, Workplace
from core.conversations.lookups import has_checkpoint
from core.conversations.records import Conversation, update_conversation
from core.conversations.turns import Turn
from core.delivery.plain import shorten
from core.errors import Refusal
from core.processes.shell import run_shell
from core.starting.known_secrets import keep_secrets
from core.starting.materials import text_block
from core.worktrees.copying import copy_files, env_values, list_ignored
from core.worktrees.git import Checkout
from core.worktrees.submodules import spare_own_commits

if TYPE_CHECKING:
    from core.agents.link import Link

_SHOWN_CHARS = 20_000
_TERMINAL_CODES = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|\r(?=\n)")


async def copy_ignored(app: App, conversation: Conversation) -> None:
    settings = conversation.repo_config(app.config)
    if settings.copy_files:
        paths = await list_ignored(Checkout(settings.path), settings.copy_files)
        # Masked before they are there to be printed.
        values = await asyncio.to_thread(env_values, settings.path, paths)
        await asyncio.to_thread(keep_secrets, app.config.data_dir, values)
        app.mask.add(values)
        # A restored worktree has its copies back, and someone may have edited them.
        renew = not await app.store.run(has_checkpoint, conversation.id)
        await asyncio.to_thread(copy_files, settings.path, conversation.folder, paths, renew=renew)


async def run_setup(app: App, conversation: Conversation) -> None:
    config = app.config
    workspace = replace(conversation.workspace(config), cwd=conversation.folder)
    commands, git_dir = conversation.repo_config(config).setup, conversation.git_dir
    env = await asyncio.to_thread(spare_own_commits, git_dir) if commands and git_dir else {}
    for command in commands:
        await app.catalog.login.read()  # It may add to the PATH.
        shown, output = shorten(app.mask.text(command), 60), ""

        async def keep(text: str) -> None:
            nonlocal output
            output = (output + text)[-2 * _SHOWN_CHARS :]

        await app.store.run(update_conversation, conversation.id, activity=f"Setting up: {shown}")
        try:
            async with asyncio.timeout(config.limits.setup_seconds):
                supervisor = app.engine.services.supervisor
                result = await run_shell(supervisor, config, workspace, command, keep, env)
            if not result.code:
                continue
            how = f"failed with exit code {result.code}"
        except TimeoutError:
            how = f"ran for {duration(config.limits.setup_seconds)} (`limits.setup_seconds`)"
        raise Refusal(
            f"The setup command `{shown}` {how}, so the agent was not started.",
            fix="Your task is kept. Mend the cause, then retry.",
            # Masked before the cut, which could halve a secret.
            output=app.mask.text(_TERMINAL_CODES.sub("", output))[-_SHOWN_CHARS:].strip("\n"),
        )


async def check_project(app: App, conversation: Conversation) -> None:
    if not (cwd := conversation.workspace(app.config).cwd).is_dir():
        raise Refusal(
            f"The folder of the project `{conversation.project}` is not on this branch: `{cwd}`.",
            fix="Start from another `branch=`, or have an admin correct the project's `path`.",
        )


def _workplaces(config: Config, conversation: Conversation) -> list[Workplace]:
    settings = conversation.repo_config(config)
    project = settings.projects.get(conversation.project or "")
    return [settings, project] if project else [settings]


async def instructions(
    app: App, conversation: Conversation, turn: Turn, link: "Link"
) -> list[Json]:
    """Once a session, so also to an agent that takes over."""
    if conversation.session_id:
        return []
    texts = (place.instructions.strip() for place in _workplaces(app.config, conversation))
    return [text_block("Standing instructions", text) for text in texts if text]


async def mcp_servers(app: App, conversation: Conversation, link: "Link") -> list[Json]:
    places = _workplaces(app.config, conversation)
    servers = {name: server for place in places for name, server in place.mcp_servers.items()}
    on_host = conversation.isolation != "container"
    return [_describe(name, server, link, on_host) for name, server in servers.items()]


def _describe(name: str, server: McpServer, link: "Link", on_host: bool) -> Json:
    def pairs(values: dict[str, str]) -> list[Json]:
        return [{"name": key, "value": value} for key, value in values.items()]

    if not server.url:
        program, *args = server.command
        # ACP asks for an absolute path.
        program = (on_host and "/" not in program and shutil.which(program)) or program
        return {"name": name, "command": program, "args": args, "env": pairs(server.env)}
    if not link.can("mcpCapabilities", "http"):
        raise Refusal(
            f"{link.agent.label} cannot use the remote MCP server `{name}`.",
            fix="Switch with `!agent NAME`, or have an admin give that server a `command`.",
        )
    return {"type": "http", "name": name, "url": server.url, "headers": pairs(server.headers)}
