import asyncio
import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from core.errors import Refusal
from core.processes.descendants import take_census
from core.processes.supervisor import Supervisor
from tests.support.chat import eventually
from tests.support.daemon import ROOT
from tests.support.real_agents import require

STRAYS = {
    "a launcher's child": "sleep 1000 &",
    "in a session of its own": "setsid sleep 1000 &",
    "an orphan in a session of its own": "(setsid sleep 1000 &) ;",
    "with no environment, in a session of its own": "env -i setsid sleep 1000 &",
    "an orphan with no environment": "(env -i sleep 1000 &) ;",
}


async def start_strays(site):
    script = " ".join(STRAYS.values()).replace("sleep 1000", "sh -c 'echo $$; exec sleep 1000'")
    process = await site.start("sh", "-c", f"{script} cat")
    return process, [psutil.Process(int(await process.stdout.readline())) for _ in STRAYS]


def alive(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(is_alive, processes))


async def test_ending_a_launch_ends_its_descendants_and_no_others(site):
    site.move(isolation="host")
    await site.supervisor.end_all()
    (process, strays), (neighbour, spared) = await start_strays(site), await start_strays(site)
    assert set(strays) < process.family(take_census())

    await process.end()
    await eventually(lambda: not alive(strays))
    assert alive(spared) == spared and site.supervisor.running == {neighbour}


async def test_the_next_daemon_ends_what_was_left_and_spares_strangers(site):
    site.move(isolation="host")
    _, strays = await start_strays(site)
    another_daemons = {"THREADHAND_MARK_000000000000": "mark"}
    with subprocess.Popen(["sleep", "60"], env=another_daemons, start_new_session=True) as other:
        await Supervisor(site.config).end_all()
        await eventually(lambda: not alive(strays))
        untouched = other.poll() is None
        other.kill()
    assert untouched


def test_a_stranger_with_the_id_of_a_process_that_has_gone_is_spared(tmp_path):
    unshare = ["unshare", "--pid", "--fork", "--mount-proc"]
    unshare += ["--map-root-user"] if os.geteuid() else []
    can = shutil.which("unshare") and not subprocess.run([*unshare, "true"]).returncode
    require(can, "No pid namespace can be made here.")
    command = [sys.executable, "-m", "tests.core.processes.reused_ids", tmp_path]
    said = subprocess.check_output([*unshare, *command], cwd=ROOT, text=True)
    assert said == f"{[-signal.SIGTERM] * 2}\n"


async def test_processes_from_before_a_launch_are_not_looked_at(site, monkeypatch):
    site.move(isolation="host")
    await site.supervisor.end_all()
    process, looked_at, getsid = await site.start("cat"), [], os.getsid
    monkeypatch.setattr(os, "getsid", lambda pid: looked_at.append(pid) or getsid(pid))
    await process.end()
    assert process.pid in looked_at and not {1, os.getppid()} & set(looked_at)


@pytest.mark.parametrize("level", ["host", "sandbox"])
async def test_a_missing_program_is_named(site, level):
    site.move(isolation=level)
    with pytest.raises(Refusal, match=r"Agent could not be started.*`no-such-agent`"):
        await site.start("no-such-agent")


async def test_a_start_that_is_cancelled_leaves_no_process(site, monkeypatch):
    """The child outlives its parent, as bubblewrap's does when that is killed early."""
    site.move(isolation="host")
    told, popen = site.work / "child", subprocess.Popen

    def cancel_once_it_runs(*args, **options):
        process = popen(*args, **options)
        while not (told.exists() and told.read_text()):
            time.sleep(0.01)
        starting.cancel()
        return process

    monkeypatch.setattr(subprocess, "Popen", cancel_once_it_runs)
    starting = asyncio.create_task(site.start("sh", "-c", "sleep 1000 & echo $! > child; wait"))
    await eventually(starting.done)
    assert starting.cancelled() and not site.supervisor.running
    pid = int(told.read_text())
    await eventually(lambda: not psutil.pid_exists(pid) or not alive([psutil.Process(pid)]))
