"""`!ps` and `threadhand ps`: what is running for whom."""

import asyncio
import contextlib
import shlex
import time
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from bot.features.agents.lifecycle import end_agent
from bot.framework.app import App
from bot.framework.calls import Call, Press
from bot.framework.feature import Command, Feature, Handler, Scope
from bot.framework.words import duration
from core.access.people import Person
from core.board.visibility import fetch_visible
from core.conversations.records import find_conversation
from core.delivery.cards import Block, Button, Card, Note, Row, Text, act
from core.delivery.events import Replace, Reply
from core.delivery.plain import shorten
from core.errors import Refusal
from core.processes.descendants import take_census
from core.processes.supervisor import Process
from core.runs.runs import runs_going
from core.starting.spares import spare_ids

if TYPE_CHECKING:
    from core.agents.link import Link

_PAGE = 10


@dataclass(frozen=True)
class Listed:
    id: str
    pid: int
    kind: str
    name: str
    version: str
    command: str
    conversations: list[str]
    """Several for a shared process; none for an install or a check."""
    isolation: str
    memory_mb: int
    """Resident, with its descendants."""
    seconds: int


def _users(app: App) -> dict[Process, dict[str, "Link"]]:
    users: defaultdict[Process, dict[str, Link]] = defaultdict(dict)
    for conversation_id, runner in app.engine.runners.items():
        if agent := runner.slot.agent:
            users[agent.session.link.process][conversation_id] = agent.session.link
    return users


def _memory_of(processes: list[Process]) -> list[int]:
    census, sizes = take_census(), []
    for process in processes:
        size = 0
        for member in process.family(census):
            with contextlib.suppress(psutil.Error):
                size += member.memory_info().rss
        sizes.append(round(size / 1e6))
    return sizes


async def _fetch_all(app: App) -> list[Listed]:
    processes = sorted(app.engine.services.supervisor.running, key=lambda each: each.started_at)
    users, runs = _users(app), await app.store.run(runs_going)
    kinds = {(run.conversation_id, step.command): run for run in runs for step in run.steps}
    listed = []
    for process, memory in zip(
        processes, await asyncio.to_thread(_memory_of, processes), strict=True
    ):
        launch, own = process.launch, process.launch.workspace.conversation_id
        link = next(iter(users[process].values()), None)
        run = kinds.get((own, launch.label))
        is_task = run is not None and run.kind != "sh"
        command = launch.label if launch.kind == "shell" else shlex.join(launch.command)
        name = launch.label if launch.kind == "agent" else Path(launch.command[0]).name
        known = await app.store.run(find_conversation, own)
        listed.append(
            Listed(
                *(process.mark, process.pid, "task" if is_task else launch.kind),
                run.name if run and is_task else name,
                link.version if link else "",
                app.mask.text(command),
                list(users[process]) or ([own] if known else []),
                *(launch.workspace.isolation, memory, round(time.time() - process.started_at)),
            )
        )
    return listed


async def _fetch_visible(app: App, person: Person, listed: list[Listed]) -> dict[str, str]:
    """What to call each of their conversations that this person may see."""
    ids = {each for process in listed for each in process.conversations}
    rows = await app.store.run(lambda db: [find_conversation(db, each) for each in ids])
    found = [each for each in rows if each and each.state != "spare"]
    visible = await fetch_visible(app.store, app.directory, person, found)
    spares = {each.id: "a spare" for each in rows if each and each.state == "spare"}
    titles = {each.id: f"`{each.id}` {each.title}" for each in visible}
    return titles | spares if person.is_admin else titles


async def _card(app: App, person: Person, start: int = 0) -> Card:
    listed = await _fetch_all(app)
    names = await _fetch_visible(app, person, listed)
    shown = [p for p in listed if person.is_admin or set(p.conversations) & names.keys()]
    start = start if start < len(shown) else 0
    blocks: list[Block] = [_row(process, names) for process in shown[start : start + _PAGE]]
    total = sum(process.memory_mb for process in shown)
    blocks.append(Note(f"{len(shown)} in all, with {total:,} MB.") if shown else Text("None."))
    buttons = [Button("Refresh", act("ps", start))]
    buttons += [Button("Next", act("ps", start + _PAGE))] * (start + _PAGE < len(shown))
    return Card("Processes", tuple(blocks), tuple(buttons))


def _row(process: Listed, names: dict[str, str]) -> Row:
    seen = [names[each] for each in process.conversations if each in names]
    users = ", ".join(seen[:3]) or "a conversation that you cannot see" * bool(
        process.conversations
    )
    shared = f"shared by {len(process.conversations)}" * (len(process.conversations) > 1)
    facts = [f"pid {process.pid}", f"{process.memory_mb:,} MB", duration(process.seconds), shared]
    # What a shell runs belongs to its conversation, which even an admin may not be able to read.
    private = process.kind in ("shell", "task") and not seen
    command = "" if private else f"`{shorten(process.command.replace('`', ' '), 200)}`"
    return Row(
        f"{process.kind.capitalize()}: {process.name} {process.version}".strip(),
        "\n".join(filter(None, [users, " · ".join(filter(None, facts)), command])),
        (Button("Stop", act("ps_stop", process.id), "danger"),),
    )


async def ps(call: Call) -> None:
    """List the processes of agents, shell commands and tasks, and stop one."""
    await call.whisper(await _card(call.app, call.person))


async def press_page(press: Press) -> Reply:
    start = int(press.args[0]) if press.args[0].isdecimal() else 0
    return Replace(await _card(press.app, press.person, start))


async def press_stop(press: Press) -> Reply:
    app, person = press.app, press.person
    running = {process.mark: process for process in app.engine.services.supervisor.running}
    listed = next((each for each in await _fetch_all(app) if each.id == press.args[0]), None)
    if listed and (process := running.get(listed.id)):
        names = await _fetch_visible(app, person, [listed])
        if not person.is_admin and (not names or set(listed.conversations) - names.keys()):
            raise Refusal("That process also works for others.", fix="Ask an admin to stop it.")
        if listed.kind == "agent":
            await asyncio.gather(*(end_agent(app, person, each) for each in listed.conversations))
        await process.end()
    return Replace(await _card(app, person))


async def control_ps(app: App, args: dict[str, Any]) -> list[dict[str, Any]]:
    listed = await _fetch_all(app)
    spares = await app.store.run(spare_ids)
    return [
        asdict(process)
        | {
            "conversations": [each for each in process.conversations if each not in spares],
            "spare": not spares.isdisjoint(process.conversations),
        }
        for process in listed
    ]


FEATURE = Feature(
    "Agents",
    commands=(Command("ps", ps, scope=Scope.ANYWHERE),),
    handlers=(Handler("ps", press_page), Handler("ps_stop", press_stop)),
    controls={"ps": control_ps},
)
