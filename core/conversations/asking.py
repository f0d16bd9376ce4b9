"""An agent's requests: turned into rows, and answered from them.

The live call is optional. Without one, an answer becomes the conversation's next prompt.
"""

import time
from dataclasses import asdict

from core.agents.profiles import Profile
from core.agents.traffic import Ask, Json
from core.config import Config
from core.conversations.memos import quoted
from core.conversations.records import get_conversation
from core.conversations.transcript import Scribe, close_reply
from core.conversations.turns import Prompt, get_turn, queue_turn, running_turn
from core.delivery.plain import shorten
from core.requests import approvals
from core.requests.actions import read_action
from core.requests.rows import get_request, mark_delivered, open_request, requests_in_state
from core.store import Db


def take_ask(
    db: Db, config: Config, conversation_id: str, profile: Profile, ask: Ask
) -> int | Json:
    """Returns the id of the request that it opened, or the response when nobody need be asked."""
    if ask.method == "elicitation/create":
        return {"action": "decline"}
    now = time.time()
    turn = running_turn(db, conversation_id)
    if turn and turn.state == "stopping":
        return approvals.CANCELLED
    turn_id = turn.id if turn else None
    scribe = Scribe(db, conversation_id, turn_id)
    call = scribe.put_tool_call(ask.params["toolCall"])
    scribe.finish()
    action = read_action(call, profile, get_conversation(db, conversation_id).workspace(config).cwd)
    first = approvals.choices_for(ask.params["options"])[0]
    if first.allows and approvals.spend_grant(db, conversation_id, action, now):
        return approvals.response_for(first)
    close_reply(db, conversation_id)
    body = {"action": asdict(action), "options": ask.params["options"]}
    title = shorten(action.summary, 120)
    return open_request(db, conversation_id, turn_id, "approval", title, body, now)


def take_responses(db: Db, request_ids: list[int]) -> dict[int, Json]:
    """What to answer to those live calls whose requests have closed."""
    responses = {}
    for request_id in request_ids:
        request = get_request(db, request_id)
        if request is None or request.state == "withdrawn":
            responses[request_id] = approvals.CANCELLED
        elif mark_delivered(db, request_id):
            responses[request_id] = approvals.response_for(approvals.chosen(request))
    return responses


def queue_late_answers(db: Db, conversation_id: str, live: list[int], now: float) -> None:
    """Turn each answer that no call is waiting for into a prompt."""
    for request in reversed(requests_in_state(db, conversation_id, "settled")):
        if request.id in live or not request.answer or not mark_delivered(db, request.id):
            continue
        answer = request.answer
        if approvals.chosen(request).allows:
            action = approvals.action_of(request)
            approvals.add_grant(db, conversation_id, action, answer.person, once=True)
        text = approvals.late_answer_text(request)
        if turn := get_turn(db, request.turn_id):
            text += f"\nThen go on with the prompt that you were working on:\n{quoted(turn.text)}"
        author = (turn.author, turn.author_name) if turn else (answer.person, answer.name)
        queue_turn(db, conversation_id, Prompt(*author, text, "answer"), now, first=True)
