"""An agent that floods, at the default limits: what it costs the daemon and another thread."""

import asyncio
import resource
import sys
import time
from pathlib import Path

import psutil

from tests.benchmarks.harness import memory_mb, report, report_median, rig, shown_at
from tests.support.daemon import FLOODING_AGENT

KINDS = "text words calls results images icons requests line noise invalid stderr"
SECONDS = 12
CAP = 2**30


def stored_mb(daemon):
    files = [*daemon.data_dir.glob("threadhand.db*"), daemon.log_file]
    return sum(Path(file).stat().st_size for file in files) / 1e6


async def measure(kind):
    async with rig("slack") as (platform, daemon):
        await daemon.start(agents={"scripted": {"command": FLOODING_AGENT}}, limits={"spares": 0})
        process, mina = psutil.Process(daemon.process.pid), platform.person("mina")
        process.rlimit(resource.RLIMIT_DATA, (CAP, CAP))
        quiet = await mina.mention("Hello")
        await quiet.wait_for("Done")
        before, cpu, began = memory_mb(daemon), sum(process.cpu_times()[:2]), time.monotonic()
        await mina.mention(f"[[flood {kind}]]")
        most, waits = before, []
        while time.monotonic() < began + SECONDS:
            for _ in range(30):
                await asyncio.sleep(0.05)
                most = max(most, memory_mb(daemon))
            sent, text = time.monotonic(), f"Answer {len(waits)}."
            await mina.reply(quiet, f"[[say {text}]]")
            waits.append(await shown_at(platform, quiet, text, sent) - sent)
        share = (sum(process.cpu_times()[:2]) - cpu) / (time.monotonic() - began)
        ended = daemon.query("SELECT detail FROM turns WHERE outcome = 'failed' OR detail != ''")
        print(f"{kind}: {ended[0][0] if ended else 'still running'}")
        report_median("  Reply to text in another thread", waits)
        report("  The slowest", max(waits) * 1000, "ms")
        report("  Share of a core", share * 100, "%")
        report("  Most memory above the start", most - before, "MB")
        report("  Memory above the start at the end", memory_mb(daemon) - before, "MB")
        report("  Store and log", stored_mb(daemon), "MB")


if __name__ == "__main__":
    for each in sys.argv[1:] or KINDS.split():
        asyncio.run(measure(each))
