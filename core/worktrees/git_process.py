"""Git's processes: each has a time limit, and waits on a thread that only its kind of work uses."""

import asyncio
import io
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import BinaryIO

LONGEST_SECONDS = 1800
"""For a call with no limit of its own. A checkout can wait for a remote too, through Git LFS."""
_GRACE_SECONDS = 2
_REMOTE = frozenset({"fetch", "push", "lfs", "ls-remote"})
_SLOW = frozenset(
    {"checkout", "checkout-index", "merge", "read-tree", "reset", "stash", "switch"}
    | {"commit-tree", "pack-objects", "repack", "unpack-objects"}
)
"""They write many files, or wait for a filter or a signing program."""
_THREADS = {"remote": 32, "slow": 8, "quick": 8}
_remote_marks: dict[str, str] = {}


def mark_remote_calls(variable: str) -> None:
    """Give remote calls the supervisor's variable, so it ends those that a killed daemon left."""
    _remote_marks[variable] = "git"


@cache
def _threads(kind: str, name: str = "") -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_THREADS[kind], f"git-{kind}")


@dataclass(frozen=True)
class Outcome:
    status: int | None
    """None if it ran out of time."""
    output: bytes = b""
    errors: bytes = b""


@dataclass
class GitProcess:
    command: Sequence[str]
    env: Mapping[str, str]
    stdin: BinaryIO | None = None
    stdout: BinaryIO | None = None
    most: int = -1
    """It is ended once it has given this many bytes."""
    _process: subprocess.Popen[bytes] | None = None
    _is_unwanted: bool = False

    async def run(self, subcommand: str, folder: Path, seconds: float) -> Outcome:
        """`seconds` includes the wait for a thread. Only a remote call ends when cancelled."""
        loop, deadline = asyncio.get_running_loop(), time.monotonic() + seconds
        if subcommand not in _REMOTE:
            threads = _threads("slow" if subcommand in _SLOW else "quick")
            return await loop.run_in_executor(threads, self._run, deadline)
        self.env = {**self.env, **_remote_marks}
        try:
            threads = _threads("remote", f"{subcommand} {folder}")
            return await loop.run_in_executor(threads, self._run, deadline)
        except asyncio.CancelledError:
            self._is_unwanted = True
            self._signal(signal.SIGTERM)
            raise

    def _run(self, deadline: float) -> Outcome:
        from git import Git

        if time.monotonic() >= deadline:
            return Outcome(None)
        # In a session of its own, git can be ended with its helpers, and ssh finds no terminal.
        handle = Git().execute(
            self.command, istream=self.stdin, env=self.env, as_process=True, start_new_session=True
        )
        assert handle.proc
        with handle.proc as self._process:
            if self._is_unwanted:
                self._signal(signal.SIGTERM)
            try:
                return self._collect(self._process, deadline)
            except TimeoutError:
                self._end(self._process)
                return Outcome(None)

    def _collect(self, process: subprocess.Popen[bytes], deadline: float) -> Outcome:
        assert process.stdout and process.stderr
        output, errors = io.BytesIO(), io.BytesIO()
        with selectors.PollSelector() as pipes:
            pipes.register(process.stdout, selectors.EVENT_READ, self.stdout or output)
            pipes.register(process.stderr, selectors.EVENT_READ, errors)
            while pipes.get_map():
                if (left := deadline - time.monotonic()) <= 0:
                    raise TimeoutError
                ready = pipes.select(min(left, _GRACE_SECONDS))
                if not ready and process.poll() is not None:
                    break  # What git left running, such as a shared ssh connection, has the pipes.
                for pipe, _ in ready:
                    if chunk := os.read(pipe.fd, 2**16):
                        pipe.data.write(chunk)
                    else:
                        pipes.unregister(pipe.fd)
                if 0 <= self.most <= output.tell():
                    self._end(process)
                    return Outcome(0, output.getvalue()[: self.most])
        return Outcome(process.wait(), output.getvalue(), errors.getvalue())

    def _end(self, process: subprocess.Popen[bytes]) -> None:
        """End git, first with SIGTERM so that it removes its lock files."""
        self._signal(signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_SECONDS)
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)

    def _signal(self, number: signal.Signals) -> None:
        if self._process and self._process.returncode is None:
            with suppress(OSError):
                os.killpg(self._process.pid, number)
