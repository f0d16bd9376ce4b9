"""Every command, from the message to its whole answer, and every subcommand, small and large.

One daemon serves all three platforms, at their real rates. It keeps no spares, so `!new` and
`!review` include making a worktree. The first use, which loads the code, is timed apart.
"""

import asyncio
import sys
import time
from collections import defaultdict
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.cli import main as cli
from bot.features.wiring import REGISTRY
from tests.benchmarks.harness import shown_at, source_tree
from tests.support.chat import Feed, Person, Platform
from tests.support.daemon import Daemon
from tests.support.discord.driver import Driver as Discord
from tests.support.github import FakeGitHub
from tests.support.repos import commit_files
from tests.support.slack.driver import Driver as Slack
from tests.support.web.driver import Driver as Web

SIZES = {"small": (50, 10, 3), "large": (20_000, 5_000, 2_000)}
"""Files in the repository, lines changed, and tool calls in the transcript."""
COLUMNS = ("first", "console", "Slack", "Discord")
ROUND_SECONDS = 1.4
"""Slack and Discord each take about a post a second in one place."""
STEPS = {
    "!help": "explains one",
    "!board": "Last 7 days",
    "!board cart": "Clear the search",
    "!console": "keep it to yourself",
    "!digest": "Digest for",
    "!inbox": "Nothing waits",
    "!schedule": "There are none",
    "!channel": "channel",
    "!model": "The model is",
    "!effort": "The effort is",
    "!mode": "The mode is",
    "!mute on": "Muted",
    "!verbose on": "Thinking is shown",
    "!queue": "Nothing is queued",
    "!/": "slash commands",
    "!stop": "Nothing is running",
    "!status": "Repository",
    "!agents": "Browse the registry",
    "!export": "transcript-",
    "!diagnostics": "diagnostics-",
    "!pin": "is pinned",
    "!ps": "in all",
    "!resume cart": "Past conversations",
    "!name Cart": "is now",
    "!diff": "Whole branch against",
    "!diff turn": "Last turn",
    "!files src": "part0",
    "!show {id}/0.txt": "0.txt",
    "!sh true": "Command done",
    "!run test": "Task test done",
    "!commit": "Committed to",
    "!log": "1 commit on",
    "!sync": "already has all",
    "!push": "Pushed",
    "!pr": "/pull/",
    "!steer [[say Steered.]]": "No files changed",
    "!release": "Release the worktree of",
    "!handoff": "Handed off",
    "!agent other": "takes over",
    "!owner {mina}": "mina",
    "!continue {id}": "already holds",
    "!review": "Remove its checkout",
    "!fork": "A fork of",
    "!new [[say Started.]]": "No files changed",
}
"""Each with words of its answer. `!aside` has none."""
SEVERAL_POSTS = {"!diff": 3, "!run": 2, "!pr": 2, "!steer": 3, "!review": 6, "!fork": 5}
NEW_THREAD = ("!fork", "!new")


@dataclass
class Slot:
    platform: Platform
    person: Person
    thread: Feed
    id: str

    async def time(self, step, words):
        mina, in_chat = self.platform.person("mina"), self.platform.name != "web"
        text = step.format(id=self.id, mina=mina.mention_of() if in_chat else f"@{mina.key}")
        if in_chat:
            began = time.monotonic()
            await self.person.reply(self.thread, text)
            return await shown_at(self.platform, self.thread, words, began) - began
        elsewhere = step.startswith(NEW_THREAD)
        before, began = await self._count(words, elsewhere), time.monotonic()
        await self.person.reply(self.thread, text)
        while await self._count(words, elsewhere) <= before:
            assert time.monotonic() < began + 30, f"Never saw {words!r}"
            await asyncio.sleep(0.02 if elsewhere else 0.002)
        return time.monotonic() - began

    async def _count(self, words, elsewhere):
        feeds = await self.platform.threads() if elsewhere else (self.thread, self.person.private)
        seen = [message for feed in feeds for message in await feed.messages()]
        return sum(words in f"{m.text} {m.buttons} {m.links} {list(m.files)}" for m in seen)


async def sit(daemon, platform, lines, calls):
    """A conversation whose last turn made that many calls and added that many lines."""
    ada = platform.person("ada")
    thread = await ada.mention("Fix the cart [[say Ready.]]")
    await thread.wait_for("No files changed")
    name = await daemon.id_of(thread)
    write = f"mkdir {name}; seq {lines} | split -l 100 -d -a 2 --additional-suffix=.txt - {name}/"
    await ada.reply(thread, f"[[tools {calls}]] [[unasked {write}; mv {name}/00.txt {name}/0.txt]]")
    await thread.wait_for("changed", "Undo")
    return Slot(platform, ada, thread, name)


async def time_subcommands(daemon, conversation_id):
    given = {
        "backup": [daemon.folder / "backup.db"],
        "init": ["--no-input", "--force", "--repo", daemon.repo],
        "task": ["--to", conversation_id, "--wait", "[[say Hello.]]"],
    }
    seconds = {}
    for name in cli.list_commands(None):
        if name != "run":
            began = time.monotonic()
            code, said = await daemon.cli(name, *given.get(name, ()))
            seconds[f"threadhand {name}"] = [time.monotonic() - began]
            assert code == 0 or name == "doctor", said
    return seconds


async def measure(stack, files, lines, calls):
    platforms = web, _, _ = Web(), Slack(speed=1), Discord(speed=1)
    for platform in platforms:
        await platform.start()
        stack.push_async_callback(platform.close)
    daemon = Daemon(Path(stack.enter_context(TemporaryDirectory())), *platforms, speed=1)
    await asyncio.to_thread(commit_files, daemon.repo, source_tree(files))
    github = await stack.enter_async_context(FakeGitHub(daemon.repo))
    stack.push_async_callback(daemon.stop)
    began = time.monotonic()
    await daemon.start(
        agents={"other": daemon.config["agents"]["scripted"]},
        repos={"shop": {"tasks": {"test": "true"}}},
        github=github.config | {"poll_seconds": 600},
        isolation="host",
        limits={"live_agents": 32, "spares": 0},
    )
    started = time.monotonic() - began
    seats = [await sit(daemon, platform, lines, calls) for platform in (web, *platforms)]
    await web.person("mina").reply(seats[0].thread, "!aside So that I can be mentioned.")
    await asyncio.sleep(ROUND_SECONDS * 5)
    seconds = defaultdict(list)
    for step, words in STEPS.items():
        pace = asyncio.create_task(
            asyncio.sleep(ROUND_SECONDS * SEVERAL_POSTS.get(step.split()[0], 1))
        )
        for slot in seats:
            seconds[step].append(await slot.time(step, words))
        await pace
    seconds |= await time_subcommands(daemon, seats[0].id)
    assert "Traceback" not in daemon.log, daemon.log
    return seconds | {"threadhand run": [started]}


async def main(sizes):
    timed = {step.split()[0][1:] for step in STEPS}
    assert REGISTRY.commands.keys() - timed == {"aside"}, "Every command needs a step."
    tables = []
    for size in sizes:
        async with AsyncExitStack() as stack:
            tables.append(await measure(stack, *SIZES[size]))
    print(" " * 20 + "".join(f"{size + ', ms':>32}" for size in sizes))
    print(" " * 20 + "".join(f"{column:>8}" for column in COLUMNS) * len(sizes))
    for step in tables[0]:
        cells = ("".join(f"{each * 1000:8,.0f}" for each in table[step]) for table in tables)
        label = step.split(" [[")[0].split(" {")[0]
        print(f"{label:<20}{''.join(f'{cell:<32}' for cell in cells)}".rstrip())


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:] or list(SIZES)))
