"""Carrying out runs: their steps in order, their output into the store, and their end."""

import asyncio
import re
import signal
import time
from dataclasses import replace

from core.conversations.records import Conversation, get_conversation
from core.conversations.services import Services
from core.errors import Refusal, as_refusal
from core.processes.shell import KEPT_CHARS, ShellResult, run_shell
from core.runs.runs import (
    RUN_CHANGED,
    Run,
    RunState,
    RunStep,
    end_run,
    get_run,
    note_progress,
    runs_going,
    start_run,
)
from core.store import Db
from core.tasks import Tasks, wait_for_event
from core.workspaces.prepare import prepare_folder

_SAVE_SECONDS = 0.5
_FULL_SPEED_CHARS = 16_000_000
"""Past this, output is read slowly, so that a command like `yes` cannot keep the daemon busy."""
_ESCAPES = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*\x07?|\([A-Z]|.)|[\0-\x08\x0b\x0c\x0e-\x1f\x7f]"
)


def as_on_a_terminal(output: str) -> str:
    """Without colours, and with only the last state of each progress bar."""
    lines = _ESCAPES.sub("", output).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)


class Job:
    def __init__(self, services: Services, run: Run) -> None:
        self.woken = asyncio.Event()
        self._services = services
        self._run = run
        self._codes: list[int] = []
        self._output = ""
        self._cut = False
        self._read = 0

    async def run(self) -> None:
        store, run_id = self._services.store, self._run.id
        work = asyncio.create_task(self._work())
        work.add_done_callback(lambda _: self.woken.set())
        saved = (0, 0)
        try:
            while not work.done():
                await wait_for_event(self.woken, _SAVE_SECONDS)
                self.woken.clear()
                if not await store.run(_is_going, run_id):
                    break
                if saved != (saved := (len(self._codes), self._read)):
                    await store.run(note_progress, run_id, [*self._codes], self._text(live=True))
        finally:
            work.cancel()
            await asyncio.wait([work])
        ending: tuple[RunState, str] = ("stopped", "") if work.cancelled() else work.result()

        def finish(db: Db, output: str) -> None:
            note_progress(db, run_id, self._codes, output, final=True)
            end_run(db, run_id, *ending, time.time())

        await store.run(finish, self._text(live=False))

    async def _work(self) -> tuple[RunState, str]:
        is_checks = self._run.kind == "checks"
        limit = self._services.config.limits.check_seconds if is_checks else None
        try:
            conversation = await self._services.store.run(
                get_conversation, self._run.conversation_id
            )
            # After a failed `setup`, a command is the way to find out why.
            if (conversation.worktree, conversation.state) != ("ready", "failed"):
                conversation = await prepare_folder(self._services, conversation.id)
            for step in self._run.steps:
                before = self._output, self._cut
                async with asyncio.timeout(limit):
                    result = await self._take(conversation, step)
                if result.was_cut_short or result.code in (-signal.SIGKILL, -signal.SIGTERM):
                    return "stopped", "Its process was ended."
                self._codes.append(code := result.code)
                if is_checks and not code:
                    self._output, self._cut = before
                elif code and not is_checks:
                    break
        except TimeoutError:
            self._codes.append(124)
            return "failed", "It ran past `limits.check_seconds`, so it was ended."
        except Exception as error:
            refusal = as_refusal(error)
            self._output += refusal.output
            return "stopped", str(refusal)
        return "failed" if any(self._codes) else "passed", ""

    async def _take(self, conversation: Conversation, step: RunStep) -> ShellResult:
        services = self._services
        workspace = conversation.workspace(services.config)
        if step.folder is not None:
            folder = (workspace.folder / step.folder).resolve()
            if not (folder.is_relative_to(workspace.folder.resolve()) and folder.is_dir()):
                raise Refusal(f"`{step.folder}` is not a folder of this worktree.")
            workspace = replace(workspace, cwd=folder)
        if len(self._run.steps) > 1:
            gap = "\n" * (self._output[-1:] not in ("", "\n"))
            await self._hear(f"{gap}$ {step.command}\n")
        shell = (services.supervisor, services.config, workspace, step.command)
        return await run_shell(*shell, self._hear)

    async def _hear(self, text: str) -> None:
        self._read += len(text)
        self._cut |= len(self._output) + len(text) > KEPT_CHARS
        self._output = (self._output + text)[-KEPT_CHARS:]
        await asyncio.sleep(0.1 if self._read > _FULL_SPEED_CHARS else 0)

    def _text(self, *, live: bool) -> str:
        """A word that is cut in two could be a secret that masking no longer knows."""
        text = self._output[-8000:] if live else self._output
        if self._cut or len(text) < len(self._output):
            text = "[Earlier output was left out.]\n" + re.sub(r"\A\S{0,500}\s?", "", text)
        if live:
            text = text[:-500] + re.sub(r"[\w-]\S{5,}\Z", "", text[-500:])
        return as_on_a_terminal(text).strip("\n")


def _is_going(db: Db, run_id: int) -> bool:
    return bool(db.value("SELECT 1 FROM runs WHERE id = ? AND state = 'running'", run_id))


def end_interrupted_runs(db: Db, now: float) -> None:
    """Checks start again. Anything else may not be safe to repeat."""
    for run in runs_going(db):
        end_run(db, run.id, "stopped", "Threadhand restarted while this ran.", now)
        if run.kind == "checks":
            start_run(db, run.conversation_id, run.kind, run.name, run.steps, now)


def carry_out_runs(services: Services, tasks: Tasks, started: asyncio.Event) -> None:
    jobs: dict[int, Job | None] = {}

    async def carry_out(run_id: int) -> None:
        try:
            await started.wait()
            run = await services.store.run(get_run, run_id)
            if run and run.state == "running":
                job = jobs[run_id] = Job(services, run)
                await job.run()
        finally:
            del jobs[run_id]

    def changed(run_id: int) -> None:
        if run_id not in jobs:
            jobs[run_id] = None
            tasks.spawn(carry_out(run_id))
        elif job := jobs[run_id]:
            job.woken.set()

    services.store.listen(RUN_CHANGED, changed)
