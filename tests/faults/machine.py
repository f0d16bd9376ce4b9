"""Faults of the machine and its repository. Each undoes whatever would last."""

import asyncio
import os
import shutil
import signal
from contextlib import suppress

import psutil

from tests.support.chat import eventually
from tests.support.repos import git

DAY = 86_400
_REMOTE = """#!/bin/sh
while [ -e {gate} ]; do : > {gate}-$1; sleep 0.05; done
exec git "$@"
"""


async def killed_daemon(world):
    await world.daemon.kill()
    await world.a_moment()
    await world.daemon.start()


async def killed_agent(world):
    agents = [each for each in world.daemon.agent_processes() if _is_an_agent(each)]
    if agents:
        with suppress(psutil.NoSuchProcess):
            world.chance.choice(agents).kill()


def _is_an_agent(process):
    """Or its MCP relay, or the process behind that."""
    with suppress(psutil.NoSuchProcess):
        return process.name().startswith("python")
    return False


async def full_disk(world):
    filler = world.daemon.data_dir.parent / "filler"
    with filler.open("wb") as file, suppress(OSError):
        os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(filler).free)
    await world.a_moment()
    filler.unlink()


async def sleep(world):
    """The services forget its sockets meanwhile. On waking these look open for a while."""
    daemon, sockets = world.daemon.process, world.slack.server.sockets
    gateway = world.discord.server.gateway
    daemon.send_signal(signal.SIGSTOP)
    try:
        sockets.losing = True
        for transport in sockets.open.values():
            transport.pause_reading()  # No ping is answered.
        gateway.forget_sessions()
        for platform in (world.slack, world.discord):
            await world.people.start_thread(platform)
        await world.people.reply(world.chance.choice(world.people.recent()))
        world.clocks.pass_time(world.chance.uniform(300, 900))
    finally:
        daemon.send_signal(signal.SIGCONT)
    await world.a_moment()
    await world.a_moment()
    sockets.cut()
    sockets.losing = False
    gateway.cut()
    gateway.restore()


async def clock_jump(world):
    """It is wrong for a moment, while the daemon runs."""
    error = world.chance.choice([-1, 1]) * world.chance.choice([600, DAY, 400 * DAY])
    world.clocks.set_error(error)
    await world.people.start_thread(world.any_platform())
    await world.a_moment()
    world.clocks.set_error(0)


async def wrong_clock_at_start(world):
    """By 400 days. People write while the daemon is down."""
    await world.daemon.kill()
    await world.people.start_thread(world.any_platform())
    world.clocks.set_error(world.chance.choice([400, 400, -400]) * DAY)
    await world.daemon.start()
    await world.a_moment()
    world.clocks.set_error(0)


async def changed_config(world):
    daemon, chance = world.daemon, world.chance
    await chance.choice([daemon.stop, daemon.kill])()
    await daemon.start(
        worktree_root=str(daemon.data_dir.with_name(chance.choice(["worktrees", "elsewhere"]))),
        limits={"spares": chance.choice([None, 0, 1]), "live_agents": chance.choice([None, 5])},
        repos={
            "shop": {
                "base": chance.choice([None, "main"]),
                "setup": chance.choice([None, ["true"]]),
                "rules": chance.choice([None, [{"action": "deny", "command": "rm"}]]),
            }
        },
    )


async def git_gc(world):
    """It may lose a race with the daemon's git, and then it fails."""
    collecting = await asyncio.create_subprocess_exec(
        *("git", "-C", world.daemon.repo, "gc", "--quiet", "--prune=now"),
        env=world.daemon.env,
        stderr=asyncio.subprocess.DEVNULL,
    )
    await collecting.wait()


async def hanging_remote(world):
    """A push and every fetch wait, while other work has to go on."""
    daemon, gate, remote = (
        world.daemon,
        world.daemon.folder / "gate",
        world.daemon.folder / "remote",
    )
    if not remote.exists():
        remote.write_text(_REMOTE.format(gate=gate))
        remote.chmod(0o755)
        git(daemon.repo, "config", "remote.origin.uploadpack", f"{remote} upload-pack")
        git(daemon.repo, "config", "remote.origin.receivepack", f"{remote} receive-pack")
    mina, thread = await world.start_work("[[unasked touch a; git add a; git commit -qm Push]]")
    pushing = gate.with_name("gate-receive-pack")
    pushing.unlink(missing_ok=True)
    gate.touch()
    try:
        await mina.reply(thread, "!push")
        await eventually(pushing.exists, lambda: thread._describe("the push begin"))
        await world.start_work("[[unasked touch meanwhile]]")
    finally:
        gate.unlink()

    async def the_push_arrives():
        await mina.reply(thread, "!push")
        branch = f"agent/{await daemon.id_of(thread)}"
        await eventually(lambda: git(world.github.remote, "branch", "--list", branch), thread.text)
        assert git(world.github.remote, "log", "-1", "--format=%s", branch) == "Push"

    world.afterwards.append(the_push_arrives)


FAULTS = (
    killed_daemon,
    killed_agent,
    full_disk,
    sleep,
    clock_jump,
    wrong_clock_at_start,
    changed_config,
    git_gc,
    hanging_remote,
)
