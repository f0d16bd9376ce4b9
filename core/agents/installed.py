"""What admins have done to agents: installs, versions, settings and registries.

It is a file beside the installs that it lists, not rows: a backup of the store, restored elsewhere,
then names no folder that is missing, and the CLI reads it with no daemon.
"""

import asyncio
import os
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from core.errors import Refusal

PUBLIC = "public"
PUBLIC_URL = "https://cdn.agentclientprotocol.com/registry/v1/latest/registry.json"
ProcessKind = Literal["per-session", "shared"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Install(_Record):
    version: str
    way: Literal["npx", "uvx", "binary"]
    label: str
    site: str
    folder: str
    """Its name under `InstalledAgents.installs`."""
    program: str
    """Relative to the folder."""
    args: tuple[str, ...]
    env: dict[str, str]


class Setup(_Record):
    """What was set from chat. None leaves it to the config."""

    meta: dict[str, Any] | None = None
    process: ProcessKind | None = None


class Kept(_Record):
    installs: dict[str, Install] = {}
    """By version, oldest install first."""
    version: str | None = None
    pinned: bool = False
    disabled: bool = False
    applied: Setup = Setup.model_construct()
    pending: Setup | None = None

    @property
    def install(self) -> Install | None:
        return self.installs.get(self.version or "")


class _Contents(_Record):
    agents: dict[str, Kept] = {}
    registries: dict[str, str] = {}
    active: str = PUBLIC


class InstalledAgents:
    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir / "agents"
        self.installs = self.folder / "installs"
        self._file = self.folder / "agents.json"
        self._saving = asyncio.Lock()
        try:
            self._contents = _Contents.model_validate_json(self._file.read_bytes())
        except FileNotFoundError:
            self._contents = _Contents.model_construct()
        except (OSError, ValidationError) as error:
            raise Refusal(
                f"The list of installed agents, {self._file}, cannot be read.",
                fix="Mend it, or delete it and install the agents again.",
                output=str(error),
            ) from None

    @property
    def agents(self) -> dict[str, Kept]:
        return self._contents.agents

    @property
    def registries(self) -> dict[str, str]:
        """Addresses by name."""
        return {PUBLIC: PUBLIC_URL, **self._contents.registries}

    @property
    def active_registry(self) -> str:
        return self._contents.active

    def get(self, name: str) -> Kept:
        return self.agents.get(name) or Kept.model_construct()

    async def change(self, name: str, **fields: Any) -> None:
        async with self._saving:
            await self._save(agents={**self.agents, name: self.get(name).model_copy(update=fields)})

    async def set_registries(self, registries: dict[str, str], active: str) -> None:
        async with self._saving:
            added = {name: url for name, url in registries.items() if name != PUBLIC}
            await self._save(registries=added, active=active)

    def orphans(self) -> list[Path]:
        """What installs left when they were cut off. Ask before any is running."""
        listed = {each.folder for kept in self.agents.values() for each in kept.installs.values()}
        return [found for found in self.installs.glob("*") if found.name not in listed]

    async def _save(self, **fields: Any) -> None:
        contents = self._contents.model_copy(update=fields)
        await asyncio.to_thread(
            write_whole, self._file, contents.model_dump_json(indent=1).encode()
        )
        self._contents = contents


def write_whole(path: Path, data: bytes) -> None:
    """After a crash the file is either the old one or the new one."""
    draft = path.with_suffix(f".{os.urandom(4).hex()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise Refusal(
            f"{path} cannot be written: {error.strerror}.", fix="Check the disk, and try again."
        ) from error
