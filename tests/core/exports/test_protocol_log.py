"""What the protocol log keeps, and what it must not."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.delivery.masking import MASK, Masker
from core.exports.guarded_calls import GuardedCalls
from core.exports.protocol_log import (
    KEPT_LINES,
    ProtocolLog,
    SessionFilter,
    protocol_text,
    redacted,
)
from core.requests.guarded import Guard

SECRET = "Zq8vK2mXw9Lp4Tn7"
HIDE = Masker([SECRET])
with_secret = st.builds(lambda lead: "." * lead + SECRET, st.sampled_from([0, 3990, 11_990]))
json_values = st.recursive(
    st.none() | st.integers() | with_secret,
    lambda inner: st.lists(inner) | st.dictionaries(st.just("text") | with_secret, inner),
    max_leaves=6,
)


def update(**fields):
    return {"method": "session/update", "params": {"sessionId": "s", "update": fields}}


@settings(max_examples=50)
@given(json_values)
def test_no_part_of_a_secret_is_kept_wherever_it_stands(value):
    assert SECRET[:8] not in json.dumps(redacted(value, HIDE))


@pytest.mark.parametrize(
    "message",
    [{"env": [{"name": "A", "value": "plain"}]}, {"headers": {"A": "plain"}}, {"apiKey": "plain"}],
)
def test_values_that_are_often_secrets_are_hidden_though_unknown(message):
    ordinary = {"cwd": "/shop"}
    assert redacted(message | ordinary, HIDE) == dict.fromkeys(message, MASK) | ordinary


async def logged(loop, messages):
    await loop.start()
    chat, log = await loop.chat(), ProtocolLog(loop.store, HIDE)
    log.add("deleted", True, {"method": "initialize"})
    for message in messages:
        log.add(chat.id, False, message)
    await log.flush()
    return [json.loads(line) for line in (await chat.run(protocol_text)).splitlines()]


async def test_streamed_text_is_only_counted(loop):
    halves = (SECRET[:8], SECRET[8:])
    chunks = [update(sessionUpdate="agent_message_chunk", content=half) for half in halves]

    streamed, answer = await logged(loop, [*chunks, {"id": 1, "result": SECRET}])

    del streamed["at"]
    assert streamed == {"from": "agent", "streamed": "agent_message_chunk", "chunks": 2}
    assert answer["result"] == MASK


async def test_only_the_newest_lines_are_kept(loop):
    lines = await logged(loop, [{"id": number} for number in range(KEPT_LINES + 5)])
    assert [line["id"] for line in lines] == list(range(5, KEPT_LINES + 5))


def test_one_conversation_is_picked_out_of_a_shared_process():
    traffic = [
        (True, True, {"id": 1, "method": "session/new", "params": {"cwd": "/ours"}}),
        (False, True, {"id": 2, "method": "session/new", "params": {"cwd": "/theirs"}}),
        (False, False, {"id": 2, "result": {"sessionId": "theirs"}}),
        (True, False, {"id": 1, "result": {"sessionId": "ours"}}),
        (True, True, {"id": 3, "method": "session/prompt", "params": {"sessionId": "ours"}}),
        # The agent numbers its own calls, so this 3 and its answer are not of that prompt.
        (False, False, {"id": 3, "method": "ask", "params": {"sessionId": "theirs"}}),
        (False, True, {"id": 3, "result": {}}),
        (True, False, {"id": 3, "result": {}}),
    ]
    picks = SessionFilter("/ours")
    for is_ours, outgoing, message in traffic:
        assert picks(outgoing, message) == is_ours, message


def test_the_text_of_a_guarded_file_is_hidden_also_where_its_name_is_not_repeated(tmp_path):
    hide = GuardedCalls(Guard(tmp_path, {}, []), tmp_path)
    ordinary = update(toolCallId="a", locations=[{"path": "menu.txt"}], rawOutput="tea")

    assert hide(ordinary) == ordinary
    reading = hide(update(toolCallId="b", title="Read", rawInput={"file_path": ".env"}))
    assert reading == update(toolCallId="b", title="Read", rawInput=MASK)
    assert hide(update(toolCallId="b", rawOutput="A=1")) == update(toolCallId="b", rawOutput=MASK)
