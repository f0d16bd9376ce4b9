"""Running launches, each under its isolation, and ending them with all their descendants."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

import psutil

from core.config import Config
from core.errors import Refusal
from core.processes.choosing import make_isolations
from core.processes.descendants import Census, Lineage, take_census
from core.processes.launch import Launch, Workspace, mark_variable

_POLITE_SECONDS = 1.0


class Process:
    def __init__(self, owner: "Supervisor", launch: Launch, mark: str) -> None:
        self.launch = launch
        self.mark = mark
        self.started_at = time.time()
        self.was_cut_short = False
        self._owner = owner
        self._lineage = Lineage(owner.variable, mark, owner.census)
        self._ending: asyncio.Task[None] | None = None

    async def spawn(self, wrapped: Launch, merge_output: bool) -> None:
        loop = asyncio.get_running_loop()
        exited = self._exited = asyncio.Event()

        class Protocol(asyncio.subprocess.SubprocessStreamProtocol):
            # asyncio's own `wait` also waits for the pipes, which a grandchild may hold open.
            def process_exited(self) -> None:
                super().process_exited()
                exited.set()

        self._transport, streams = await loop.subprocess_exec(
            lambda: Protocol(2**16, loop),
            *wrapped.command,
            stderr=asyncio.subprocess.STDOUT if merge_output else asyncio.subprocess.PIPE,
            cwd=wrapped.workspace.cwd,
            env=dict(wrapped.env),
            start_new_session=True,
        )
        assert streams.stdin and streams.stdout
        self.pid = self._transport.get_pid()
        self.stdin, self.stdout, self.stderr = streams.stdin, streams.stdout, streams.stderr

    async def wait(self) -> int:
        """Its exit code, or minus the signal that ended it."""
        await self._exited.wait()
        code = self._transport.get_returncode() or 0
        # Bubblewrap and the engines report a signal as a shell does.
        return (
            128 - code if self.launch.workspace.isolation != "host" and 128 < code < 160 else code
        )

    def family(self, census: Census) -> set[psutil.Process]:
        """Itself and its descendants, which include a container's processes. This blocks."""
        return self._lineage.find(census, self._leaders())

    def _leaders(self) -> list[int]:
        """Its id names its session even after it has gone, unless a stranger now has that id."""
        return [] if self._exited.is_set() and psutil.pid_exists(self.pid) else [self.pid]

    async def end(self) -> None:
        """Close its input, which is how agents like to be stopped; then kill whatever is left."""
        self._ending = self._ending or asyncio.create_task(self._end())
        await asyncio.shield(self._ending)

    async def _end(self) -> None:
        owner, family = self._owner, set()
        self.was_cut_short = not self._exited.is_set()
        if not self._exited.is_set() and not self.stdin.is_closing():
            # A child that cleared its environment is only known while its parent lives.
            family = await asyncio.to_thread(lambda: self.family(take_census()))
            self.stdin.close()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.wait(), _POLITE_SECONDS)
        owner.census = await asyncio.to_thread(self._lineage.kill, family, self._leaders())
        await self.wait()
        await owner.isolations[self.launch.workspace.isolation].end(self.mark)
        self._transport.close()
        owner.running.discard(self)


async def _spawn_or_end(process: Process, wrapped: Launch, merge_output: bool) -> None:
    """Cancelled, asyncio would kill the child alone, and could wait for ever on its pipes."""
    spawning = asyncio.create_task(process.spawn(wrapped, merge_output))
    try:
        await asyncio.shield(spawning)
    except asyncio.CancelledError:
        with contextlib.suppress(OSError):
            await spawning
            process.stdin.close()
            await process.end()
        raise


class Supervisor:
    def __init__(
        self,
        config: Config,
        before_isolating: Sequence[Callable[[Workspace], Awaitable[None]]] = (),
    ) -> None:
        self.variable = mark_variable(config)
        self.running: set[Process] = set()
        self.isolations = make_isolations(config)
        self.census: Census = frozenset()
        """The machine's processes at the last look. None can descend from a later launch."""
        self.before_isolating = before_isolating
        self._elders: Census = frozenset()

    async def start(self, launch: Launch, *, merge_output: bool = False) -> Process:
        process, workspace = Process(self, launch, secrets.token_hex(6)), launch.workspace
        port = {"PORT": str(workspace.port)} if workspace.port else {}
        marked = replace(launch, env={**port, **launch.env, self.variable: process.mark})
        try:
            for prepare in self.before_isolating if workspace.isolation != "host" else ():
                await prepare(workspace)
            wrapped = await self.isolations[workspace.isolation].wrap(marked, process.mark)
            await _spawn_or_end(process, wrapped, merge_output)
        except OSError as error:
            raise Refusal(
                f"{launch.label} could not be started: {error.strerror}: `{error.filename}`.",
                fix="An admin should check that it is installed and on the daemon's PATH.",
            ) from error
        self.running.add(process)
        return process

    async def end_all(self) -> None:
        """End every process, including those that an earlier daemon on this data folder left."""
        await asyncio.gather(*(process.end() for process in list(self.running)))
        everyone = Lineage(self.variable, None, self._elders)
        self.census = self._elders = await asyncio.to_thread(everyone.kill)
        for isolation in self.isolations.values():
            await isolation.end(None)
