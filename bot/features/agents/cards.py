"""The cards of `!agents`."""

import json
from typing import Any

from bot.framework.words import count
from core.agents.installed import PUBLIC, Setup
from core.agents.registry import Listing
from core.agents.states import AgentStatus, State
from core.config import Config
from core.delivery.cards import Block, Button, Card, Code, Fields, Note, Row, Text, Tone, act
from core.delivery.plain import shorten
from core.installs.fleet import Job, get_job
from core.store import Db

PAGE = 8
_FAULTS_SHOWN = 3
_TONES: dict[State, Tone] = {
    **dict.fromkeys(("downloading", "extracting", "starting"), "working"),
    "running": "good",
    "error": "bad",
}
_JOB_TITLES = {
    "install": ("Installing {}", "Installed {}", "Could not install {}"),
    "upgrade": ("Upgrading to {}", "Upgraded to {}", "Could not upgrade to {}"),
    "use": ("Switching to {}", "Switched to {}", "Could not switch to {}"),
    "check": ("Checking {}", "{} starts", "{} does not start"),
}


def order(label: str, *words: object, primary: bool = False) -> Button:
    """A button that does what `!agents` would with these words."""
    return Button(label, act("agents", *words), "primary" if primary else "plain")


def state_text(status: AgentStatus) -> str:
    return "unsupported on this platform" if status.state == "unsupported" else status.state


def agent_row(status: AgentStatus) -> Row:
    version = f"{status.version}{' (pinned)' * status.pinned}"
    available = status.available and f"{status.available} in the registry"
    waiting = "a change waits for Apply" * status.pending
    facts = filter(None, [state_text(status), status.source, version, available, waiting])
    about = "" if status.source else shorten(status.description, 140)
    detail = "\n".join(filter(None, [" · ".join(facts), status.reason or about]))
    same = status.label.casefold() == status.name.casefold()
    return Row(
        status.name if same else f"{status.name} · {status.label}",
        detail,
        tuple(_next_step(status)),
        tuple(_menu(status)) if status.source else (),
        _TONES.get(status.state, "plain"),
        status.site,
    )


def _next_step(status: AgentStatus) -> list[Button]:
    name = status.name
    if _TONES.get(status.state) == "working":
        return []
    if not status.source:
        return [order("Install", "install", name)] if status.available else []
    if status.state == "off":
        return [order("Enable", "enable", name)]
    if status.state == "error":
        return [order("Retry", "check", name)]
    if status.pending:
        return [order("Apply", "apply", name, primary=True)]
    upgradable = status.available and status.version and not status.pinned
    return [order("Upgrade", "upgrade", name)] if upgradable else []


def _menu(status: AgentStatus) -> list[Button]:
    name = status.name
    menu = [order("Settings", "show", name)]
    if status.state != "off":
        menu.append(order("Disable", "disable", name))
    if status.version:
        others = [version for version in status.versions if version != status.version]
        menu += [order(f"Use {version}", "use", name, version) for version in others[-3:]]
        pin = ("Unpin the version", "unpin") if status.pinned else ("Pin this version", "pin")
        menu += [order(*pin, name), order("Uninstall", "uninstall", name)]
    return menu


def list_card(statuses: list[AgentStatus]) -> Card:
    buttons = (order("Browse the registry", "all"), order("Registries", "registry"))
    return Card("Agents", tuple(map(agent_row, statuses)), buttons)


def registry_card(name: str, statuses: list[AgentStatus], listing: Listing, page: int) -> Card:
    pages = max(1, -(-len(statuses) // PAGE))
    page = min(max(page, 1), pages)
    blocks: list[Block] = [*map(agent_row, statuses[(page - 1) * PAGE : page * PAGE])]
    blocks += [Note(f"{count(len(statuses), 'agent')}, page {page} of {pages}.")]
    blocks += map(Note, listing_notes(listing))
    turns = (("Previous", page - 1), ("Next", page + 1))
    buttons = (order(label, "all", to) for label, to in turns if 1 <= to <= pages)
    return Card(f"Agents in the registry “{name}”", tuple(blocks), tuple(buttons))


def listing_notes(listing: Listing) -> list[str]:
    notes = [listing.offline, *(f"Left out. {fault}" for fault in listing.faults[:_FAULTS_SHOWN])]
    if (more := len(listing.faults) - _FAULTS_SHOWN) > 0:
        notes.append(f"And {more:,} more left out.")
    return [note for note in notes if note]


def registries_card(addresses: dict[str, str], active: str) -> Card:
    def row(name: str) -> Row:
        buttons = () if name == active else (order("Use", "registry", "use", name),)
        menu = () if name == PUBLIC else (order("Remove", "registry", "remove", name),)
        return Row(name + " (active)" * (name == active), f"`{addresses[name]}`", buttons, menu)

    add = Button("Add a registry", act("agents_registry_form"))
    return Card("Registries", tuple(map(row, addresses)), (add,))


def settings_card(status: AgentStatus, now: Setup, pending: Setup | None, advice: str) -> Card:
    name = status.name
    facts = {
        "State": state_text(status),
        "From": status.source,
        "Version": f"{status.version}{' (pinned)' * status.pinned}",
        "Installed": ", ".join(status.versions),
        "Process": now.process or "per-session",
    }
    blocks: list[Block] = [Fields(tuple((k, v) for k, v in facts.items() if v))]
    blocks += [Text(status.reason)] if status.reason else []
    blocks += [Note("`meta`, sent when a session is made:"), _json(now.meta)] if now.meta else []
    blocks += [Note(advice)] if advice else []
    buttons = [Button("Edit", act("agents_setup_form", name))]
    if pending:
        blocks.append(Text("Waiting for Apply:"))
        blocks.append(_json({k: v for k, v in vars(pending).items() if v is not None}))
        buttons += [order("Apply", "apply", name, primary=True), order("Discard", "discard", name)]
    return Card(f"Agent {name}", tuple(blocks), tuple(buttons))


def _json(value: Any) -> Code:
    return Code(json.dumps(value, indent=2, ensure_ascii=False), "json")


def job_card(db: Db, config: Config, job_id: str) -> Card | None:
    return draw_job(job) if (job := get_job(db, job_id)) else None


def draw_job(job: Job) -> Card:
    going, done, failed = _JOB_TITLES[job.verb]
    subject = f"{job.agent} {job.version}".strip()
    if not job.has_ended:
        doing = Text(f"{job.phase.capitalize()}… {job.detail}".strip())
        return Card(going.format(subject), (doing,), tone="working")
    if job.phase == "done":
        ready = Text(f"Start a task with `agent={job.agent}` to use it.")
        return Card(done.format(subject), (ready,), tone="good")
    blocks = (Text(job.detail), Code(job.output)) if job.output else (Text(job.detail),)
    if job.phase == "unready":
        site = [Button("The agent's site", url=job.site)] if job.site else []
        buttons = (order("Retry", "check", job.agent, primary=True), *site)
        return Card(f"{done.format(subject)}, but is not ready", blocks, buttons, tone="attention")
    retry = order("Retry", job.verb, job.agent, *([job.version] if job.verb == "use" else []))
    return Card(failed.format(subject), blocks, (retry,), tone="bad")
