"""`sandbox`: this machine's own programs, under bubblewrap."""

import asyncio
import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from core.config import Config
from core.errors import Refusal
from core.processes.homes import operator_home, prepare_python
from core.processes.installations import installation, linked_tools, toolchains
from core.processes.launch import Launch, Mount, run_briefly
from core.processes.view import inside_env, prepare_view

_MERGED = ("bin", "sbin", "lib", "lib32", "lib64")
"""Usually links into `/usr`. They stay links, since links within them lead upwards."""
_SYSTEM = ("usr", *_MERGED, "etc", "opt", "sys", "nix/store")
_LINKED = ("etc/resolv.conf", "etc/localtime", "run/current-system")
"""Often links into `/run`, which is not shown."""
# The kernel ends everything in a process namespace when its first process ends.
_NAMESPACES = (
    "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--cap-drop", "ALL",
    "--die-with-parent",
    # Root without capabilities cannot make the user namespace that Codex's own sandbox needs.
    *(("--uid", "65534", "--gid", "65534") if os.geteuid() == 0 else ()),
)  # fmt: skip
_FRESH = ("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp")
_OTHER_CHOICES = (
    'Or set `isolation = "container"`, or `isolation = "host"` to let agents run with all the'
    " rights of the daemon's user."
)


class Sandbox:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._bwrap = ""

    async def check(self, image: str | None) -> None:
        if self._bwrap:
            return
        if not (bwrap := shutil.which("bwrap")):
            raise Refusal(
                "The sandbox needs bubblewrap, and `bwrap` is not on the daemon's PATH.",
                fix=f"Install the `bubblewrap` package, which is for Linux. {_OTHER_CHOICES}",
            )
        trial = (bwrap, *_NAMESPACES, "--ro-bind", "/", "/", *_FRESH[:4], "/bin/sh", "-c", ":")
        code, _, errors = await run_briefly(trial, {})
        if code:
            raise Refusal(
                "The sandbox cannot run: this system does not let bubblewrap make user namespaces"
                " and mount in them.",
                fix="Allow that: see the sysctls `user.max_user_namespaces` and"
                " `kernel.apparmor_restrict_unprivileged_userns`, or the security options of the"
                f" container that the daemon is in. {_OTHER_CHOICES}",
                output=errors,
            )
        self._bwrap = bwrap

    async def wrap(self, launch: Launch, mark: str) -> Launch:
        await self.check(None)
        return await asyncio.to_thread(self._wrap, launch)

    async def end(self, mark: str | None) -> None:
        pass

    def _wrap(self, launch: Launch) -> Launch:
        program, path = launch.command[0], launch.env.get("PATH", "")
        programs = [*installation(program, path)]
        if not programs and not (launch.workspace.cwd / program).exists():
            raise FileNotFoundError(2, "No such file or directory", program)
        programs += [*toolchains(path), *linked_tools(path, operator_home(launch))]
        if launch.kind == "agent":  # Its MCP relay runs on the daemon's own Python.
            relay = str(Path(sys.executable).resolve())
            for server in (relay, *(command[0] for command in launch.workspace.servers)):
                programs += installation(server, path)
        system = [Path("/", name) for name in (*_SYSTEM, *_LINKED)]
        mounts = prepare_view(self._config, self._config.sandbox, launch, system, programs)
        command = (
            self._bwrap, *_NAMESPACES, *_FRESH,
            *(word for mount in mounts for word in _options(mount)),
            "--remount-ro", "/", "--chdir", str(launch.workspace.cwd), "--", *launch.command,
        )  # fmt: skip
        env = inside_env(launch) | prepare_python(self._config, launch)
        return replace(launch, command=command, env=env)


def _options(mount: Mount) -> Iterator[str]:
    if mount.source != mount.target and str(mount.target)[1:] in _MERGED:
        yield from ("--symlink", str(mount.source))
    elif mount.source:
        yield from ("--bind" if mount.writable else "--ro-bind", str(mount.source))
    else:
        yield from ("--tmpfs",) if mount.target.is_dir() else ("--ro-bind", "/dev/null")
    yield str(mount.target)
