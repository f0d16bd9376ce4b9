"""A checkpoint beside `git status`, and the review page of a 5,000-line diff."""

import asyncio
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from core.worktrees.create import add_worktree
from core.worktrees.git import Checkout
from core.worktrees.watching import stop_watching, take_checkpoint, watch_folder
from tests.benchmarks.harness import report, report_median, rig, seconds_for, source_tree
from tests.support.daemon import ROOT
from tests.support.repos import make_repo
from tests.support.web.browser import signed_in_page

RUNS = 11


def git_status(folder):
    began = time.monotonic()
    subprocess.run(["git", "-C", folder, "status"], capture_output=True, check=True)
    return time.monotonic() - began


async def checkpoints(root, files):
    repo = Checkout(make_repo(root / "shop", source_tree(files)))
    checkout = await add_worktree(repo, root / "work", "HEAD")
    folder = checkout.folder
    in_advance = await seconds_for(watch_folder(checkout))
    # Git reads every file that was written in the same second as its index.
    await asyncio.sleep(1.1)
    git_status(folder)
    times = defaultdict(list)
    for run in range(RUNS):
        times["git status"].append(git_status(folder))
        await watch_folder(checkout)
        times["nothing changed"].append(await seconds_for(take_checkpoint(checkout)))
        await stop_watching(folder)
        times["nothing changed, no inotify"].append(await seconds_for(take_checkpoint(checkout)))
        (folder / "src/part0/file1.py").write_text(f"edit = {run}\n")
        times["after an edit"].append(await seconds_for(take_checkpoint(checkout)))
    status = times.pop("git status")
    report_median(f"{files:,} files: git status", status)
    report(f"{files:,} files: a new worktree's checkpoint, in advance", in_advance * 1000, "ms")
    for case, seconds in times.items():
        report_median(f"{files:,} files: checkpoint, {case}", seconds)
        report("  against git status", statistics.median(seconds) / statistics.median(status), "x")


async def review_page():
    sources = sorted((ROOT / "core").rglob("*.py"))
    lines = [line for path in sources for line in path.read_text().splitlines(True)][:5000]
    async with rig("web", files=600) as (platform, daemon):
        await daemon.start()
        thread = await platform.person("mina").mention("[[say Ready.]]")
        await thread.wait_for("No files changed")
        folder, conversation_id = await daemon.worktree_of(thread), await daemon.id_of(thread)
        async with signed_in_page(daemon.sign_in_link) as page:

            async def open_page():
                await page.goto(f"{daemon.console_url}/c/{conversation_id}/review")
                await page.wait_for_selector(".l.added", state="attached")
                await page.wait_for_load_state()
                await page.evaluate("() => new Promise(requestAnimationFrame)")

            for size in (100, 5000):
                for at in range(0, len(lines), size):
                    (folder / f"new{at}.py").write_text("".join(lines[at : at + size]))
                label = f"Review page, 5,000 lines in files of {size:,}"
                report(f"{label}, first time", await seconds_for(open_page()) * 1000, "ms")
                report_median(label, [await seconds_for(open_page()) for _ in range(5)])
                assert await page.locator(".l.added").count() == len(lines)
                for path in folder.glob("new*.py"):
                    path.unlink()


async def main():
    for files in (600, 20_000):
        with tempfile.TemporaryDirectory() as root:
            await checkpoints(Path(root), files)
    await review_page()


if __name__ == "__main__":
    asyncio.run(main())
