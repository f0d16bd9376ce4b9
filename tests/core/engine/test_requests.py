"""Turns that wait for a person: at a gate before they are sent, or at the agent's request."""

import time

import pytest

from core.conversations.services import Hooks
from core.engine.gates import admit_by_settings
from core.requests.rows import get_request
from tests.support.turn_loop import ALLOW, REJECT

ASK = "[[run echo once >> ran.txt]]"


async def runs_in(chat):
    ran = await chat.folder() / "ran.txt"
    return len(ran.read_text().split()) if ran.exists() else 0


@pytest.fixture
async def gated(loop):
    """A conversation whose turns need an admin's word on a file of settings."""
    files = [{"name": "settings.json", "digest": "abc", "text": "{}"}]

    async def admit(conversation, turn):
        return await loop.store.run(admit_by_settings, conversation, turn, files, time.time())

    await loop.start(Hooks(admit=(admit,)))
    return await loop.chat()


async def test_a_turn_that_is_not_admitted_waits_unsent_and_then_goes_first(gated):
    parked = await gated.play("Kettle")
    later = await gated.send("[[recall]]")
    assert parked.outcome == "waiting" and gated.agent is None

    await gated.answer("continue", by="ada")

    await gated.ended(later)
    assert (await gated.turn(parked.id)).outcome == "done"
    assert await gated.said(later) == "Earlier: From mina:\nKettle"


async def test_a_turn_that_is_turned_down_at_its_gate_is_never_sent(gated):
    parked = await gated.play("Kettle")
    later = await gated.send("Lid")

    await gated.answer("stop", by="ada")

    assert (await gated.ended(later)).outcome == "waiting"
    turn = await gated.turn(parked.id)
    assert (turn.outcome, turn.detail) == ("stopped", "Stopped by ada.")
    assert gated.agent is None


@pytest.mark.parametrize(("choice", "runs"), [(ALLOW, 1), (REJECT, 0)])
async def test_an_answer_reaches_the_agent_that_waits_within_its_turn(loop, choice, runs):
    await loop.start()
    chat = await loop.chat()
    turn_id = await chat.send(ASK)
    request = await chat.request()
    assert await runs_in(chat) == 0

    await chat.answer(choice)

    assert (await chat.ended(turn_id)).outcome == "done"
    assert await runs_in(chat) == runs
    assert (await loop.store.run(get_request, request.id)).state == "delivered"


@pytest.mark.parametrize(("choice", "runs"), [(ALLOW, 1), (REJECT, 0)])
async def test_an_answer_after_the_agent_has_gone_is_its_next_prompt(loop, choice, runs):
    await loop.start()
    chat = await loop.chat()
    asking = await chat.send(ASK)
    await chat.request()
    await loop.engine.end_agent(chat.id)
    assert (await chat.ended(asking)).outcome == "waiting"
    later = await chat.send("[[recall]]")

    await chat.answer(choice)

    await chat.ended(later)
    assert "You were interrupted while you waited" in await chat.said(later)
    assert await runs_in(chat) == runs


async def test_a_late_yes_is_good_for_one_run(loop):
    await loop.start()
    chat = await loop.chat()
    asking = await chat.send(ASK)
    await chat.request()
    await loop.engine.end_agent(chat.id)
    await chat.answer(ALLOW)
    assert (await chat.ended_after(asking)).outcome == "done"

    again = await chat.send(ASK)

    assert (await chat.request()).turn_id == again
    assert await runs_in(chat) == 1


async def test_a_note_with_a_rejection_ends_the_turn_and_is_the_next_prompt(loop):
    await loop.start()
    chat = await loop.chat()
    asking = await chat.send(f"{ASK} [[wait go]]")

    await chat.answer("note", note="Use the other kettle.")

    assert (await chat.ended(asking)).outcome == "waiting"
    told = await chat.ended_after(asking)
    assert (told.origin, told.outcome) == ("answer", "done")
    assert "Use the other kettle." in told.text and await runs_in(chat) == 0


async def test_stop_withdraws_the_request(loop):
    await loop.start()
    chat = await loop.chat()
    asking = await chat.send(ASK)
    request = await chat.request()

    await chat.stop()

    turn = await chat.ended(asking)
    assert (turn.outcome, turn.detail) == ("stopped", "Stopped by mina.")
    assert (await loop.store.run(get_request, request.id)).state == "withdrawn"
    assert await runs_in(chat) == 0
