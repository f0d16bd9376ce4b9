"""What a new engine makes of the rows and the processes that the last one left."""

import asyncio
import time

from core.conversations.stopping import retry_turn, stop_conversation
from core.processes.launch import Launch, Workspace, environment
from tests.support.chat import PATIENCE
from tests.support.turn_loop import ALLOW


async def test_a_cut_off_turn_lists_its_changes_and_the_queue_goes_on(loop):
    loop.add_repo()
    await loop.start()
    chat = await loop.chat("shop")
    held = await chat.hold("[[unasked echo tea >> menu.txt]] [[wait go]]")
    queued = await chat.send("[[say Next.]]")

    await loop.restart()

    turn = await chat.turn(held)
    assert (turn.outcome, turn.detail) == ("interrupted", "Threadhand restarted during this turn.")
    assert [change.path for change in turn.changes] == ["menu.txt"]
    assert (await chat.ended(queued)).outcome == "done"
    assert (await chat.folder() / "menu.txt").read_text() == "tea\n"


async def test_a_retry_takes_over_the_checkpoint_of_the_turn_that_was_cut_off(loop):
    loop.add_repo()
    await loop.start()
    chat = await loop.chat("shop")
    held = await chat.hold("[[unasked echo tea >> menu.txt]] [[wait ../go]]")
    await loop.restart()
    (await chat.folder() / "../go").touch()
    cut_off = await chat.turn(held)

    await loop.store.run(retry_turn, cut_off, loop.person(), time.time())

    retried = await chat.ended_after(held)
    assert (retried.outcome, retried.before_tree) == ("done", cut_off.before_tree)
    assert [(change.path, change.added) for change in retried.changes] == [("menu.txt", 2)]


async def test_a_stop_that_was_stored_before_the_crash_holds(loop):
    await loop.start()
    chat = await loop.chat()
    held = await chat.hold()
    await loop.engine.close()
    await chat.run(stop_conversation, "mina", time.time())

    await loop.restart()

    turn = await chat.turn(held)
    assert (turn.outcome, turn.detail) == ("stopped", "Stopped by mina.")


async def test_an_answer_that_was_stored_before_the_crash_is_delivered(loop):
    await loop.start()
    chat = await loop.chat()
    asking = await chat.send("[[run echo once >> ran.txt]]")
    await chat.request()
    await loop.engine.close()
    await chat.answer(ALLOW)

    await loop.restart()

    assert (await chat.turn(asking)).outcome == "waiting"
    assert (await chat.ended_after(asking)).outcome == "done"
    assert (await chat.folder() / "ran.txt").read_text() == "once\n"


async def test_the_processes_of_the_last_engine_are_ended(loop):
    await loop.start()
    workspace = Workspace("old", "host", loop.folder, loop.folder)
    launch = Launch("Left", ("sleep", "60"), environment(loop.config), workspace)
    supervisor, store = loop.services.supervisor, loop.store
    left = await supervisor.start(launch)

    await loop.start()

    assert await asyncio.wait_for(left.wait(), PATIENCE) < 0
    await supervisor.end_all()
    store.close()
