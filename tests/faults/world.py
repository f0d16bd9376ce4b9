"""All that a campaign runs in: the daemon, its disk and clock, and the services around it."""

import asyncio
import os
import random
import shutil
import subprocess
import time
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

from tests.faults.agent import mark
from tests.faults.git_trap import GitTrap
from tests.faults.people import ROOMS, People
from tests.support.clock import Clock
from tests.support.daemon import SCRIPTED_AGENT, Daemon
from tests.support.discord.driver import Driver as Discord
from tests.support.github import FakeGitHub
from tests.support.registry import Registry, serve_registry
from tests.support.repos import commit_files, git
from tests.support.slack.driver import Driver as Slack

GROUP, ROLE = "S1", "42"
"""Mina and noor are members only through this Slack user group and this Discord role."""
HISTORY = 0
"""The number of a mark that only an old commit of the base holds."""


class Clocks:
    """The true time, which sleep moves on, and the daemon's, which can also be wrong."""

    def __init__(self, daemon):
        self._daemon = Clock(daemon, datetime.now(UTC).isoformat())
        self._slept = 0.0

    def patch_this_process(self, stack):
        """The stand-ins stamp messages with the true time."""
        seconds, nanoseconds = time.time, time.time_ns
        stack.enter_context(patch("time.time", lambda: seconds() + self._slept))
        stack.enter_context(patch("time.time_ns", lambda: nanoseconds() + int(self._slept * 1e9)))

    def pass_time(self, seconds):
        self._slept += seconds
        self.set_error(0)

    def set_error(self, seconds):
        # `Clock` keeps the distance from this process's time, and that has slept too.
        moment = time.time() + self._slept + seconds
        self._daemon.set(datetime.fromtimestamp(moment, UTC).isoformat())


@dataclass
class World:
    daemon: Daemon
    slack: Slack
    discord: Discord
    github: FakeGitHub
    registry: Registry
    clocks: Clocks
    git_trap: GitTrap
    people: People
    ledger: Path
    chance: random.Random
    afterwards: list = field(default_factory=list)
    """Async functions that run when the faults are over. Each asserts what was promised."""

    def any_platform(self):
        return self.chance.choice([self.slack, self.discord])

    async def a_moment(self):
        await asyncio.sleep(self.chance.uniform(0.05, 0.6))

    async def start_work(self, text):
        """Mina and a thread that nobody else uses, once its first turn has changed a file."""
        mina = self.any_platform().person("mina")
        thread = await mina.mention(text)
        await thread.wait_for("1 file changed")
        return mina, thread


@asynccontextmanager
async def make_world(folder, seed):
    """The data and the worktrees are on a small disk of their own."""
    async with AsyncExitStack() as stack:
        disk, ledger = folder / "disk", folder / "ledger"
        disk.mkdir()
        ledger.touch()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", disk], check=True)
        stack.callback(subprocess.run, ["umount", "--lazy", disk])
        platforms = slack, discord = Slack(), Discord()
        for platform in platforms:
            await platform.start()
            stack.push_async_callback(platform.close)
            for room in ROOMS:
                platform.channel(room)
        _make_groups(slack, discord)

        daemon = Daemon(folder, *platforms)
        daemon.data_dir = disk / "data"
        commit_files(daemon.repo, {"old.txt": mark(HISTORY)})
        git(daemon.repo, "rm", "--quiet", "old.txt")
        git(daemon.repo, "commit", "--quiet", "-m", "Leave it to history")
        github = await stack.enter_async_context(FakeGitHub(daemon.repo))
        registry = await stack.enter_async_context(serve_registry())
        clocks, git_trap = Clocks(daemon), GitTrap(folder / "trap")
        clocks.patch_this_process(stack)
        daemon.env["PATH"] = os.pathsep.join([str(git_trap.tools), daemon.env["PATH"]])
        stack.callback(_keep_store, daemon)
        stack.push_async_callback(daemon.stop)
        stack.callback(git_trap.open)

        command = [*SCRIPTED_AGENT[:-1], str(Path(__file__).with_name("agent.py"))]
        agent = {"command": command, "env": {"LEDGER": str(ledger)}, "state": [".scripted"]}
        await daemon.start(
            data_dir=str(daemon.data_dir),
            worktree_root=str(disk / "worktrees"),
            sandbox={"read": [SCRIPTED_AGENT[-1]], "write": [str(ledger)]},
            agents={"scripted": agent},
            access={"members": [f"slack:group:{GROUP}", f"discord:role:{ROLE}"]},
            github=github.config | {"poll_seconds": 5},
            limits={"conversations_per_minute": 1000, "fetch_seconds": 1},
        )
        people = People(
            platforms, random.Random(f"people {seed}"), daemon.config.get("isolation") != "host"
        )
        chance = random.Random(f"faults {seed}")
        yield World(
            daemon, slack, discord, github, registry, clocks, git_trap, people, ledger, chance
        )


def _keep_store(daemon):
    """Beside the log, since its disk goes."""
    for file in daemon.data_dir.glob("threadhand.db*"):
        shutil.copy(file, daemon.folder)


def _make_groups(slack, discord):
    members = ("mina", "noor")
    slack.space.groups[GROUP] = [slack.person(name).id for name in members]
    discord.server.world.add_role("Developers", ROLE)
    for name in members:
        discord.server.world.roles_of[discord.person(name).id].append(ROLE)
