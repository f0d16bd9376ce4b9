"""How soon a live agent hears a click, and what a thousand waiting conversations cost."""

import asyncio
import re
import time

from bot.control import ask_daemon
from tests.benchmarks.harness import memory_mb, report, report_median, rig
from tests.support.chat import eventually


async def click_to_agent(name, clicks=15):
    """The stand-in's own work on the click is counted too."""
    async with rig(name) as (platform, daemon):
        daemon.config["limits"]["spares"] = 0
        await daemon.start()
        mina, seconds = platform.person("mina"), []
        thread = await mina.mention("".join(f"[[timed step{n}x]]" for n in range(clicks)))
        for number in range(clicks):
            card = await thread.wait_for(f"step{number}x", "Allow once")
            await asyncio.sleep(0.3)
            since = time.monotonic()
            await mina.click(card, "Allow once")
            said = await thread.wait_for(f"step{number}x heard at")
            seconds.append(float(re.search(r"heard at (\d+\.\d+)", said.text)[1]) - since)
        report_median(f"{name}: click to agent", seconds)


async def waiting(conversations=1000, warm_up=20):
    """Each has had a worktree made and an agent started, which then asked and was released."""
    async with rig("web") as (platform, daemon):
        limits = {"waiting_seconds": 0.05, "spares": 0, "conversations_per_minute": 9999}
        await daemon.start(limits=limits)
        mina = platform.person("mina")

        def parked():
            return daemon.query("SELECT count(*) FROM turns WHERE outcome = 'waiting'")[0][0]

        async def add(count):
            """Over the control socket, since the console's driver keeps a page open for each."""
            task = {"text": "[[run touch done]]", "options": {}, "to": None, "channel": None}
            for _ in range(count // 10):
                goal = parked() + 10
                for _ in range(10):
                    await asyncio.to_thread(ask_daemon, daemon.data_dir, "task", **task)
                await eventually(lambda goal=goal: parked() >= goal)

        oldest = await mina.mention("[[run touch done]]")
        await oldest.wait_for("touch done", "Allow once")
        await add(warm_up)
        before = memory_mb(daemon)
        await add(conversations)
        await eventually(lambda: parked() > conversations + warm_up)
        label = f"{conversations:,} waiting conversations"
        report(f"{label}: agent processes", len(daemon.agent_processes()))
        report(f"{label}: memory added", memory_mb(daemon) - before, "MB")
        card, since = await oldest.wait_for("touch done", "Allow once"), time.monotonic()
        await mina.click(card, "Allow once")
        await oldest.wait_for("Ran it.")
        report(f"{label}: click to reloaded and run", (time.monotonic() - since) * 1000, "ms")


async def main():
    for name in ("slack", "discord", "web"):
        await click_to_agent(name)
    await waiting()


if __name__ == "__main__":
    asyncio.run(main())
