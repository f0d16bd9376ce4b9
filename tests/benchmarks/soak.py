"""Half an hour of steady work, to show whether the daemon grows. An argument sets the minutes."""

import asyncio
import itertools
import sys
import time

import psutil

from tests.benchmarks.harness import memory_mb, rig


async def converse(platform, daemon, number):
    mina = platform.person("mina")
    task = f"Task {number}\n[[slow 20 0.05]] [[tools 30]] [[write notes.txt {number}]]"
    thread = await mina.mention(task, f"room{number % 4}")
    await thread.wait_for("Done")
    await mina.reply(thread, "[[run echo checked]] [[lines 200]]")
    await mina.click(await thread.wait_for(button="Allow once"), "Allow once")
    await thread.wait_for("Done", count=2)
    await mina.reply(thread, "!diff" if number % 2 else "!board")


async def main(minutes=30):
    async with rig("slack", 200) as (platform, daemon):
        for number in range(4):
            platform.channel(f"room{number}")
        await daemon.start(limits={"live_agents": 8})
        process, began, printed = psutil.Process(daemon.process.pid), time.monotonic(), 0
        print("Minute  Conversations  Memory (MB)  Descriptors  Threads")
        for number in itertools.count(1):
            await asyncio.gather(converse(platform, daemon, number), asyncio.sleep(6))
            platform.server.calls.clear()
            if (minute := (time.monotonic() - began) / 60) >= printed + minutes / 10:
                printed += minutes / 10
                sizes = (
                    f"{memory_mb(daemon):12.1f} {process.num_fds():12} {process.num_threads():8}"
                )
                print(f"{minute:6.0f} {number:14} {sizes}", flush=True)
            if minute >= minutes:
                return


# Not among those that `make bench` runs unasked, for its length.
asyncio.run(main(*map(float, sys.argv[1:])))
