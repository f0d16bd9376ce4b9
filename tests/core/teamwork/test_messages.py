"""Messages between agents and their answers, as rows."""

from pathlib import Path

import pytest

from core.conversations.creating import StartSpec, create_conversation
from core.conversations.prompt_notes import get_memos
from core.conversations.records import get_conversation
from core.conversations.stopping import stop_conversation
from core.conversations.transcript import TranscriptWriter
from core.conversations.turns import (
    Ending,
    Prompt,
    drop_queued_turn,
    end_turn,
    get_turn,
    queue_turn,
    queued_turns,
    running_turn,
    start_next_turn,
)
from core.delivery.places import console_thread
from core.errors import Refusal
from core.teamwork.final_turn import final_turn
from core.teamwork.messages import ANSWER_CHARS, deliver_answers, record_errand, stop_if_too_long
from tests.support.in_memory import Desk


class Pair(Desk):
    """The desk's conversation is in a person's turn, and has another to send messages to."""

    def __init__(self):
        super().__init__(Path(__file__).parent)
        spec, place = StartSpec("shop", "helper", "host"), console_thread("other")
        owner = self.person("OWNER")
        self.other = create_conversation(self.db, self.config, spec, owner, place, "Help", self.now)
        self.prompt()
        self.next_turn()

    def message(self, sender_id, target_id):
        sender, target = (get_conversation(self.db, each) for each in (sender_id, target_id))
        turn_id = queue_turn(self.db, target_id, Prompt(sender.owner, "", "How hot?"), self.now)
        record_errand(self.db, self.config, sender, target, turn_id, "Sent to")
        return turn_id

    def finish(self, conversation_id, said="", outcome="done", detail=""):
        """End its running turn, or play its next."""
        db = self.db
        turn = running_turn(db, conversation_id) or start_next_turn(db, conversation_id, self.now)
        writer = TranscriptWriter(db, conversation_id, turn.id)
        writer.add_text("text", said)
        writer.finish()
        ended = end_turn(db, turn, Ending(outcome, detail), self.now)
        deliver_answers(db, self.now)
        return ended


@pytest.fixture
def pair():
    return Pair()


def test_an_answer_comes_back_once_as_a_turn_of_the_senders(pair):
    sent = get_turn(pair.db, pair.message(pair.id, pair.other))
    assert sent.author_name == f"the agent scripted ({pair.id})"
    deliver_answers(pair.db, pair.now)
    assert queued_turns(pair.db, pair.id) == []

    pair.finish(pair.other, "Boiling.")
    deliver_answers(pair.db, pair.now)

    (answer,) = queued_turns(pair.db, pair.id)
    assert answer.author_name == f"the agent helper ({pair.other})"
    assert answer.text.endswith("\n> Boiling.")


@pytest.mark.parametrize(
    ("said", "outcome", "ending"),
    [
        ("", "done", "> (It said nothing.)"),
        ("Half.", "failed", "> Half.\n> \n> (Its turn did not finish. It broke.)"),
        ("cut" + "x" * ANSWER_CHARS, "done", "> …" + "x" * ANSWER_CHARS),
    ],
    ids=["empty", "failed", "long"],
)
def test_an_answer_says_what_it_lacks(pair, said, outcome, ending):
    pair.message(pair.id, pair.other)
    pair.finish(pair.other, said, outcome, "It broke.")
    assert queued_turns(pair.db, pair.id)[0].text.endswith(ending)


@pytest.mark.parametrize(("sender", "target"), [("stopped", "done"), ("done", "stopped")])
def test_after_a_stop_on_either_side_the_answer_starts_no_turn(pair, sender, target):
    pair.message(pair.id, pair.other)
    pair.finish(pair.id, outcome=sender)
    pair.finish(pair.other, "Boiling.", target)

    assert queued_turns(pair.db, pair.id) == []
    (memo,) = get_memos(pair.db, pair.id).values()
    assert "Boiling." in memo


def test_an_agent_that_is_being_stopped_sends_nothing(pair):
    stop_conversation(pair.db, pair.id, "mina", pair.now)
    with pytest.raises(Refusal, match="A person has stopped you"):
        pair.message(pair.id, pair.other)


def test_the_sender_hears_that_its_message_was_withdrawn(pair):
    drop_queued_turn(pair.db, pair.message(pair.id, pair.other))
    deliver_answers(pair.db, pair.now)

    (memo,) = get_memos(pair.db, pair.id).values()
    assert "withdrawn" in memo


def test_the_hops_of_both_agents_count_together_until_a_person_speaks(pair):
    pair.message(pair.id, pair.other)
    start_next_turn(pair.db, pair.other, pair.now)
    for _ in range(pair.config.limits.agent_hops - 1):
        assert not stop_if_too_long(pair.db, pair.config, pair.conversation)
        drop_queued_turn(pair.db, pair.message(pair.other, pair.id))

    for _ in range(2):
        assert stop_if_too_long(pair.db, pair.config, pair.conversation)
    told = pair.db.all("SELECT conversation_id FROM notices WHERE instr(card, 'were stopped')")
    assert sorted(row[0] for row in told) == sorted([pair.id, pair.other])
    with pytest.raises(Refusal, match="which is the limit"):
        pair.message(pair.id, pair.other)

    pair.finish(pair.id)
    pair.prompt()
    pair.next_turn()
    assert not stop_if_too_long(pair.db, pair.config, pair.conversation)


def test_work_that_waited_for_a_person_ends_with_the_turn_that_brings_the_answer(pair):
    request_id = pair.ask("make")
    asked = pair.finish(pair.id, outcome="waiting")
    pair.prompt()
    assert final_turn(pair.db, asked) is None

    pair.answer("OWNER", request_id, "1")
    assert final_turn(pair.db, asked) is None
    pair.next_turn()
    assert final_turn(pair.db, asked) is None

    answered = pair.finish(pair.id, "Made.")
    assert final_turn(pair.db, asked) == answered
    pair.finish(pair.id, "Something else.")
    assert final_turn(pair.db, asked) == answered
