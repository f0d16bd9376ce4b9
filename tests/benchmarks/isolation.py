"""What isolation adds to an agent's start and to the bot's use of git; the cost of ending one.

`BENCH_REPO` names a repository with a long history, of which a clone is measured too.
"""

import asyncio
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from core.worktrees.git import Checkout
from core.worktrees.git_sync import GitSync
from core.worktrees.history import History
from tests.benchmarks.harness import report, report_median, seconds_for, source_tree
from tests.support.containers import IMAGE, container_config
from tests.support.daemon import SCRIPTED_AGENT
from tests.support.isolated import Site
from tests.support.repos import commit_files, git

RUNS = 15
BYSTANDERS = 2000
GREETING = b'{"id": 1, "method": "initialize", "params": {}}\n'


async def start_and_end(site):
    """Seconds until the agent has answered, and seconds to end it."""
    began = time.monotonic()
    process = await site.start(*SCRIPTED_AGENT, state=(".scripted",))
    process.stdin.write(GREETING)
    assert b"protocolVersion" in await process.stdout.readline()
    return time.monotonic() - began, await seconds_for(process.end())


def new_worktree(site, name):
    folder = site.work.with_name(name)
    git(site.repo, "worktree", "add", "--quiet", "-b", f"agent/{name}", folder)
    git_dir = site.repo / ".git/worktrees" / name
    site.move(conversation_id=name, folder=folder, cwd=folder, git_dir=git_dir)


async def measure(site, level):
    def handover():
        return GitSync(site.supervisor, site.config, site.workspace)

    site.supervisor.before_isolating = [lambda _: handover().begin()]
    site.move(isolation=level, image=IMAGE)
    first, again, ends, idle, taking = [], [], [], [], []
    for run in range(RUNS):
        new_worktree(site, f"{level}{run}")
        first.append((await start_and_end(site))[0])
        for times, seconds in zip((again, ends), await start_and_end(site), strict=True):
            times.append(seconds)
        idle.append(await seconds_for(handover().settle()))
        await site.shell("touch new; git add new; git commit -qm New")
        taking.append(await seconds_for(handover().settle()))
    report_median(f"{level}: start, first in a worktree of 600 files", first)
    report_median(f"{level}: start, again", again)
    report_median(f"{level}: end", ends)
    if level != "host":
        report_median(f"{level}: look for commits, with none", idle)
        report_median(f"{level}: take a commit", taking)


async def shared_history(source, folder):
    git(folder.parent, "clone", "--quiet", "--no-local", source, folder)
    history = History(Checkout(folder, folder / ".git"))
    report("The shared history: first copy", await seconds_for(history.update()), "s")
    size = sum(pack.stat().st_size for pack in history.objects.glob("pack/*"))
    report("  its size", size / 2**20, "MB")
    updates = []
    for run in range(RUNS):
        commit_files(folder, {"new.txt": str(run)})
        updates.append(await seconds_for(history.update()))
    report_median("  after a new commit", updates)


async def main():
    if source := os.environ.get("BENCH_REPO"):
        with tempfile.TemporaryDirectory() as folder:
            await shared_history(source, Path(folder, "clone"))
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        site = Site(Path(folder), patch)
        commit_files(site.repo, source_tree(600))
        levels = ["host", "sandbox"]
        if shutil.which("podman"):
            site.configure(container=container_config())
            levels.append("container")
        await site.supervisor.end_all()
        for level in levels:
            await measure(site, level)
        site.move(isolation="host")
        with ExitStack() as stack:
            for _ in range(BYSTANDERS):
                stack.callback(stack.enter_context(subprocess.Popen(["sleep", "600"])).kill)
            ends = [(await start_and_end(site))[1] for _ in range(RUNS)]
        report_median(f"host: end, among {BYSTANDERS} other processes", ends)


if __name__ == "__main__":
    asyncio.run(main())
