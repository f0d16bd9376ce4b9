"""Reading an ACP registry: https://agentclientprotocol.com/get-started/registry."""

import json
import platform
import re
import sys
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from core.errors import Refusal

MOST_ENTRIES = 5000
Way = Literal["binary", "npx", "uvx"]
_MACHINES = {"arm64": "aarch64", "amd64": "x86_64"}
_CONTROL = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x1f\x7f-\x9f]")
_Word = Annotated[str, Field(pattern=r"^[^\x00]*$", max_length=4000)]


def this_platform() -> str:
    machine = platform.machine().lower()
    return f"{sys.platform}-{_MACHINES.get(machine, machine)}"


class _Part(BaseModel):
    model_config = ConfigDict(
        frozen=True, defer_build=True, str_strip_whitespace=True, coerce_numbers_to_str=True
    )


class _Source(_Part):
    args: tuple[_Word, ...] | None = None
    env: dict[Annotated[str, Field(pattern=r"^\w+$")], _Word] | None = None


class Package(_Source):
    package: str = Field(pattern=r"^[\w@][!-~]{0,200}$")
    """Never with `-` in front, which npm and uv would take for an option."""


class Binary(_Source):
    archive: str = Field(pattern=r"^https?://\S+$", max_length=4000)
    cmd: _Word = Field(min_length=1)
    sha256: str | None = Field(None, pattern=r"^[0-9a-fA-F]{64}$")


class _Distribution(_Part):
    npx: Package | None = None
    uvx: Package | None = None
    binary: dict[str, Any] | None = None
    """Only this platform's is checked: a fault in another's is no reason to refuse it."""


class _Listed(_Part):
    # Both fit a button's action, and are safe as parts of a folder's name.
    id: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9-]{0,31}$")
    version: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._+-]{0,27}$")
    name: str | None = Field(None, max_length=200)
    description: str | None = Field(None, max_length=20_000)
    website: str | None = Field(None, max_length=1000)
    repository: str | None = Field(None, max_length=1000)
    distribution: _Distribution


@dataclass(frozen=True)
class Entry:
    id: str
    label: str
    version: str
    description: str
    site: str
    sources: dict[Way, Package | Binary]
    """Those for this platform, best first. With none, the agent is unsupported here."""


@dataclass(frozen=True)
class Listing:
    entries: list[Entry] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """A line for each entry that was left out."""
    offline: str = ""
    """Why this is the cached copy, if it is."""


def parse_registry(data: bytes) -> Listing:
    try:
        # As text, a version such as 1.10 keeps its zero.
        document = json.loads(data, parse_float=str)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise _not_a_registry(f"it is not JSON ({error.msg}: {where})") from None
    except (ValueError, RecursionError):
        raise _not_a_registry("it is not JSON in UTF-8, or is nested too deeply") from None
    agents = document.get("agents") if isinstance(document, dict) else None
    if not isinstance(agents, list):
        raise _not_a_registry("it has no list named `agents`")
    if len(agents) > MOST_ENTRIES:
        raise _not_a_registry(f"it lists more than {MOST_ENTRIES:,} agents")
    entries: dict[str, Entry] = {}
    faults = []
    for number, raw in enumerate(agents, start=1):
        try:
            entry = _read_entry(raw)
        except ValidationError as error:
            fault = error.errors()[0]
            named = isinstance(raw, dict) and isinstance(raw.get("id"), str)
            which = f"Entry {number}" + (f" ({raw['id'][:40]!a})" if named else "")
            key = ascii(".".join(map(str, fault["loc"]))[:80] or "entry")[1:-1]
            faults.append(f"{which}: `{key}`: {fault['msg']}.")
            continue
        if entries.setdefault(entry.id, entry) is not entry:
            faults.append(f"Entry {number} ('{entry.id}'): an earlier one has that id.")
    return Listing(list(entries.values()), faults)


def _read_entry(raw: object) -> Entry:
    listed = _Listed.model_validate(raw)
    ways = listed.distribution
    own = (ways.binary or {}).get(this_platform())
    binary = None if own is None else Binary.model_validate(own)
    sources: dict[Way, Package | Binary | None]
    sources = {"binary": binary, "npx": ways.npx, "uvx": ways.uvx}
    sites = (each or "" for each in (listed.website, listed.repository))
    return Entry(
        listed.id.lower(),
        _one_line(listed.name) or listed.id,
        listed.version,
        _one_line(listed.description),
        next((site for site in sites if site.startswith("https://") and " " not in site), ""),
        {way: source for way, source in sources.items() if source},
    )


def _one_line(text: str | None) -> str:
    return " ".join(_CONTROL.sub(" ", text or "").split())


def _not_a_registry(why: str) -> Refusal:
    return Refusal(
        f"That is not an ACP registry: {why}.", fix="Give the address of a `registry.json`."
    )
