"""What the header, a reply and a result make of an agent's updates."""

import pytest

from bot.features.thread.header_card import header_card
from bot.features.thread.reply_cards import reply_card
from bot.features.thread.result_card import result_card
from core.agents.profiles import Profile
from core.agents.traffic import Update
from core.conversations.records import update_conversation
from core.conversations.turns import Ending, end_turn
from core.delivery.plain import card_text
from core.engine.updates import record_updates
from tests.support.in_memory import Desk


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


@pytest.fixture
def turn(desk):
    desk.prompt()
    return desk.next_turn()


def send(desk, turn, kind, **body):
    update = Update({"sessionUpdate": kind, **body})
    record_updates(desk.db, desk.id, turn.id, Profile("Other"), [update])


def test_the_header_shows_context_and_never_takes_an_unknown_cost_for_none(desk, turn):
    def header_after(amount):
        cost = {"amount": amount, "currency": "USD"}
        send(desk, turn, "usage_update", used=50, size=200, cost=cost)
        return card_text(header_card(desk.db, desk.config, desk.id))

    assert "Context: 25% · Cost: unknown" in header_after(0)
    assert "Cost: $1.50" in header_after(1.5)


def test_an_agents_title_replaces_the_first_but_not_a_persons(desk, turn):
    for offered, title in (("From OWNER: Task", "Task"), ("Cart totals", "Cart totals")):
        send(desk, turn, "session_info_update", title=offered)
        assert desk.conversation.title == title
    update_conversation(desk.db, desk.id, title="Mine", title_fixed=True)
    send(desk, turn, "session_info_update", title="Theirs")
    assert desk.conversation.title == "Mine"


def test_a_sub_agents_calls_fold_under_their_parent(desk, turn):
    send(desk, turn, "tool_call", toolCallId="parent", title="Explore")
    child = {"_meta": {"claudeCode": {"parentToolUseId": "parent"}}}
    for name in "abc":
        send(desk, turn, "tool_call", toolCallId=name, title=f"Read {name}", **child)
    (steps,) = reply_card(desk.db, desk.config, desk.db.value("SELECT id FROM replies")).blocks
    shown = [(step.text, step.depth) for step in steps.steps]
    assert shown == [("Explore", 0), ("Read c (after 2 calls)", 1)]


@pytest.mark.parametrize(("seconds", "notified"), [(59, ()), (61, ("slack:OWNER",))])
def test_a_turn_of_over_a_minute_notifies_its_owner(desk, turn, seconds, notified):
    end_turn(desk.db, turn, Ending("done"), turn.started_at + seconds)
    assert result_card(desk.db, desk.config, turn.id).notify == notified
