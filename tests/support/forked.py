"""Starting a daemon as a fork of a process that has already imported its libraries.

Those imports cost more than the rest of a short story. The fork has its own environment, folder and
output, but `/proc` shows the command line and environment of the process that it came from.
"""

import asyncio
import multiprocessing
import multiprocessing.forkserver
import os
import runpy
import sys
import time
from pathlib import Path
from unittest.mock import patch

_IMPORTED = (
    "bot.daemon",
    "adapters.slack.adapter",
    "adapters.discord.adapter",
    "adapters.web.console",
    "core.agents.session",
    "git",
)
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(list(_IMPORTED))


class ForkedProcess:
    """As much of `asyncio.subprocess.Process` as tests use."""

    async def start(self, module, args, env, cwd, log_file):
        reading, writing = _context.Pipe(duplex=False)
        given = (module, [str(each) for each in args], env, cwd, writing, log_file)
        self._process = _context.Process(target=_run, args=given, daemon=True)
        bare = {"PATH": os.environ["PATH"], "PYTHONPATH": str(Path(__file__).parents[2])}
        with patch.dict(os.environ, bare, clear=True):
            multiprocessing.forkserver.ensure_running()
        await asyncio.to_thread(self._process.start)
        writing.close()
        self.pid, self.stdout = self._process.pid, asyncio.StreamReader()
        protocol = asyncio.StreamReaderProtocol(self.stdout)
        await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, reading)
        return self

    @property
    def returncode(self):
        return self._process.exitcode

    async def wait(self):
        while self.returncode is None:
            await asyncio.sleep(0.01)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def terminate(self):
        self._process.terminate()

    def kill(self):
        self._process.kill()


def _run(module, args, env, cwd, output, log_file):
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    os.chdir(cwd)
    with output, log_file.open("a") as log:
        os.dup2(output.fileno(), sys.stdout.fileno())
        os.dup2(log.fileno(), sys.stderr.fileno())
    sys.argv[1:] = args
    runpy.run_module(module, run_name="__main__")
