"""200 conversations through a limit of 8 live agents: fairness, leaks, and the CLI's speed."""

import asyncio
import re
import sys
import time
from functools import partial

import aiohttp

from bot.control import ask_daemon
from tests.benchmarks.harness import report, report_median, rig, seconds_for
from tests.support.chat import eventually

CONVERSATIONS, LIVE = 200, 8
TOKEN = "a-token-for-the-benchmark"
SIZES = {
    "process_resident_memory_bytes": ("Memory", 1e6, "MB"),
    "process_open_fds": ("Descriptors", 1, ""),
    "threadhand_async_tasks": ("Tasks", 1, ""),
}


async def metrics(daemon):
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {TOKEN}"}) as http:
        text = await (await http.get(f"{daemon.console_url}/metrics")).text()
    return {name: float(value) for name, value in re.findall(r"^([^#\s]+) (\S+)$", text, re.M)}


async def live_agents(daemon):
    return int((await metrics(daemon))['threadhand_processes{kind="agent"}'])


async def start(daemon, count):
    for number in range(count):
        asked = {"text": f"Task {number} [[slow 10 0.2]] [[tools 5]]", "options": {}}
        await asyncio.to_thread(ask_daemon, daemon.data_dir, "task", to=None, channel=None, **asked)


async def finish(daemon):
    """Returns the most agents that were live at once."""
    most = 0
    while daemon.query("SELECT 1 FROM turns WHERE state != 'ended' LIMIT 1"):
        most = max(most, await live_agents(daemon))
        await asyncio.sleep(0.25)
    return most


async def at_rest(daemon):
    async def all_released():
        return not await live_agents(daemon)

    await eventually(all_released)
    await asyncio.sleep(5)
    return await metrics(daemon)


async def time_the_cli(daemon, when):
    for name in ("board", "ps"):
        times = [await seconds_for(daemon.cli(name)) for _ in range(5)]
        report_median(f"`threadhand {name}` {when}", times)
        asked = {"choices": {}, "search": "", "limit": 50} if name == "board" else {}
        ask = partial(asyncio.to_thread, ask_daemon, daemon.data_dir, name, **asked)
        report_median("  Of which the daemon's", [await seconds_for(ask()) for _ in range(5)])


async def main(process="per-session"):
    async with rig("web") as (_, daemon):
        limits = {"live_agents": LIVE, "spares": 0, "idle_seconds": 2}
        await daemon.start(
            limits=limits | {"conversations_per_minute": 1000},
            web={"metrics_token": TOKEN},
            agents={"scripted": {"process": process}},
        )
        # What is imported on first use is no leak, nor are the watches on the last 16 worktrees.
        await start(daemon, 2 * LIVE)
        await finish(daemon)
        rests = [await at_rest(daemon)]
        for round_number in (1, 2):
            began = time.time()
            await start(daemon, CONVERSATIONS)
            if round_number == 1:
                await time_the_cli(daemon, "with the queue full")
            most = await finish(daemon)
            seconds = time.time() - began
            served = daemon.query(
                "SELECT turn_id, outcome FROM replies JOIN turns ON turns.id = turn_id"
                " WHERE created_at >= ? GROUP BY turn_id ORDER BY min(replies.id)",
                began,
            )
            first = min(served)[0]
            late = max(place - (turn_id - first) for place, (turn_id, _) in enumerate(served))
            report(f"Round {round_number}: finished", sum(row[1] == "done" for row in served))
            report("  Time", seconds, "s")
            report("  Most agent processes at once", most)
            report("  Most places that any fell behind its order of arrival", late)
            rests.append(await at_rest(daemon))
        await time_the_cli(daemon, "at rest")
        for name, (label, scale, unit) in SIZES.items():
            for when, rest in zip(("before", "after one round", "after two"), rests, strict=True):
                report(f"{label} {when}", rest[name] / scale if unit else int(rest[name]), unit)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
