"""Run as the first process of a pid namespace, where the next id can be chosen."""

import asyncio
import subprocess
import sys
from pathlib import Path

from core.config import Config
from core.processes.launch import Launch, Workspace
from core.processes.supervisor import Supervisor


def start_as(pid):
    """A stranger that has this id, and leads the session of that id."""
    Path("/proc/sys/kernel/ns_last_pid").write_text(str(pid - 1))
    stranger = subprocess.Popen(["sleep", "60"], start_new_session=True)
    assert stranger.pid == pid
    return stranger


async def main(folder):
    config = Config(data_dir=folder, isolation="host")
    supervisor = Supervisor(config)
    await supervisor.end_all()
    launch = Launch("Agent", ("/bin/true",), {}, Workspace("", "host", folder, folder))
    ended, forgotten = await supervisor.start(launch), await supervisor.start(launch)
    await asyncio.gather(ended.wait(), forgotten.wait())
    strangers = [start_as(each.pid) for each in (ended, forgotten)]
    await ended.end()
    await Supervisor(config).end_all()  # As after `kill -9`.
    await supervisor.end_all()
    for stranger in strangers:
        stranger.terminate()
    print([stranger.wait() for stranger in strangers])


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
