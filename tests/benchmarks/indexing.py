"""How much a backlog of transcripts to index slows a conversation that is going on."""

import asyncio
import random
import time

from tests.benchmarks.harness import report, report_median, rig, shown_at
from tests.support.seeding import DAY, seed, seed_daemon

BACKLOG, ROUNDS = 6000, 7
WAITING = "SELECT count(*) FROM replies WHERE NOT searchable AND NOT open"


def fill(db):
    rng, words = random.Random(1), [f"w{n}x" for n in range(20_000)]
    for number in range(BACKLOG):
        said = [" ".join(rng.choices(words, k=150)) for _ in range(10)]
        seed(
            db, f"Task {number}", age=DAY, said=said, known_audience="web:console:", searchable=True
        )


async def measure(label, backlog):
    async with rig() as (platform, daemon):
        if backlog:
            seed_daemon(daemon, fill)
        await daemon.start(limits={"spares": 0})
        mina, times = platform.person("mina"), []
        thread = await mina.mention("Say a word\n[[say Ready.]]")
        await thread.wait_for("Done")
        for number in range(ROUNDS):
            await asyncio.sleep(1.5)
            since, word = time.monotonic(), f"word{number}"
            await mina.reply(thread, f"[[say {word}]]")
            times.append(await shown_at(platform, thread, word, since) - since)
        report_median(f"{label}: reply to text", times)
        report("  the slowest", max(times) * 1000, "ms")
        report("  replies still to index at the end", daemon.query(WAITING)[0][0])


async def main():
    await measure("With nothing to index", backlog=False)
    await measure("While indexing", backlog=True)


if __name__ == "__main__":
    asyncio.run(main())
