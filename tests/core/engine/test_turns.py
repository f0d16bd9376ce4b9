"""A turn from its queue to its end, and what can cut it short."""

import asyncio
from itertools import pairwise

import pytest

from core.conversations.prompt_notes import add_memo, get_memos
from core.conversations.queueing import move_to
from core.conversations.services import Hooks
from core.errors import Refusal
from tests.support.chat import eventually


async def test_a_turn_runs_and_ends_with_what_it_changed(loop):
    loop.add_repo()
    await loop.start()
    chat = await loop.chat("shop")

    turn = await chat.play("[[unasked echo tea > menu.txt]]")

    assert (turn.outcome, await chat.said(turn.id)) == ("done", "Did it.")
    assert [(change.path, change.added) for change in turn.changes] == [("menu.txt", 1)]
    conversation = await chat.row()
    assert (conversation.state, conversation.activity) == ("completed", "")
    assert (conversation.folder / "menu.txt").read_text() == "tea\n"
    assert not (loop.repo / "menu.txt").exists()


async def test_queued_turns_go_one_at_a_time_in_the_order_of_the_queue(loop):
    await loop.start()
    chat = await loop.chat()
    first = await chat.hold()
    second, third, urgent = [await chat.send(f"[[say {word}]]") for word in ("b", "c", "now")]
    await loop.store.run(move_to, await chat.turn(urgent), 0)

    await chat.let_finish()

    turns = [await chat.ended(turn_id) for turn_id in (first, urgent, second, third)]
    assert [await chat.said(turn.id) for turn in turns] == ["Working.", "now", "b", "c"]
    assert all(one.ended_at <= later.started_at for one, later in pairwise(turns))


async def test_stop_ends_the_turn_and_keeps_the_agent_and_the_queue(loop):
    await loop.start()
    chat = await loop.chat()
    held, queued = await chat.hold(), await chat.send("[[say Next.]]")
    agent = chat.agent

    assert await chat.stop()

    stopped = await chat.ended(held)
    assert (stopped.outcome, stopped.detail) == ("stopped", "Stopped by mina.")
    assert (await chat.ended(queued)).outcome == "done"
    assert chat.agent is agent
    assert not await chat.stop()


async def test_an_agent_that_ignores_stop_is_ended(loop):
    await loop.start(limits={"stop_seconds": 0.05})
    chat = await loop.chat()
    held = await chat.hold("[[say Working.]] [[deaf]]")

    await chat.stop()

    stopped = await chat.ended(held)
    assert stopped.outcome == "stopped" and "its process was ended" in stopped.detail
    assert not loop.services.supervisor.running


async def test_stop_does_not_wait_for_a_hook(loop):
    entered = asyncio.Event()

    async def never_done(conversation, turn):
        entered.set()
        await asyncio.Event().wait()

    await loop.start(Hooks(admit=(never_done,)))
    chat = await loop.chat()
    turn_id = await chat.send("Go")
    await eventually(entered.is_set)

    await chat.stop()

    assert (await chat.ended(turn_id)).outcome == "stopped"
    assert chat.agent is None


@pytest.mark.parametrize("hook", ["authorize", "set_up", "admit", "mcp_servers", "context"])
async def test_a_hook_that_refuses_fails_that_turn_alone(loop, hook):
    refusals = [Refusal("The kettle is cold.", fix="Boil it.", output="12 degrees")]

    async def refuse_once(*_):
        if refusals:
            raise refusals.pop()
        return True if hook == "admit" else []

    loop.add_repo()
    await loop.start(Hooks(**{hook: (refuse_once,)}))
    chat = await loop.chat("shop" if hook == "set_up" else "notes")

    failed = await chat.play("Refused")

    assert (failed.outcome, failed.output) == ("failed", "12 degrees")
    assert failed.detail == "The kettle is cold. Boil it."
    later = await chat.play("[[recall]]")
    assert (later.outcome, await chat.said(later.id)) == ("done", "Earlier: ")


async def test_a_prompt_is_its_notes_then_its_context_then_its_text(loop):
    async def context(conversation, turn, link):
        return [{"type": "text", "text": "Some context"}]

    await loop.start(Hooks(context=(context,)))
    chat = await loop.chat()
    await chat.run(add_memo, "A note")

    said = await chat.said((await chat.play("[[echo]]")).id)

    assert said.index("A note") < said.index("Some context") < said.index("From mina:")
    assert await chat.run(get_memos) == {}


async def test_an_agent_that_gives_nothing_fails_the_turn_and_is_still_owed_its_notes(loop):
    await loop.start()
    chat = await loop.chat()
    await chat.run(add_memo, "A note")

    turn = await chat.play("[[nothing]]")

    assert turn.outcome == "failed" and "gave nothing" in turn.detail
    assert list((await chat.run(get_memos)).values()) == ["A note"]


async def test_an_agent_that_dies_interrupts_its_turn_and_comes_back_with_its_history(loop):
    await loop.start()
    chat = await loop.chat()

    turn = await chat.play("Kettle [[say Boiling.]] [[crash Out of water]]")

    assert turn.outcome == "interrupted" and "Out of water" in turn.output
    assert await chat.said(turn.id) == "Boiling."
    said = await chat.said((await chat.play("[[recall]]")).id)
    assert "Kettle" in said and "REPLAYED" not in said


async def test_an_agent_that_never_answers_fails_the_turn_and_frees_its_slot(loop):
    loop.script_agent(hang=["initialize"])
    await loop.start(limits={"start_seconds": 0.05, "live_agents": 1})
    chat = await loop.chat()

    turn = await chat.play("Go")

    assert turn.outcome == "failed" and "did not start within 0.05 seconds" in turn.detail
    assert loop.services.pool.has_room and not loop.services.supervisor.running


async def test_a_session_that_cannot_be_reloaded_is_not_replaced_unasked(loop):
    await loop.start()
    chat = await loop.chat()
    await chat.play("Go")
    session_id = (await chat.row()).session_id
    await loop.engine.end_agent(chat.id)
    loop.script_agent(errors={"session/load": -32002})

    assert (await chat.play("Go on")).outcome == "unloadable"
    assert (await chat.row()).session_id == session_id


async def test_the_thread_is_told_of_a_quiet_agent(loop):
    await loop.start(limits={"quiet_seconds": 0.05})
    chat = await loop.chat()
    held = await chat.hold()

    assert "has been quiet for 0.05 seconds" in await eventually(chat.notices)
    assert (await chat.turn(held)).state == "running"
