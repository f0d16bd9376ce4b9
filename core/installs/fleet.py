"""Installing, switching and removing agents under the conversations that use them."""

import asyncio
import shutil
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from core.agents.catalog import Fault
from core.agents.installed import Install
from core.agents.states import State
from core.agents.traffic import NotSignedIn
from core.delivery.plain import shorten
from core.delivery.showings import CONVERSATION_CHANGED, CardKey, Priority, forget_card, redraw
from core.engine.engine import Engine
from core.errors import Refusal, as_refusal
from core.installs.trials import try_agent
from core.starting.spares import SPARE_WANTED
from core.store import Db
from core.tasks import Tasks

if TYPE_CHECKING:
    from core.agents.registry import Entry

Phase = Literal["downloading", "extracting", "starting", "done", "unready", "failed"]
Verb = Literal["install", "upgrade", "use", "check"]
_PROGRESS_SECONDS = 0.5


@dataclass(frozen=True)
class Job:
    id: int
    agent: str
    verb: Verb
    version: str
    site: str
    phase: Phase
    detail: str
    output: str

    @property
    def has_ended(self) -> bool:
        return self.phase in ("done", "unready", "failed")


def job_key(job_id: int) -> CardKey:
    return CardKey("agent_job", job_id)


def get_job(db: Db, job_id: int | str) -> Job | None:
    row = db.one("SELECT * FROM agent_jobs WHERE id = ?", job_id)
    return Job(**row) if row else None


def _update_job(db: Db, /, job_id: int, priority: Priority, **columns: str) -> None:
    db.update("agent_jobs", job_id, **columns)
    redraw(db, job_key(job_id), priority)
    db.signal(CONVERSATION_CHANGED, "")  # Home pages show installs too.


def prune_jobs(db: Db, most: int) -> None:
    """Keep the newest of those that have ended."""
    older = (
        "SELECT id FROM agent_jobs WHERE phase IN ('done', 'unready', 'failed')"
        " ORDER BY id DESC LIMIT -1 OFFSET ?"
    )
    for row in db.all(f"DELETE FROM agent_jobs WHERE id IN ({older}) RETURNING id", most):
        forget_card(db, CardKey("agent_job", row["id"]))


def fail_unfinished_jobs(db: Db) -> None:
    for row in db.all("SELECT id FROM agent_jobs WHERE phase NOT IN ('done', 'unready', 'failed')"):
        detail = "Threadhand restarted before this had ended. `!agents` shows how things stand."
        _update_job(db, row["id"], Priority.ANSWER, phase="failed", detail=detail)


class Fleet:
    def __init__(self, engine: Engine, tasks: Tasks) -> None:
        self._engine, self._tasks = engine, tasks
        self._services = engine.services
        self._catalog, self._store = engine.services.catalog, engine.services.store
        self._busy: dict[str, State] = {}

    def doing(self) -> dict[str, State]:
        seats = [runner.slot for runner in self._engine.runners.values()]
        starting: dict[str, State] = {s.agent_name: "starting" for s in seats if s.is_starting}
        running: dict[str, State] = {s.agent_name: "running" for s in seats if s.agent}
        return starting | running | self._busy

    def require_idle(self, name: str) -> None:
        if name in self._busy:
            raise Refusal(f"`{name}` is {self._busy[name]} now.", fix="Wait until that has ended.")

    async def install(self, name: str, entry: "Entry") -> int:
        """The version in use changes only after the new one has started. Returns the job's id."""
        kept = self._catalog.installed.get(name)

        async def work(job_id: int) -> Refusal | None:
            if known := kept.installs.get(entry.version):
                return await self._switch(job_id, name, known)
            install = await self._fetch(job_id, name, entry)
            try:
                return await self._switch(job_id, name, install)
            except Exception:
                await self._remove(install)
                raise

        verb: Verb = "upgrade" if kept.install else "install"
        return await self._begin(name, verb, entry.version, work, entry.site)

    async def use(self, name: str, install: Install, *, pin: bool = False) -> int:
        return await self._begin(
            name, "use", install.version, lambda job_id: self._switch(job_id, name, install, pin)
        )

    async def check(self, name: str) -> int:
        async def work(job_id: int) -> Refusal | None:
            self._catalog.login.forget()
            await self._catalog.login.read()
            return await try_agent(self._services, self._catalog.find(name))

        return await self._begin(
            name, "check", self._catalog.installed.get(name).version or "", work
        )

    async def uninstall(self, name: str, versions: list[str]) -> None:
        kept = self._catalog.installed.get(name)
        left = {key: install for key, install in kept.installs.items() if key not in versions}
        gone = {} if left else {"version": None, "pinned": False, "disabled": False}
        await self._catalog.installed.change(name, installs=left, **gone)
        self._catalog.faults.pop(name, None)
        losing = [
            keeper
            for keeper in self._engine.keepers_of(name)
            if keeper.slot.agent and keeper.slot.agent.session.link.version in versions
        ]
        await asyncio.gather(*(keeper.dismiss() for keeper in losing))
        for version in versions:
            await self._remove(kept.installs[version])

    def replace_agents(self, name: str, *, own_processes_too: bool = True) -> None:
        """Each goes when its turn has ended, and comes back with its context."""
        for keeper in self._engine.keepers_of(name):
            agent = keeper.slot.agent
            keeps = agent and not agent.session.link.shared and keeper.standing != "spare"
            if own_processes_too or not keeps:
                keeper.replace()
        self._tasks.spawn(self._store.signal(SPARE_WANTED, None))

    async def _begin(
        self,
        name: str,
        verb: Verb,
        version: str,
        work: Callable[[int], Awaitable[Refusal | None]],
        site: str = "",
    ) -> int:
        self.require_idle(name)
        phase = self._busy[name] = "downloading" if verb in ("install", "upgrade") else "starting"
        site = self._catalog.profile_of(name).site or site
        try:
            job_id = await self._store.run(
                Db.insert,
                "agent_jobs",
                agent=name,
                verb=verb,
                version=version,
                site=site,
                phase=phase,
            )
        except BaseException:
            del self._busy[name]
            raise
        self._tasks.spawn(self._run(job_id, name, verb, work))
        return job_id

    async def _run(
        self, job_id: int, name: str, verb: Verb, work: Callable[[int], Awaitable[Refusal | None]]
    ) -> None:
        faults, in_use = self._catalog.faults, self._catalog.installed.get(name).version
        try:
            if complaint := await work(job_id):
                faults[name] = Fault(complaint.reason, isinstance(complaint, NotSignedIn))
                ending = {"phase": "unready", "detail": str(complaint), "output": complaint.output}
            else:
                faults.pop(name, None)
                ending = {"phase": "done", "detail": ""}
        except Exception as error:
            refusal = as_refusal(error)
            if verb == "check" or name not in self._catalog.present():
                text = f"{refusal.reason} {shorten(refusal.output, 300)}".strip()
                faults[name] = Fault(text, isinstance(refusal, NotSignedIn))
            stays = f"Rolled back: version {in_use} stays in use." if in_use else ""
            left = "" if verb == "check" else stays or "Nothing was installed."
            # A lost agent's own advice is about the next message of a conversation.
            advice = "" if self._busy[name] == "starting" else refusal.fix
            detail = " ".join(filter(None, [refusal.reason, left, advice]))
            ending = {"phase": "failed", "detail": detail, "output": refusal.output}
        finally:
            del self._busy[name]
        await self._store.run(_update_job, job_id, Priority.ANSWER, **ending)

    async def _fetch(self, job_id: int, name: str, entry: "Entry") -> Install:
        from core.agents.installing import Installer

        shown_at = 0.0

        def progress(phase: State, detail: str) -> None:
            nonlocal shown_at
            if phase != self._busy[name] or time.monotonic() > shown_at + _PROGRESS_SECONDS:
                self._busy[name], shown_at = phase, time.monotonic()
                showing = {"phase": phase, "detail": detail}
                self._tasks.spawn(
                    self._store.run(_update_job, job_id, Priority.PROGRESS, **showing)
                )

        services = self._services
        installer = Installer(services.config, self._catalog, services.supervisor, progress)
        return await installer.install(entry)

    async def _switch(
        self, job_id: int, name: str, install: Install, pin: bool = False
    ) -> Refusal | None:
        self._busy[name] = "starting"
        await self._store.run(_update_job, job_id, Priority.PROGRESS, phase="starting", detail="")
        complaint = await try_agent(self._services, self._catalog.find(name, install))
        installed = self._catalog.installed
        worked = name in self._catalog.present() and name not in self._catalog.faults
        if complaint and worked and not isinstance(complaint, NotSignedIn):
            raise complaint
        installs = {**installed.get(name).installs, install.version: install}
        await installed.change(name, installs=installs, version=install.version, pinned=pin)
        self.replace_agents(name)
        return complaint

    async def _remove(self, install: Install) -> None:
        folder = self._catalog.installed.installs / install.folder
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
