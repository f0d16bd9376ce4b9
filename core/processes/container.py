"""`container`: an image's programs, under Podman or Docker. Each launch has a container."""

import asyncio
import logging
import os
import shutil
from dataclasses import replace
from pathlib import Path

from core.config import Config
from core.errors import Refusal
from core.processes.launch import Launch, Mount, environment, mark_variable, run_briefly
from core.processes.view import inside_env, prepare_view

log = logging.getLogger(__name__)

_ENGINE_VARIABLES = ("XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "DOCKER_*", "CONTAINER*")
_FROM_THE_IMAGE = ("PATH", "SHELL")
_SET_BY_VALUE = ("HOME", "TMPDIR")
"""The engine's client needs its own. Others go by name, since any user can read a command line."""
# As the first process, the shell reaps orphans, so the image needs no init.
_RUN = '"$@"; exit $?'
_FIND = 'command -v "$1" || command -v "${1##*/}" || true'
_OTHER_CHOICES = "Or use `sandbox` isolation."


class Container:
    def __init__(self, config: Config) -> None:
        self._config, self._settings = config, config.container
        self._env = environment(config, _ENGINE_VARIABLES)
        self._label = mark_variable(config)
        self._in_use = config.data_dir / "containers-in-use"
        """Spares a daemon that left no container the engine's slow start."""
        self._is_podman = False
        self._user: tuple[str, ...] = ()
        self._programs: dict[tuple[str, str], str] = {}

    async def check(self, image: str | None) -> None:
        engine = self._settings.engine[0]
        if not image:
            raise Refusal(
                "Containers need an image, and the config lists none.",
                fix=f"An admin can add one to `container.images`. {_OTHER_CHOICES}",
            )
        if not shutil.which(engine):
            raise Refusal(
                f"Containers need an engine, and `{engine}` is not on the daemon's PATH.",
                fix="An admin can install it, or set `container.engine` to `podman` or `docker`."
                f" {_OTHER_CHOICES}",
            )
        self._user = self._user or await self._fetch_user_options()
        code, _, errors = await self._ask("image", "inspect", "--format={{.Id}}", "--", image)
        if code:
            raise Refusal(
                f"`{engine}` has no image `{image}`.",
                fix="An admin can build or pull it, or you can choose another of"
                f" `container.images` with `image=`. {_OTHER_CHOICES}",
                output=errors,
            )

    async def wrap(self, launch: Launch, mark: str) -> Launch:
        image = launch.workspace.image or next(iter(self._settings.images), "")
        if image and image not in self._settings.images:
            raise Refusal(
                f"The image `{image}` is no longer allowed, so nothing was started.",
                fix="An admin can add it, or another, to `container.images`.",
            )
        program = await self._find_program(image, launch)
        mounts = await asyncio.to_thread(prepare_view, self._config, self._settings, launch)
        env = inside_env(launch)
        # Not the client's mark, or helpers that it shares with other containers would inherit it.
        by_value = (*_SET_BY_VALUE, self._label)
        by_name = {name: env[name] for name in env.keys() - {*_FROM_THE_IMAGE, *by_value}}
        self._in_use.touch()
        command = (
            *self._settings.engine,
            *self._run_options(),
            "--interactive",
            f"--label={self._label}={mark}",
            f"--workdir={launch.workspace.cwd}",
            *(f"--env={name}={env[name]}" for name in by_value),
            *(f"--env={name}" for name in by_name),
            *(f"--mount={self._mount(mount)}" for mount in mounts),
            image,
            "-c",
            _RUN,
            "sh",
            program,
            *launch.command[1:],
        )
        return replace(launch, command=command, env=self._env | by_name)

    async def end(self, mark: str | None) -> None:
        if not self._in_use.exists():
            return
        label = f"{self._label}={mark}" if mark else self._label
        listing = ("ps", "--all", "--quiet", f"--filter=label={label}")
        code, left, errors = await self._ask(*listing)
        if left:
            # This fails for one that is removing itself, so look again.
            _, _, errors = await self._ask("rm", "--force", *left.split())
            code, left, _ = await self._ask(*listing)
        if code or left:
            log.warning("Containers with the label %s may be left: %s", label, errors)
        elif mark is None:
            self._in_use.unlink(missing_ok=True)

    async def _ask(self, *args: str) -> tuple[int, str, str]:
        return await run_briefly((*self._settings.engine, *args), self._env)

    async def _fetch_user_options(self) -> tuple[str, ...]:
        """What makes files come out owned by the operator."""
        self._is_podman = "podman" in (await self._ask("--version"))[1].lower()
        field = ".Host.Security.Rootless" if self._is_podman else ".SecurityOptions"
        code, said, errors = await self._ask("info", f"--format={{{{{field}}}}}")
        if code or not said:
            raise Refusal(
                f"`{self._settings.engine[0]}` is installed, but its engine does not answer.",
                fix=f"An admin should start it, and let the daemon's user use it. {_OTHER_CHOICES}",
                output=errors,
            )
        own = f"--user={os.getuid()}:{os.getgid()}"
        if self._is_podman:
            return ("--userns=keep-id", own) if said == "true" else (own,)
        return ("--user=0:0",) if "rootless" in said else (own,)

    def _run_options(self) -> tuple[str, ...]:
        settings = self._settings
        return (
            "run",
            "--rm",
            "--pull=never",
            "--stop-timeout=0",
            "--log-driver=none",
            *self._user,
            "--cap-drop=ALL",
            "--security-opt=no-new-privileges",
            "--security-opt=label=disable",
            f"--memory={settings.memory_mb}m",
            f"--cpus={settings.cpus:g}",
            f"--pids-limit={settings.processes}",
            f"--network={settings.network}",
            *settings.run_options,
            "--entrypoint=/bin/sh",
        )

    async def _find_program(self, image: str, launch: Launch) -> str:
        """Find the program in the image: at its path on this machine, or on the image's PATH."""
        program = launch.command[0]
        if found := self._programs.get((image, program)):
            return found
        await self.check(image)
        shown = [path for path in (*self._settings.read, *launch.readable) if path.exists()]
        mounts = [f"--mount={self._mount(Mount(path, path))}" for path in shown]
        code, found, errors = await self._ask(
            *self._run_options(), *mounts, image, "-c", _FIND, "sh", program
        )
        if code:
            raise Refusal(
                f"The image `{image}` could not be run.",
                fix="It needs `/bin/sh`, and the engine must be able to apply the limits of"
                f" `[container]`. {_OTHER_CHOICES}",
                output=errors,
            )
        if not found:
            raise Refusal(
                f"The image `{image}` has no `{Path(program).name}`, so {launch.label} was not"
                " started.",
                fix="An admin can add it to the image, or you can start again with another"
                f" `image=` or `agent=`. {_OTHER_CHOICES}",
            )
        self._programs[image, program] = found
        return found

    def _mount(self, mount: Mount) -> str:
        if mount.source or not mount.target.is_dir():
            fields = ["type=bind", f"source={mount.source or os.devnull}"]
            fields += [] if mount.writable else ["readonly"]
        else:  # Podman would fill it with a copy of what it hides.
            fields = ["type=tmpfs", *(["notmpcopyup"] if self._is_podman else [])]
        fields.append(f"target={mount.target}")
        # The option is a line of CSV.
        return ",".join('"' + field.replace('"', '""') + '"' for field in fields)
