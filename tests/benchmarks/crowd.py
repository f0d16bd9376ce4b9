"""Many threads that stream at once, and an approval asked in the midst of them."""

import asyncio
import time

from tests.benchmarks.everyday import PlainBridge
from tests.benchmarks.harness import memory_mb, report, report_median, rig, shown_at
from tests.support.daemon import Daemon


async def crowd(label, name="slack", *, threads=20, channels=4, bot=Daemon):
    async with rig(name, 50, bot) as (platform, daemon):
        daemon.config["limits"] |= {"live_agents": threads + 12, "conversations_per_minute": 999}
        for number in range(channels):
            platform.channel(f"room{number}")
        await daemon.start()
        mina = platform.person("mina")
        earlier = await mina.mention("Wait here\n[[say waiting]]", "room0")
        await earlier.wait_for("waiting")
        await asyncio.sleep(4)

        async def stream(number):
            await asyncio.sleep(0.2 * number)
            mark, since = daemon.folder / f"end{number}", time.monotonic()
            words = f"[[say a{number}a ]] [[slow 150 0.1]] [[unasked touch {mark}]]"
            task = f"Task {number}\n{words} [[say z{number}z]]"
            thread = await mina.mention(task, f"room{number % channels}")
            first = await shown_at(platform, thread, f"a{number}a", since, 600)
            whole = await shown_at(platform, thread, f"z{number}z", since, 600)
            ended = mark.stat().st_mtime - time.time() + time.monotonic()
            return first - since, whole - ended

        async def ask():
            await asyncio.sleep(0.2 * (threads - 1) + 5)
            since = time.monotonic()
            await mina.reply(earlier, "[[run echo gamma]]")
            return await shown_at(platform, earlier, "Allow once", since) - since

        card, *streams = await asyncio.gather(ask(), *map(stream, range(threads)))
        report_median(f"{label}: mention to first text", [first for first, _ in streams])
        report(f"{label}: reply to approval card", card * 1000, "ms")
        worst = max(last for _, last in streams)
        report(f"{label}: turn's end to whole answer, worst", worst * 1000, "ms")
        report(f"{label}: 429s", platform.server.rate_limited)
        report(f"{label}: memory afterwards", memory_mb(daemon), "MB")


async def main():
    await crowd("Plain bridge", bot=PlainBridge)
    await crowd("Slack")
    await crowd("Discord", "discord")
    await crowd("Slack, 200 threads", threads=200, channels=20)


if __name__ == "__main__":
    asyncio.run(main())
