"""One seeded run: the real daemon on Slack and Discord, people at work, and faults between."""

import asyncio
import random
import subprocess
from collections import Counter
from contextlib import AsyncExitStack
from pathlib import Path

from tests.faults.injections import Injections
from tests.faults.people import People
from tests.faults.promises import breaches_in_threads, breaches_on_the_machine
from tests.support.daemon import SCRIPTED_AGENT, Daemon
from tests.support.discord.driver import Driver as Discord
from tests.support.slack.driver import Driver as Slack

_SETTLING_SECONDS = 60
_BUSY = """
SELECT 'turn ' || id FROM turns WHERE state != 'ended'
UNION SELECT 'request ' || id FROM requests WHERE state IN ('open', 'settled')
UNION SELECT key FROM showings WHERE drawn < version AND platform != 'web'
UNION SELECT key FROM intake WHERE message IS NOT NULL
"""


async def run_campaign(folder, seed, faults):
    """Returns the broken promises, and how many faults of each kind were injected.

    The seed fixes the choices, though not the timing. The data is on a small disk of its own.
    """
    async with AsyncExitStack() as stack:
        disk, ledger = folder / "disk", folder / "ledger"
        disk.mkdir()
        ledger.touch()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", disk], check=True)
        stack.callback(subprocess.run, ["umount", "--lazy", disk])
        platforms = [Slack(), Discord()]
        for platform in platforms:
            await platform.start()
            stack.push_async_callback(platform.close)
            for number in range(3):
                platform.channel(f"room{number}")
        daemon = Daemon(folder, *platforms)
        daemon.data_dir = disk / "data"
        stack.push_async_callback(daemon.stop)
        command = [*SCRIPTED_AGENT[:-1], str(Path(__file__).with_name("agent.py"))]
        await daemon.start(
            data_dir=str(daemon.data_dir),
            sandbox={"read": [SCRIPTED_AGENT[-1]], "write": [str(ledger)]},
            worktree_root=str(disk / "worktrees"),
            agents={"scripted": {"command": command, "env": {"LEDGER": str(ledger)}}},
            limits={"spares": 1, "live_agents": 5, "conversations_per_minute": 1000},
        )
        people = People(platforms, random.Random(f"people {seed}"))
        injections = Injections(daemon, *platforms, people, random.Random(f"faults {seed}"))
        injected = await _work_under_faults(people, injections, faults)
        breaches = await _settle(daemon, people, ledger)
        await daemon.stop()
        return [*breaches, *breaches_on_the_machine(daemon)], injected


async def _work_under_faults(people, injections, faults):
    injected, chance = Counter(), injections.chance

    async def inject():
        while injected.total() < faults:
            for kind in chance.sample(injections.kinds(), len(injections.kinds())):
                await asyncio.sleep(chance.uniform(0, 0.5))
                await getattr(injections, kind)()
                injected[kind.removeprefix("break_")] += 1

    injecting = asyncio.create_task(inject())
    while not injecting.done():
        await people.act()
        await asyncio.sleep(people.chance.uniform(0, 0.3))
    await injecting
    return injected


async def _settle(daemon, people, ledger):
    """Answer all that is open, and wait until nothing moves and every promise holds."""
    for _ in range(_SETTLING_SECONDS * 2):
        for platform, thread in people.threads if not people.clicking else ():
            await people.click(platform, thread, ["mina"])
        await asyncio.sleep(0.5)
        breaches = [f"{row[0]} is unfinished" for row in daemon.query(_BUSY)]
        breaches += [breach async for breach in breaches_in_threads(daemon, people, ledger)]
        if not breaches:
            break
    for task in people.clicking:
        task.cancel()
    return breaches
