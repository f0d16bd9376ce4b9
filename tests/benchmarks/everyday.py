"""A mention, a reply and an approval, five times over, beside the plain bridge."""

import asyncio
import statistics
import time
from collections import defaultdict

from tests.benchmarks.harness import memory_mb, report, report_median, rig, shown_at
from tests.support.daemon import Daemon
from tests.support.repos import add_remote


class PlainBridge(Daemon):
    program = "tests.benchmarks.plain_bridge"


async def everyday(label, name="slack", *, files=5000, prepare=None, pause=2, bot=Daemon):
    """Prints the medians, and returns that of mention to first text."""
    async with rig(name, files, bot) as (platform, daemon):
        daemon.script_agent(start_seconds=1)
        if prepare:
            prepare(platform, daemon)
        rooms = ["general" if name == "web" else f"room{number}" for number in range(5)]
        for room in set(rooms) - {"general"}:
            platform.channel(room)
        began = time.monotonic()
        await daemon.start()
        report(f"{label}: start to connected", (time.monotonic() - began) * 1000, "ms")
        await asyncio.sleep(2 * pause)
        report(f"{label}: idle memory", memory_mb(daemon), "MB")
        times, calls = defaultdict(list), {}
        mina = platform.person("mina")

        async def step(what, action, text, thread=None):
            since = time.monotonic()
            sent = await action
            thread = thread or sent
            times[what].append(await shown_at(platform, thread, text, since) - since)
            if name != "web" and platform.server.delay:
                until = since + times[what][-1]
                calls[what] = sum(since < call.at <= until for call in platform.server.calls)
            await asyncio.sleep(pause)
            return thread

        for number in range(5):
            mention = mina.mention("Say a word\n[[say alpha]]", rooms[number])
            thread = await step("mention to first text", mention, "alpha")
            await step("reply to text", mina.reply(thread, "[[say beta]]"), "beta", thread)
            asking = mina.reply(thread, "[[run echo gamma]] [[say delta]]")
            await step("reply to approval card", asking, "echo gamma", thread)
            card = await thread.wait_for(button="Allow once")
            await step(
                "click to the action's text", mina.click(card, "Allow once"), "delta", thread
            )
        for what, seconds in times.items():
            report_median(f"{label}: {what}", seconds)
        for what, count in calls.items():
            report(f"{label}: {what}, calls made", count)
        return statistics.median(times["mention to first text"])


def slow_platform(platform, daemon):
    platform.server.delay = 0.1


def sandboxed(platform, daemon):
    daemon.config["isolation"] = "sandbox"


async def main():
    plain = await everyday("Plain bridge", bot=PlainBridge)
    ours = await everyday("Slack")
    report("First text, times sooner than the plain bridge", plain / ours)
    await everyday("Discord", "discord")
    # Steps two seconds apart need more than the five posts in five seconds that a thread may have.
    await everyday("Discord, steps 6 s apart", "discord", pause=6)
    await everyday("Console", "web")
    await everyday("Sandbox", prepare=sandboxed)
    await everyday("With a remote", prepare=lambda _, daemon: add_remote(daemon.repo))
    await everyday("100 ms a call", prepare=slow_platform)
    await everyday("20,000 files", files=20_000, pause=3)


if __name__ == "__main__":
    asyncio.run(main())
