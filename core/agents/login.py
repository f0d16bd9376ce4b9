"""The variables of the user's login shell, which a service manager does not pass on."""

import asyncio
import logging
import os
import subprocess
import tempfile

log = logging.getLogger(__name__)
_SECONDS = 10
_MARK = "THREADHAND-VARIABLES"


class LoginShell:
    def __init__(self) -> None:
        self._variables: dict[str, str] = {}
        self._reading: asyncio.Task[None] | None = None

    @property
    def variables(self) -> dict[str, str]:
        """The login's variables, overridden by the daemon's own."""
        return {**self._variables, **os.environ}

    async def read(self) -> None:
        """Read the variables once. A daemon with a terminal has them from its shell already."""
        if os.environ.get("SHELL") and not os.isatty(0):
            self._reading = self._reading or asyncio.create_task(self._read())
            await asyncio.shield(self._reading)

    def forget(self) -> None:
        """The next agent to start gets what the shell's files say by then."""
        self._reading = None

    async def _read(self) -> None:
        self._variables = await asyncio.to_thread(_ask, os.environ["SHELL"])
        paths = (os.environ.get("PATH", ""), self._variables.get("PATH", ""))
        folders = (each for path in paths for each in path.split(os.pathsep) if each[:1] == "/")
        os.environ["PATH"] = os.pathsep.join(dict.fromkeys(folders))


def _ask(shell: str) -> dict[str, str]:
    # Interactive too, since zsh and bash users export keys in files that only such shells read.
    command = (shell, "-l", "-i", "-c", f"printf {_MARK}; env -0")
    bare = {name: os.environ[name] for name in ("HOME", "USER", "PATH") if name in os.environ}
    # A file, because a helper that the shell leaves running would hold a pipe open.
    with tempfile.TemporaryFile() as output:
        try:
            subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env=bare,
                start_new_session=True,
                timeout=_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            log.warning("Could not read the login shell's variables: %s", error)
        output.seek(0)
        listing = os.fsdecode(output.read()).partition(_MARK)[2]
    return dict(pair.split("=", 1) for pair in listing.split("\0") if "=" in pair)
