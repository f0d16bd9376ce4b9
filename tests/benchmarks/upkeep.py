"""What an hourly schedule leaves on disk in a year, and what erasing deleted text costs."""

import asyncio
import subprocess
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from core.board.indexing import add_passage
from core.store.erasing import erase_deleted_text
from core.store.store import connect
from tests.benchmarks.harness import report, source_tree
from tests.benchmarks.indexing import fill
from tests.support.chat import eventually
from tests.support.clock import Clock
from tests.support.daemon import Daemon
from tests.support.repos import commit_files, git
from tests.support.slack.driver import Driver

RUNS, IN_A_YEAR, IN_30_DAYS = 50, 8760, 720
TASK = "Look [[unasked mkdir ~/.cache; head -c 1M /dev/zero > ~/.cache/x]] [[lines 40]]"


def used_kb(daemon):
    """Of the store only the pages in use count, since later rows take the free ones."""
    folders = (daemon.data_dir / "homes", daemon.folder / "worktrees", daemon.repo)
    sizes = subprocess.run(["du", "-sk", *folders], capture_output=True, text=True).stdout
    pages = daemon.query("PRAGMA page_count")[0][0] - daemon.query("PRAGMA freelist_count")[0][0]
    return pages * 4 + sum(int(line.split()[0]) for line in sizes.splitlines())


async def pass_time(daemon, days, until_none):
    await daemon.stop()
    for table, column in (("conversations", "updated_at"), ("recoveries", "released_at")):
        daemon.query(f"UPDATE {table} SET {column} = {column} - ?", days * 86_400)
    daemon.query("UPDATE protocol_lines SET at = at - ?", days * 86_400)
    daemon.query("DELETE FROM clock_spans")
    await daemon.start()
    await eventually(lambda: not daemon.query(until_none), seconds=600)
    await asyncio.sleep(2)


async def measure_year(platform, daemon):
    commit_files(daemon.repo, source_tree(200))
    began = datetime.now(UTC).replace(minute=30)
    clock = Clock(daemon, began.isoformat())
    await daemon.start(limits={"spares": 0})
    await (await platform.person("mina").mention(f"!schedule @hourly {TASK}")).wait_for("Next run")
    empty, ended = used_kb(daemon), "SELECT 1 FROM turns WHERE state = 'ended'"
    for run in range(1, RUNS + 1):
        clock.set((began + timedelta(hours=run)).isoformat())
        await eventually(lambda run=run: len(daemon.query(ended)) == run)
    report("A run, when it ends", (used_kb(daemon) - empty) / RUNS, "kB")
    busy = "SELECT 1 FROM conversations WHERE worktree = 'ready' UNION SELECT 1 FROM homes_to_clear"
    await pass_time(daemon, 1 / 24, busy)
    released = (used_kb(daemon) - empty) / RUNS
    report("  an hour later", released, "kB")
    report("  branches left", len(git(daemon.repo, "branch", "--list", "agent/*").split()))
    await pass_time(daemon, 31, "SELECT 1 FROM recoveries WHERE ref NOT NULL")
    expired = (used_kb(daemon) - empty) / RUNS
    report("  30 days later, with no `git gc`", expired, "kB")
    return released, expired


def measure_erasure():
    with tempfile.TemporaryDirectory() as folder, closing(connect(Path(folder, "db"))) as db:
        with db:
            db.execute("BEGIN")
            fill(db)
            for entry in db.all("SELECT conversation_id, text FROM entries"):
                add_passage(db, *entry)
        began = time.monotonic()
        erase_deleted_text(db)
        size = Path(folder, "db").stat().st_size / 1e6
        report(f"Rewriting a store of {size:.0f} MB after a Delete", time.monotonic() - began, "s")


async def main():
    platform = Driver()
    await platform.start()
    with tempfile.TemporaryDirectory() as folder:
        daemon = Daemon(Path(folder), platform)
        try:
            released, expired = await measure_year(platform, daemon)
        finally:
            await daemon.stop()
            await platform.close()
    year = released * IN_30_DAYS + expired * (IN_A_YEAR - IN_30_DAYS)
    report("A year of hourly runs, worked out", year / 1000, "MB")
    measure_erasure()


if __name__ == "__main__":
    asyncio.run(main())
