"""Finding what a launch has started.

Each launch carries a mark in its environment, which its descendants inherit. That finds them after
they change session or lose their parent, and after the daemon itself was killed, and it never
matches an unrelated process that reused an id. Those that cleared their environment are found
through their parent or their session.
"""

import contextlib
import os
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import psutil

Census = frozenset[tuple[int, float]]
"""Each process's id, with something that differs for a later process with that id."""


def take_census() -> Census:
    if sys.platform == "linux":  # One listing, with no file opened for each process.
        with os.scandir("/proc") as entries:
            return frozenset((int(e.name), e.inode()) for e in entries if e.name.isdigit())
    return frozenset((p.pid, p.info["create_time"]) for p in psutil.process_iter(["create_time"]))


@dataclass(frozen=True)
class Lineage:
    variable: str
    mark: str | None = None
    """None stands for every launch of this data folder."""
    elders: Census = frozenset()
    """Processes from before the launch, which need no look."""

    def find(self, census: Census, leaders: Collection[int] = ()) -> set[psutil.Process]:
        """`leaders` are ids that are known to be the launch's, or to name its session."""
        others: dict[int, psutil.Process] = {}
        kin: defaultdict[int, list[int]] = defaultdict(list)
        sessions: dict[int, int] = {}
        waiting = list(leaders)
        for pid, _ in census - self.elders:
            with contextlib.suppress(psutil.Error, OSError):
                process, session = psutil.Process(pid), os.getsid(pid)
                if pid == os.getpid() or session in (0, os.getsid(0)):
                    continue
                others[pid], sessions[pid] = process, session
                kin[process.ppid()].append(pid)
                kin[session].append(pid)
                if (mark := process.environ().get(self.variable)) and self.mark in (None, mark):
                    waiting.append(pid)
        found: set[int] = set()
        while waiting:
            if (pid := waiting.pop()) not in found:
                found.add(pid)
                # A launch begins a session, and no stranger can join one.
                waiting += [*kin[pid], sessions.get(pid, pid)]
        return {others[pid] for pid in found if pid in others}

    def kill(self, known: Iterable[psutil.Process] = (), leaders: Collection[int] = ()) -> Census:
        """Goes round until nothing new turns up, since a victim may fork. Returns the last look."""
        killed: set[psutil.Process] = set()
        victims = {process for process in known if process.is_running()}
        while True:
            census = take_census()
            victims |= self.find(census, [*leaders, *(p.pid for p in victims - killed)])
            if victims <= killed:
                return census
            for victim in victims - killed:
                with contextlib.suppress(psutil.Error):
                    victim.kill()
            killed |= victims
