"""Running a shell command where a conversation's agent runs."""

import codecs
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from core.config import Config
from core.processes.launch import Launch, Workspace, environment
from core.processes.supervisor import Supervisor
from core.tasks import Tasks

KEPT_CHARS = 200_000


@dataclass(frozen=True)
class ShellResult:
    code: int
    output: str
    """Its end, at most `KEPT_CHARS` of it."""
    dropped: int
    """Characters before that."""
    was_cut_short: bool = False
    """By the supervisor, as when a person stops the process."""


async def run_shell(
    supervisor: Supervisor,
    config: Config,
    workspace: Workspace,
    command: str,
    on_output: Callable[[str], Awaitable[object]] | None = None,
    extra_env: Mapping[str, str] | None = None,
) -> ShellResult:
    """Cancelling this ends the command. So does its own exit, for what it left running."""
    env = {**environment(config), **(extra_env or {})}
    launch = Launch(command, ("sh", "-c", command), env, workspace)
    process = await supervisor.start(launch, merge_output=True)
    process.stdin.close()
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    output, total, tasks = "", 0, Tasks()

    async def end_leftovers() -> None:
        await process.wait()
        await process.end()

    tasks.spawn(end_leftovers())
    try:
        while chunk := await process.stdout.read(2**16):
            text = decoder.decode(chunk)
            output, total = (output + text)[-KEPT_CHARS:], total + len(text)
            if on_output:
                await on_output(text)
        code = await process.wait()
        return ShellResult(code, output, total - len(output), process.was_cut_short)
    finally:
        await tasks.close()
        await process.end()
