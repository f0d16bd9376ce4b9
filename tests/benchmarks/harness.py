"""What every benchmark needs: a real daemon at real rates, and a way to print figures."""

import asyncio
import importlib
import statistics
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

import psutil

from tests.support.daemon import Daemon
from tests.support.repos import commit_files


@asynccontextmanager
async def rig(name="slack", files=0, daemon_class=Daemon):
    """A platform's stand-in and a daemon that is not started yet. `files` fills its repository."""
    driver = importlib.import_module(f"tests.support.{name}.driver").Driver
    platform = driver() if name == "web" else driver(speed=1)
    await platform.start()
    with tempfile.TemporaryDirectory() as folder:
        daemon = daemon_class(Path(folder), platform, speed=1)
        # As the plain bridge does. A benchmark of the sandbox asks for it.
        daemon.config |= {"isolation": "host", "limits": {"live_agents": 32}}
        if files:
            await asyncio.to_thread(commit_files, daemon.repo, source_tree(files))
        try:
            yield platform, daemon
        finally:
            await daemon.stop()
            await platform.close()
        assert "Traceback" not in daemon.log, daemon.log


def source_tree(files):
    """Fifty files a folder, of about 2 KB each."""
    return {f"src/part{n // 50}/file{n}.py": f"value_{n} = {n}\n" * 120 for n in range(files)}


async def seconds_for(awaitable):
    began = time.monotonic()
    await awaitable
    return time.monotonic() - began


async def shown_at(platform, thread, text, since, patience=30):
    """When the stand-in first held this text after `since`; for the console, when a page did."""
    if platform.name == "web":
        while not await thread.find(text):
            await asyncio.sleep(0.001)
        return time.monotonic()
    calls, looked = platform.server.calls, 0
    while time.monotonic() < since + patience:
        for call in calls[looked:]:
            if call.at > since and text in _accepted(call):
                return call.at
        looked = len(calls)
        await asyncio.sleep(0.05)
    raise AssertionError(f"Never saw {text!r}")


def _accepted(call):
    if hasattr(call, "body"):
        return str(call.body) if call.status < 300 else ""
    return "" if call.error else str(call.args)


def memory_mb(daemon):
    """Resident memory of the daemon alone."""
    return psutil.Process(daemon.process.pid).memory_info().rss / 1e6


def report(label, value, unit=""):
    print(f"{label:<62} {value:>10,.{0 if isinstance(value, int) else 1}f} {unit}", flush=True)


def report_median(label, seconds):
    report(f"{label}, median of {len(seconds)}", statistics.median(seconds) * 1000, "ms")
