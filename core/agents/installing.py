"""Putting one version of an agent in a folder of its own, by npm, by uv or from an archive."""

import asyncio
import json
import re
import secrets
import shutil
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from core.agents.catalog import Catalog
from core.agents.fetching import download, shown_url
from core.agents.installed import Install
from core.agents.registry import Binary, Entry, Way, this_platform
from core.agents.states import State
from core.agents.unpacking import Unpacker, inside
from core.config import Config
from core.errors import Refusal
from core.processes.launch import Launch, Workspace, environment
from core.processes.supervisor import Supervisor

Progress = Callable[[State, str], object]
"""Hears the phase, `downloading` or `extracting`, and a few words on it."""

_TOOLS = {"npx": ("npm", "Node.js"), "uvx": ("uv", "uv")}
_TOOL_SETTINGS = ("NPM_CONFIG_*", "npm_config_*", "UV_*")
_OUTPUT_TAIL = 2000


class Installer:
    def __init__(
        self, config: Config, catalog: Catalog, supervisor: Supervisor, progress: Progress
    ) -> None:
        self._config, self._catalog, self._supervisor = config, catalog, supervisor
        self._progress = progress

    async def install(self, entry: Entry) -> Install:
        """On a failure nothing is left. The folder counts only once it is recorded."""
        await self._catalog.login.read()
        way, seconds = choose_way(entry), self._config.limits.install_seconds
        source = entry.sources[way]
        folder = (
            self._catalog.installed.installs / f"{entry.id}-{entry.version}-{secrets.token_hex(3)}"
        )
        try:
            await asyncio.to_thread(folder.mkdir, parents=True)
            async with asyncio.timeout(seconds):
                if isinstance(source, Binary):
                    program = await self._from_archive(source, folder)
                else:
                    by_tool = self._by_npm if way == "npx" else self._by_uv
                    program = await by_tool(source.package, folder)
        except BaseException as error:
            await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
            if isinstance(error, TimeoutError):
                raise Refusal(
                    f"Installing took more than {seconds:g} seconds.",
                    fix="Try again, or raise `limits.install_seconds`.",
                ) from None
            if isinstance(error, OSError):
                raise Refusal(f"Installing failed: {error}.", fix="Check the disk.") from error
            raise
        return Install(
            version=entry.version,
            way=way,
            label=entry.label,
            site=entry.site,
            folder=folder.name,
            program=str(program.relative_to(folder)),
            args=source.args or (),
            env=source.env or {},
        )

    async def _from_archive(self, source: Binary, folder: Path) -> Path:
        files, archive = folder / "files", folder / "download"
        program, most = inside(files, source.cmd), int(self._config.limits.install_mb * 2**20)

        def report(size: int, total: int) -> None:
            of_total = f" of {total / 2**20:.1f}" if total else ""
            self._progress("downloading", f"{size / 2**20:.1f}{of_total} MB")

        self._progress("downloading", shown_url(source.archive))
        digest = await download(source.archive, archive, most, report)
        if source.sha256 and digest != source.sha256.lower():
            raise Refusal(
                "The download does not match the registry's checksum.",
                fix="Try again; if it stays so, tell whoever publishes this agent.",
                output=f"expected {source.sha256.lower()}\nreceived {digest}",
            )
        self._progress("extracting", "The checksum matches." if source.sha256 else "No checksum.")
        unpacker = Unpacker(files, most)
        name = urlsplit(source.archive).path
        work = asyncio.create_task(asyncio.to_thread(unpacker.unpack, archive, name, source.cmd))
        try:
            await asyncio.shield(work)
        finally:
            unpacker.stopping.set()
            await asyncio.gather(work, return_exceptions=True)
        await asyncio.to_thread(archive.unlink)
        if not program.is_file():
            raise Refusal(f"The archive has no `{source.cmd}`.", fix="Tell the registry's owner.")
        program.chmod(0o755)
        return program

    async def _by_npm(self, package: str, folder: Path) -> Path:
        quiet = ("--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error")
        await self._run(folder, ("npm", "install", "--prefix", ".", "--save", *quiet, package), {})
        (name,) = _manifest(folder)["dependencies"]
        short = name.rpartition("/")[2]
        listed = _manifest(folder / "node_modules" / name).get("bin") or {}
        # As npx does: several names for one file are one program.
        by_file = {listed: short} if isinstance(listed, str) else {v: k for k, v in listed.items()}
        chosen = short if short in listed else _the_program(package, short, [*by_file.values()])
        return folder / "node_modules" / ".bin" / chosen

    async def _by_uv(self, package: str, folder: Path) -> Path:
        # A Python that uv fetches goes here too, where an isolated agent can read it.
        places = {"TOOL_DIR": "tools", "TOOL_BIN_DIR": "bin", "PYTHON_INSTALL_DIR": "python"}
        env = {f"UV_{name}": str(folder / place) for name, place in places.items()}
        await self._run(folder, ("uv", "tool", "install", "--no-progress", package), env)
        programs = [found.name for found in (folder / "bin").glob("*")]
        return folder / "bin" / _the_program(package, re.split(r"[^\w.-]", package)[0], programs)

    async def _run(self, folder: Path, command: tuple[str, ...], extra: dict[str, str]) -> None:
        """On the host, with the operator's settings for that tool, and no key or token."""
        label = f"{command[0]} install {command[-1]}"
        self._progress("downloading", f"`{label}`")
        passed = environment(self._config, _TOOL_SETTINGS, self._catalog.login.variables)
        tokens = self._config.secrets
        env = {k: v for k, v in passed.items() if not any(t in v for t in tokens)} | extra
        launch = Launch(label, command, env, Workspace("", "host", folder, folder), kind="install")
        process = await self._supervisor.start(launch, merge_output=True)
        output = b""
        try:
            process.stdin.close()
            while chunk := await process.stdout.read(2**16):
                output = (output + chunk)[-_OUTPUT_TAIL:]
            code = await process.wait()
        finally:
            await process.end()
        if code:
            raise Refusal(
                f"`{label}` failed.",
                fix="Mend what it says, and try again.",
                output=output.decode(errors="replace").strip(),
            )


def choose_way(entry: Entry) -> Way:
    for way in entry.sources:
        if way == "binary" or shutil.which(_TOOLS[way][0]):
            return way
    if not entry.sources:
        raise Refusal(
            f"{entry.label} is unsupported on this platform, {this_platform()}.",
            fix="Choose another agent.",
        )
    tool, product = _TOOLS[next(iter(entry.sources))]
    raise Refusal(
        f"{entry.label} is installed with `{tool}`, which is not on the daemon's PATH.",
        fix=f"Install {product}, and try again.",
    )


def _manifest(folder: Path) -> dict[str, dict[str, str]]:
    manifest: dict[str, dict[str, str]] = json.loads((folder / "package.json").read_bytes())
    return manifest


def _the_program(package: str, name: str, programs: list[str]) -> str:
    """The program that is named like its package, or the package's only program."""
    if name in programs or len(programs) == 1:
        return name if name in programs else programs[0]
    raise Refusal(
        f"`{package}` has {len(programs)} programs, and none is called `{name}`.",
        fix="Install it by hand, and give its `command` in the config.",
    )
