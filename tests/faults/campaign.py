"""One seeded run: the real daemon on Slack and Discord, people at work, and faults between."""

import asyncio
import time
import traceback
from collections import Counter

from tests.faults import kills, machine, platforms
from tests.faults.promises import (
    breaches_in_threads,
    breaches_of_privacy,
    breaches_on_the_machine,
)
from tests.faults.work import checks_of_files, leave_work_behind
from tests.faults.world import make_world
from tests.support.chat import PATIENCE

FAULTS = (*platforms.FAULTS, *machine.FAULTS, *kills.FAULTS)
_AT_WORK = "SELECT 1 FROM conversation_rows WHERE status = 'running'"
_BUSY = """
SELECT 'turn ' || id FROM turns WHERE state != 'ended'
UNION SELECT 'request ' || id FROM requests WHERE state IN ('open', 'settled')
UNION SELECT key FROM showings WHERE drawn < version AND platform != 'web'
UNION SELECT key FROM intake WHERE message IS NOT NULL
"""


async def run_campaign(folder, seed, faults, kinds=FAULTS):
    """Returns the broken promises, and how many faults of each kind were injected.

    The seed fixes the choices, though not the timing. Each round has every kind once.
    """
    async with make_world(folder, seed) as world:
        await leave_work_behind(world)
        await world.people.start_thread(world.slack)
        injected = Counter()
        try:
            await _work_under_faults(world, _inject(world, kinds, faults, injected))
        except AssertionError as error:
            return [f"Work did not go on: {error}"], injected
        if world.people.may_look:
            await world.people.reply(world.people.chats[0], "looking")
            await world.people.start_thread(world.discord, "looking")
        breaches = await _settle(world)
        breaches += await _run_checks([*world.afterwards, *checks_of_files(world)])
        breaches += breaches_of_privacy(world)
        await world.daemon.stop()
        return [*breaches, *breaches_on_the_machine(world.daemon)], injected


async def _inject(world, kinds, faults, injected):
    while (left := faults - injected.total()) > 0:
        for fault in world.chance.sample(kinds, min(left, len(kinds))):
            await asyncio.sleep(world.chance.uniform(0, 0.4))
            with world.daemon.log_file.open("a") as log:
                print(f"Fault: {fault.__name__}", file=log)
            await fault(world)
            injected[fault.__name__] += 1


async def _work_under_faults(world, injection):
    injecting = asyncio.create_task(injection)
    while not injecting.done():
        # On a slow machine, work would pile up and every turn be cut off before it began.
        is_behind = len(world.daemon.query(_AT_WORK)) > 3
        await (world.people.click_somewhere() if is_behind else world.people.act())
        await asyncio.sleep(world.people.chance.uniform(0, 0.6))
    await injecting


async def _settle(world):
    """Answer all that is open, and wait until nothing moves and every promise holds."""
    people, deadline = world.people, time.monotonic() + 5 * PATIENCE
    while True:
        for chat in people.chats if not people.clicking else ():
            await people.click(chat, ["mina"])
        await asyncio.sleep(0.5)
        is_late = time.monotonic() > deadline
        breaches = [f"{row[0]} is unfinished" for row in world.daemon.query(_BUSY)]
        if is_late or not breaches:
            breaches += [breach async for breach in breaches_in_threads(world)]
        if is_late or not breaches:
            break
    for task in people.clicking:
        task.cancel()
    return breaches


async def _run_checks(checks):
    at_once = asyncio.Semaphore(4)

    async def run(check):
        async with at_once:
            try:
                await check()
            except (AssertionError, OSError) as error:
                return f"Not so: {getattr(check, 'func', check).__name__}: {_explain(error)}"
        return None

    return list(filter(None, await asyncio.gather(*map(run, checks))))


def _explain(error):
    """Outside pytest a bare `assert` says nothing."""
    return str(error) or traceback.extract_tb(error.__traceback__)[-1].line
