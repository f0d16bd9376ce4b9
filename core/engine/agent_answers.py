"""Getting answers to the agent: through the call that waits, or else as its next prompt."""

from core.agents.traffic import Json
from core.conversations.askers import TURN_ASKERS, add_askers
from core.conversations.plans import leave_plan_mode
from core.conversations.prompt_notes import quoted
from core.conversations.shared_extras import ANSWERERS, MOVE
from core.conversations.turns import (
    Prompt,
    Turn,
    TurnExtra,
    get_turn,
    last_turn,
    queue_turn,
    running_turn,
)
from core.engine.gates import resume_gated_turn
from core.requests.bodies import Kind
from core.requests.choices import FOR_CONVERSATION, SEPARATE_WORKTREE
from core.requests.grants import add_grant
from core.requests.responses import answer_as_text, cancelled, response_to
from core.requests.rows import (
    Answer,
    Request,
    get_request,
    is_blocked,
    mark_delivered,
    requests_in_state,
)
from core.store import Db

_YIELDING = TurnExtra[int]("yielding")
"""The turn's own id, since a retry copies its extras."""
_TASK = TurnExtra[str]("task")
"""The text of the first turn that was interrupted while it waited."""


def take_responses(db: Db, calls: dict[int, Kind], now: float) -> dict[int, Json]:
    """What to answer to those live calls whose requests have closed."""
    responses = {}
    wordy: list[Request] = []
    for request_id, kind in calls.items():
        request = get_request(db, request_id)
        if request is None or request.state == "withdrawn":
            responses[request_id] = cancelled(kind)
        elif answer := _deliver(db, request):
            responses[request_id] = response_to(request, answer)
            if answer.note or answer.choice == SEPARATE_WORKTREE.id:
                wordy.append(request)
    if wordy:
        # A response has no room for words, so the turn makes way for a prompt that has.
        _queue_as_prompt(db, wordy, now, interrupted=False)
        turn = running_turn(db, wordy[0].conversation_id)
        if turn and len(responses) == len(calls):
            _YIELDING.set(db, turn.id, turn.id)
    return responses


def is_yielding(turn: Turn) -> bool:
    return _YIELDING.get(turn) == turn.id


def queue_late_answers(db: Db, conversation_id: str, live: list[int], now: float) -> None:
    """Between turns, once nothing is open: one prompt for the answers that no call waits for."""
    settled = [r for r in requests_in_state(db, conversation_id, "settled") if r.id not in live]
    if not settled or is_blocked(db, conversation_id):
        return
    told, interrupted = [], False
    for request in settled:
        answer = _deliver(db, request)
        assert answer
        if request.kind in ("budget", "settings"):
            resume_gated_turn(db, request, now)
            continue
        told.append(request)
        if _had_a_call(request) and (answer.agrees or request.kind != "plan"):
            add_grant(db, request, once=True)
            interrupted = True
    if told:
        _queue_as_prompt(db, told, now, interrupted=interrupted)


def _had_a_call(request: Request) -> bool:
    return "fingerprint" in request.body and not request.body.get("detached")


def _deliver(db: Db, request: Request) -> Answer | None:
    answer = request.answer
    if answer is None or not mark_delivered(db, request.id):
        return None
    if answer.note or answer.values:
        latest = last_turn(db, request.conversation_id)
        add_askers(db, latest.id if latest else None, [answer.person])
    if answer.choice == FOR_CONVERSATION.id:
        add_grant(db, request, once=False)
    if request.kind == "plan" and answer.agrees:
        leave_plan_mode(db, request)
    return answer


def _queue_as_prompt(db: Db, requests: list[Request], now: float, *, interrupted: bool) -> None:
    answers = [request.answer for request in requests if request.answer]
    text = "\n\n".join(map(answer_as_text, requests))
    turn = get_turn(db, requests[0].turn_id)
    author = (turn.author, turn.author_name) if turn else (answers[0].person, answers[0].name)
    extras = TURN_ASKERS.entry(TURN_ASKERS.get(turn, []) if turn else [])
    extras |= ANSWERERS.entry(sorted({answer.person for answer in answers}))
    if any(answer.choice == SEPARATE_WORKTREE.id for answer in answers):
        extras |= MOVE.entry(True)
    elif interrupted and turn:
        task = _TASK.get(turn, turn.text)
        extras |= _TASK.entry(task)
        text += f"\n\nYou were interrupted while you waited. Go on with:\n{quoted(task)}"
    prompt = Prompt(*author, text, "answer", extras=extras)
    queue_turn(db, requests[0].conversation_id, prompt, now, first=True)
