"""Ending a turn early, and taking one up again."""

from dataclasses import replace
from typing import Literal

from core.access.audit import AuditEntry, add_audit_entry
from core.access.people import Person
from core.conversations.askers import add_askers
from core.conversations.prompt_notes import quoted
from core.conversations.records import update_conversation
from core.conversations.shared_extras import ANSWERERS, CHAIN
from core.conversations.turns import (
    WAKE,
    Ending,
    Prompt,
    Turn,
    TurnExtra,
    drop_queued_turn,
    end_turn,
    last_turn,
    queue_turn,
    queued_turns,
    running_turn,
)
from core.delivery.showings import CardKey, Priority, redraw
from core.errors import Refusal
from core.requests.grants import drop_unspent_grants
from core.requests.rows import is_blocked, requests_in_state, withdraw_request
from core.store import Db
from core.store.ages import age_cutoff

_RETRIED = TurnExtra[Literal[1]]("retried")
CONTINUES = TurnExtra[int]("continues")
"""The id of the interrupted turn that it takes up."""


def stop_conversation(db: Db, conversation_id: str, stopped_by: str, now: float) -> bool:
    """Stop the turn and withdraw its requests. Queued messages stay. False: nothing was going."""
    requests = [r for s in ("open", "settled") for r in requests_in_state(db, conversation_id, s)]
    answers = [turn for turn in queued_turns(db, conversation_id) if turn.origin == "answer"]
    for request in requests:
        withdraw_request(db, request.id)
        entry = AuditEntry(now, conversation_id, stopped_by, "Withdrawn by a stop", request.title)
        add_audit_entry(db, entry)
    for answer in answers:
        drop_queued_turn(db, answer.id)
    drop_unspent_grants(db, conversation_id)
    detail = f"Stopped by {stopped_by}."
    if turn := running_turn(db, conversation_id):
        db.update("turns", turn.id, state="stopping", detail=detail)
        update_conversation(db, conversation_id, Priority.REQUEST, activity="Stopping")
        db.signal(WAKE, conversation_id)
        return True
    parked = last_turn(db, conversation_id)
    if parked and parked.outcome == "waiting" and (requests or answers):
        end_turn(
            db, parked, Ending("stopped", detail, "", parked.after_tree, (*parked.changes,)), now
        )
    db.signal(WAKE, conversation_id)
    return bool(requests or answers)


def expire_requests(db: Db, seconds: float, now: float) -> None:
    sql = "SELECT DISTINCT conversation_id FROM requests WHERE state = 'open' AND created_at < ?"
    for row in db.all(sql, age_cutoff(db, seconds, now)):
        stop_conversation(db, row[0], "`limits.request_seconds`", now)


def is_waiting_on_people(db: Db, conversation_id: str) -> bool:
    return is_blocked(db, conversation_id) or bool(
        requests_in_state(db, conversation_id, "settled")
    )


def cut_off_turns(db: Db) -> list[Turn]:
    """At start-up: those that the last daemon was playing."""
    rows = db.all("SELECT * FROM turns WHERE state != 'ended' AND state != 'queued'")
    return [Turn.from_row(row) for row in rows]


def cut_off_ending(db: Db, turn: Turn) -> Ending:
    if turn.state == "stopping":
        return Ending("stopped", turn.detail)
    if is_waiting_on_people(db, turn.conversation_id):
        return Ending("waiting")
    return Ending("interrupted", "Threadhand restarted during this turn.")


def conversations_with_work(db: Db) -> list[str]:
    rows = db.all(
        "SELECT conversation_id FROM turns WHERE state != 'ended'"
        " UNION SELECT conversation_id FROM requests WHERE state = 'settled'"
    )
    return [row[0] for row in rows]


def can_be_retried(turn: Turn) -> bool:
    """Also after later turns: those may have been queued before anyone saw the failure."""
    failed = turn.outcome in ("failed", "unloadable", "interrupted")
    return failed and not _RETRIED.get(turn)


def retry_turn(db: Db, turn: Turn, person: Person, now: float) -> None:
    """It runs as the person who asks for that: on their rights and their budget."""
    if not can_be_retried(turn):
        raise Refusal("That turn has been taken up already.", fix="Send a message to go on.")
    _RETRIED.set(db, turn.id, 1)
    redraw(db, CardKey("result", turn.id), Priority.ANSWER)
    name = turn.author_name if CHAIN.is_set(turn) else person.name  # An agent's words stay its.
    extras = ANSWERERS.left_out_of(turn)
    prompt = Prompt(person.id, name, turn.text, extras=extras)
    if turn.outcome == "interrupted":
        lead = f"You were cut off. {person.name} asks you to check what is done and go on with:"
        text = f"{lead}\n{quoted(turn.text)}"
        prompt = replace(prompt, text=text, extras=extras | CONTINUES.entry(turn.id))
    prompt = replace(prompt, origin="answer" if turn.origin == "answer" else "bot")
    add_askers(db, queue_turn(db, turn.conversation_id, prompt, now, first=True), [turn.author])
