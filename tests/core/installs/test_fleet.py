"""Switching, checking and removing installed versions, under the conversations that use them."""

import json
import shlex

import pytest

from core.agents.catalog import Fault
from core.agents.installed import Install
from core.errors import Refusal
from core.installs.fleet import Fleet, fail_unfinished_jobs, get_job
from core.tasks import Tasks
from tests.support.chat import eventually
from tests.support.daemon import SCRIPTED_AGENT

NAME = "kettle"
WORKS = f"exec {shlex.join(SCRIPTED_AGENT)}"
SAY_VERSION = "[[unasked printf $KETTLE_VERSION]]"


def unpack(loop, version, command=WORKS, **script):
    """A version's folder, as an installer leaves it."""
    folder = loop.services.catalog.installed.installs / version
    folder.mkdir(parents=True)
    (folder / "run").write_text(f"#!/bin/sh\n{command}\n")
    (folder / "run").chmod(0o755)
    return Install(
        version=version,
        way="binary",
        label="Kettle",
        site="",
        folder=version,
        program="run",
        args=(),
        env={"KETTLE_VERSION": version, "SCRIPT": json.dumps(script)},
    )


async def ended(loop, job_id):
    async def look():
        job = await loop.store.run(get_job, job_id)
        return job.has_ended and job

    return await eventually(look)


def version_in_use(loop):
    return loop.services.catalog.installed.get(NAME).version


@pytest.fixture
def tasks():
    return Tasks()


@pytest.fixture
async def fleet(loop, tasks):
    """With version 1 in use."""
    await loop.start()
    await loop.services.catalog.installed.change(
        NAME, installs={"1": unpack(loop, "1")}, version="1"
    )
    yield Fleet(loop.engine, tasks)
    await tasks.close()


async def test_a_switch_waits_for_the_running_turn_and_keeps_the_history(loop, fleet):
    chat = await loop.chat(agent=NAME)
    held = await chat.hold(f"Boil {SAY_VERSION} [[wait go]]")
    later = await chat.send(f"{SAY_VERSION} [[recall]]")

    assert (await ended(loop, await fleet.use(NAME, unpack(loop, "2")))).phase == "done"
    await chat.let_finish()

    assert ((await chat.ended(held)).outcome, await chat.said(held)) == ("done", "1")
    await chat.ended(later)
    assert (await chat.said(later)).startswith("2Earlier: From mina:\nBoil")


@pytest.mark.parametrize(
    "fault",
    [{"command": "exit 1"}, {"errors": {"session/new": -32603}}],
    ids=["does not start", "opens no session"],
)
async def test_a_version_that_does_not_work_is_rolled_back(loop, fleet, fault):
    job = await ended(loop, await fleet.use(NAME, unpack(loop, "2", **fault)))

    assert job.phase == "failed" and "Rolled back: version 1 stays in use." in job.detail
    assert version_in_use(loop) == "1" and NAME not in loop.services.catalog.faults
    assert not loop.services.supervisor.running


async def test_a_version_that_only_lacks_a_sign_in_is_kept(loop, fleet):
    signed_out = unpack(loop, "2", errors={"session/new": -32000})

    job = await ended(loop, await fleet.use(NAME, signed_out))

    assert job.phase == "unready" and version_in_use(loop) == "2"
    assert loop.services.catalog.faults[NAME].signed_out


async def test_a_check_that_passes_clears_the_fault(loop, fleet):
    loop.services.catalog.faults[NAME] = Fault("It did not start.")

    assert (await ended(loop, await fleet.check(NAME))).phase == "done"

    assert NAME not in loop.services.catalog.faults


async def test_an_agent_has_one_job_at_a_time_and_a_restart_fails_it(loop, fleet, tasks):
    job_id = await fleet.use(NAME, unpack(loop, "2", hang=["initialize"]))
    with pytest.raises(Refusal, match="is starting now"):
        await fleet.check(NAME)

    await tasks.close()
    await loop.store.run(fail_unfinished_jobs)

    job = await loop.store.run(get_job, job_id)
    assert job.phase == "failed" and "restarted" in job.detail
    assert version_in_use(loop) == "1"


async def test_uninstalling_ends_that_agent_alone_and_removes_its_folder(loop, fleet):
    using, other = await loop.chat(agent=NAME), await loop.chat()
    held = await using.hold()
    await other.play("Go")

    await fleet.uninstall(NAME, ["1"])

    assert (await using.ended(held)).outcome == "interrupted" and other.agent
    assert not list(loop.services.catalog.installed.installs.iterdir())
    assert f"There is no agent `{NAME}` here" in (await using.play("Go on")).detail
