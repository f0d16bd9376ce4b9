"""The board over 10,000 conversations and a million transcript entries, through each interface.

Every call of git is made to take two seconds, so a page that waited for one would show it.
"""

import asyncio
import itertools
import random
import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil

from bot.control import ask_daemon
from core.board.indexing import catch_up
from core.store import Store
from core.store.store import connect
from tests.benchmarks.harness import report, report_median, rig, seconds_for
from tests.support.seeding import DAY, seed

CONVERSATIONS, ENTRIES, ROUNDS = 10_000, 100, 7
SETTLE_SECONDS = 5
"""Once it has connected, the daemon imports the protocol's library."""
SEARCHES = {"a rare word": "w19999x", "words in all": "w1x w2x", "a phrase": '"w1x w2x"'}


def fill(db):
    rng = random.Random(1)
    words = [f"w{n}x" for n in range(1, 20_001)]
    weights = list(itertools.accumulate(1 / n for n in range(1, 20_001)))

    def sentence(size):
        return " ".join(rng.choices(words, cum_weights=weights, k=size))

    for n in reversed(range(CONVERSATIONS)):
        seed(
            db,
            sentence(7),
            age=n * DAY / 30,
            said=[sentence(15) for _ in range(ENTRIES)],
            extras={"attached": ["README.md"]},
            repo=f"repo{n % 6}",
            worktree="ready" if n < 300 else "released",
            known_audience="web:console:",
        )


def install(template, daemon, channels):
    daemon.data_dir.mkdir(exist_ok=True)
    shutil.copy(template, daemon.data_dir / "threadhand.db")
    with closing(connect(daemon.data_dir / "threadhand.db")) as db:
        sql = "UPDATE conversations SET folder = ?, git_dir = ?, furnished = 1"
        db.change(sql, str(daemon.repo), str(daemon.repo / ".git"))
        for at, channel in enumerate(channels):
            sql = "UPDATE conversations SET place = ? || ':' || rowid WHERE rowid % ? = ?"
            db.change(sql, channel, len(channels), at)
            sql = "UPDATE conversations SET known_audience = ? WHERE known_audience IS NULL"
            db.change(sql, f"{channel}:")
    slow = daemon.folder / "bin" / "git"
    slow.parent.mkdir()
    slow.write_text(f'#!/bin/sh\nsleep 2\nexec {shutil.which("git")} "$@"\n')
    slow.chmod(0o755)
    daemon.env["PATH"] = f"{slow.parent}:{daemon.env['PATH']}"


def cpu_seconds(daemon):
    return sum(psutil.Process(daemon.process.pid).cpu_times()[:2])


async def measure(daemon, label, ask, pause=0.0, searches=SEARCHES):
    """The first round, which asks the platform who reads what, is left out."""
    for what, words in {"page": "", **{f"search, {k}": v for k, v in searches.items()}}.items():
        await ask(words)
        times, before = [], cpu_seconds(daemon)
        for _ in range(ROUNDS):
            await asyncio.sleep(pause)
            times.append(await seconds_for(ask(words)))
        report_median(f"{label}: {what}", times)
        report("  the daemon's CPU time, mean", (cpu_seconds(daemon) - before) / ROUNDS * 1e3, "ms")


async def until(changed):
    while not changed():
        await asyncio.sleep(0.001)


def choose_all_time(daemon, person):
    daemon.query("REPLACE INTO settings VALUES (?, 'board', '{\"span\": \"all\"}')", person.key)


async def measure_starts(daemon, label):
    times, cpu = [], []
    for _ in range(6):
        await daemon.stop()
        times.append(await seconds_for(daemon.start()))
        cpu.append(cpu_seconds(daemon))
    report_median(label, times[1:])
    report_median("  the daemon's CPU time", cpu[1:])


async def in_the_console(template):
    async with rig("web") as (platform, daemon):
        daemon.config["limits"]["spares"] = 0
        await measure_starts(daemon, "Start with an empty store")
        await daemon.stop()
        shutil.rmtree(daemon.data_dir)
        install(template, daemon, [])
        await measure_starts(daemon, "Start with the full store")
        await asyncio.sleep(SETTLE_SECONDS)
        choose_all_time(daemon, platform.person("mina"))
        client = await platform.person("mina").client()

        async def load(words):
            assert "row item" in await (await client.get("/", params={"q": words})).text()

        def ask(words):
            asked = {"choices": {"span": "all"}, "search": words, "limit": 50}
            return asyncio.to_thread(ask_daemon, daemon.data_dir, "board", **asked)

        await measure(daemon, "Console", load)
        await measure(daemon, "Control socket", ask)
        runs = [await seconds_for(daemon.cli("board", "--all")) for _ in range(ROUNDS)]
        report_median("`threadhand board`, the whole process", runs)


async def in_chat(name, template):
    async with rig(name) as (platform, daemon):
        channels = [platform.channel(f"team{n}", ["mina"] if n % 2 else None) for n in range(8)]
        install(template, daemon, channels)
        await daemon.start(limits={"spares": 0})
        mina = platform.person("mina")
        await asyncio.sleep(SETTLE_SECONDS)
        choose_all_time(daemon, mina)

        def shown():
            if name == "slack":
                return len(platform.space.ephemerals)
            return len(platform.server.world.direct(mina.id).messages)

        async def ask(words):
            before = shown()
            await mina.mention(f"!board {words}")
            await until(lambda: shown() > before)

        async def open_home(_):
            before = platform.space.homes.get(mina.id)
            await mina.open_home()
            await until(lambda: platform.space.homes.get(mina.id) is not before)

        if name == "slack":
            await measure(daemon, "Slack's Home tab", open_home, searches={})
        await measure(daemon, f"!board on {name}", ask, pause=0.5)


async def main():
    with tempfile.TemporaryDirectory() as folder:
        template = Path(folder) / "template.db"
        store = Store(template)
        await store.run(fill)
        began = time.monotonic()
        await catch_up(store, str)
        report("Indexing all of it", time.monotonic() - began, "s")
        store.close()
        report("Size of the store", template.stat().st_size / 1e6, "MB")
        await in_the_console(template)
        for name in ("slack", "discord"):
            await in_chat(name, template)


if __name__ == "__main__":
    asyncio.run(main())
