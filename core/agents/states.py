"""What state each agent is in, for a list."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from core.agents.catalog import DEMO, Catalog
from core.agents.registry import Entry, Listing
from core.errors import Refusal

State = Literal[
    "off", "downloading", "extracting", "starting", "running", "enabled", "error", "unsupported"
]


@dataclass(frozen=True)
class AgentStatus:
    name: str
    label: str
    state: State
    source: str = ""
    """`config`, `PATH`, `built in`, or how it was installed. Empty if it is not here."""
    reason: str = ""
    version: str = ""
    pinned: bool = False
    versions: tuple[str, ...] = ()
    available: str = ""
    """The registry's version, where that could be installed."""
    pending: bool = False
    """A change of its settings waits for Apply."""
    site: str = ""
    description: str = ""


def entries_by_name(catalog: Catalog, listing: Listing) -> dict[str, Entry]:
    named = {catalog.name_of(entry.id): entry for entry in listing.entries}
    return {name: entry for name, entry in named.items() if name != DEMO}


def list_statuses(
    catalog: Catalog, listing: Listing, doing: Mapping[str, State], *, everything: bool = False
) -> list[AgentStatus]:
    """The agents that are here or on their way; with `everything`, the whole registry's too."""
    entries, present = entries_by_name(catalog, listing), catalog.present()
    statuses = [_here(catalog, name, entries.get(name), doing.get(name)) for name in present]
    for name, entry in entries.items():
        fault = catalog.fault_of(name).text
        if name not in present and (everything or fault or name in doing):
            resting: State = "error" if fault else "off" if entry.sources else "unsupported"
            statuses.append(
                AgentStatus(
                    name,
                    entry.label,
                    doing.get(name, resting),
                    reason="" if name in doing else fault,
                    available=entry.version if entry.sources else "",
                    site=entry.site,
                    description=entry.description,
                )
            )
    return statuses


def _here(catalog: Catalog, name: str, entry: Entry | None, doing: State | None) -> AgentStatus:
    kept, profile = catalog.installed.get(name), catalog.profile_of(name)
    configured = bool(catalog.settings_of(name).command)
    install = None if configured else kept.install
    fault = catalog.fault_of(name).text
    try:
        program = catalog.find(name).command[0]
        fault = fault if shutil.which(program) else f"`{program}` is missing."
    except Refusal as refusal:
        fault = refusal.reason
    state: State = "off" if kept.disabled else "error" if fault else doing or "enabled"
    state = doing if doing and doing != "running" else state
    found = "config" if configured else "built in" if name == DEMO else "PATH"
    version = install.version if install else ""
    newer = entry and entry.sources and not configured and entry.version != version
    return AgentStatus(
        name,
        profile.label,
        state,
        install.way if install else found,
        fault if state == "error" else "",
        version,
        kept.pinned,
        tuple(kept.installs),
        entry.version if entry and newer else "",
        kept.pending is not None,
        profile.site or (entry.site if entry else ""),
        entry.description if entry else "",
    )
