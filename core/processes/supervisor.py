"""Running launches.

Each process carries a mark in its environment, which its descendants inherit. That finds them
after they change session or lose their parent, and after the daemon itself was killed, and it never
matches an unrelated process that reused an id.
"""

import asyncio
import contextlib
import hashlib
import secrets
import time
from dataclasses import replace

import psutil

from core.config import Config
from core.errors import Refusal
from core.processes.launch import Host, Isolation, Launch

_POLITE_SECONDS = 1.0


class Process:
    def __init__(self, owner: "Supervisor", launch: Launch, mark: str) -> None:
        self.launch = launch
        self.mark = mark
        self.started_at = time.time()
        self._owner = owner
        self._ending: asyncio.Task[None] | None = None

    async def spawn(self, wrapped: Launch, line_limit: int, merge_output: bool) -> None:
        loop = asyncio.get_running_loop()
        exited = self._exited = asyncio.Event()

        class Protocol(asyncio.subprocess.SubprocessStreamProtocol):
            # asyncio's own `wait` also waits for the pipes, which a grandchild may hold open.
            def process_exited(self) -> None:
                super().process_exited()
                exited.set()

        self._transport, streams = await loop.subprocess_exec(
            lambda: Protocol(line_limit, loop),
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
        await self._exited.wait()
        return self._transport.get_returncode() or 0

    async def end(self) -> None:
        """Close its input, which is how agents like to be stopped; then kill whatever is left."""
        self._ending = self._ending or asyncio.create_task(self._end())
        await asyncio.shield(self._ending)

    async def _end(self) -> None:
        family = [] if self._exited.is_set() else await asyncio.to_thread(_family_of, self.pid)
        self.stdin.close()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.wait(), _POLITE_SECONDS)
        await asyncio.to_thread(_kill_marked, self._owner.variable, self.mark, family)
        await self.wait()
        self._transport.close()
        self._owner.running.discard(self)


class Supervisor:
    def __init__(self, config: Config) -> None:
        folder = hashlib.blake2s(bytes(config.data_dir), digest_size=6).hexdigest()
        self.variable = f"THREADHAND_MARK_{folder}"
        self.running: set[Process] = set()
        self._isolations: dict[str, Isolation] = {"host": Host()}
        if config.default_isolation not in self._isolations:
            raise Refusal(
                "Agents can only run directly on this machine, where anyone who can message the"
                " bot can have code run with your user's rights.",
                fix='To accept that, put `isolation = "host"` at the top of the config.',
            )

    async def start(
        self, launch: Launch, *, line_limit: int = 2**16, merge_output: bool = False
    ) -> Process:
        process = Process(self, launch, secrets.token_hex(6))
        port = {"PORT": str(launch.workspace.port)} if launch.workspace.port else {}
        marked = replace(launch, env={**port, **launch.env, self.variable: process.mark})
        wrapped = await self._isolations[launch.workspace.isolation].wrap(marked)
        try:
            await process.spawn(wrapped, line_limit, merge_output)
        except OSError as error:
            raise Refusal(
                f"{launch.label} could not be started: {error.strerror}: `{error.filename}`.",
                fix="An admin should check that it is installed and on the daemon's PATH.",
            ) from error
        self.running.add(process)
        return process

    async def end_all(self) -> None:
        """Also ends what an earlier daemon on this data folder left behind."""
        await asyncio.gather(*(process.end() for process in list(self.running)))
        await asyncio.to_thread(_kill_marked, self.variable, None, [])


def _family_of(pid: int) -> list[psutil.Process]:
    try:
        parent = psutil.Process(pid)
        return [parent, *parent.children(recursive=True)]
    except psutil.Error:
        return []


def _kill_marked(variable: str, mark: str | None, family: list[psutil.Process]) -> None:
    """Goes round again until nothing new turns up, since a victim may fork meanwhile."""
    killed: set[psutil.Process] = {psutil.Process()}
    while True:
        victims = set(family)
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error):
                found = psutil.Process(pid).environ().get(variable)
                if found and mark in (None, found):
                    victims.update(_family_of(pid))
        if victims <= killed:
            return
        for victim in victims - killed:
            with contextlib.suppress(psutil.Error):
                victim.kill()
        killed |= victims
