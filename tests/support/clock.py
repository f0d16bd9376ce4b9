"""A wall clock that a test sets, for a daemon in another process."""

import time
from datetime import datetime
from pathlib import Path


class Clock:
    """Make it before the daemon starts. It runs on from each time that it is set to."""

    def __init__(self, daemon, moment):
        self._file = daemon.folder / "clock"
        daemon.env["CLOCK_FILE"] = str(self._file)
        daemon.now = self.now
        self.set(moment)

    def now(self):
        return time.time() + float(self._file.read_text())

    def set(self, moment):
        """`moment` is in ISO form, with its offset from UTC."""
        fresh = self._file.with_suffix(".new")
        fresh.write_text(str(datetime.fromisoformat(moment).timestamp() - time.time()))
        fresh.replace(self._file)


def follow_clock(path):
    """In the daemon."""
    from bot.framework import scheduler

    real, file = time.time, Path(path)
    time.time = lambda: real() + float(file.read_text())
    scheduler.TICK_SECONDS = 0.1
