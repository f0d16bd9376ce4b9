"""Very long replies and very many tool calls, and what they do to a thread beside them."""

import asyncio
import time

from tests.benchmarks.harness import memory_mb, report, rig, shown_at

TURNS = {
    "a reply of 100 KB": "[[lines 2200]]",
    "a reply of 1 MB": "[[lines 22000]]",
    "a reply of 10 MB": "[[lines 220000]]",
    "200 tool calls": "[[tools 200]]",
    "2,000 tool calls": "[[tools 2000]]",
    "20,000 tool calls": "[[tools 20000]]",
}


async def long_turns(name):
    async with rig(name) as (platform, daemon):
        for number in range(len(TURNS)):
            platform.channel(f"room{number}")
        await daemon.start()
        mina = platform.person("mina")
        beside = await mina.mention("Wait here\n[[say waiting]]")
        await beside.wait_for("Done")
        for number, (label, directive) in enumerate(TURNS.items()):
            await asyncio.sleep(6)
            began = time.monotonic()
            thread = await mina.mention(f"Go on at length\n{directive}", f"room{number}")
            await asyncio.sleep(0.1)
            since = time.monotonic()
            await mina.reply(beside, f"[[say beta{number}]]")
            other = await shown_at(platform, beside, f"beta{number}", since) - since
            sql = "SELECT count(*) FROM showings WHERE drawn < version AND platform = ?"
            while not await thread.find("Done") or daemon.query(sql, name)[0][0]:
                await asyncio.sleep(0.1)
            report(f"{name}, {label}: until all is drawn", time.monotonic() - began, "s")
            report(f"{name}, {label}: messages", len(await thread.messages()))
            report(f"{name}, {label}: another thread's reply to text", other * 1000, "ms")
        report(f"{name}: memory afterwards", memory_mb(daemon), "MB")


async def main():
    for name in ("slack", "discord"):
        await long_turns(name)


if __name__ == "__main__":
    asyncio.run(main())
