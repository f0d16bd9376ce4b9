"""A run's row: a shell command, a task or a round of checks, beside the agent's turns."""

import json
from dataclasses import asdict, dataclass
from sqlite3 import Row
from typing import Literal, Self

from core.conversations.shared_extras import BACKGROUND
from core.conversations.stopping import stop_conversation
from core.conversations.transcript import close_reply
from core.delivery.showings import CardKey, Priority, redraw, show_in_conversation
from core.errors import Refusal
from core.store import Db, Signal

RUN_CHANGED = Signal[int]("run changed")
"""Signalled with the id of a run that was started or stopped."""
MOST_RUNS = 5

RunKind = Literal["sh", "task", "checks"]
RunState = Literal["running", "passed", "failed", "stopped"]


@dataclass(frozen=True)
class RunStep:
    name: str
    command: str
    folder: str | None = None
    """From the worktree's root. Left out, where the agent runs."""


@dataclass(frozen=True)
class Run:
    id: int
    conversation_id: str
    kind: RunKind
    name: str
    steps: list[RunStep]
    codes: list[int]
    """The exit codes of the steps that have ended."""
    state: RunState
    detail: str
    output: str
    output_is_final: bool
    """A run is stopped at once, and the last of its output follows."""
    fixed_by: str | None
    started_at: float
    ended_at: float | None

    @classmethod
    def from_row(cls, row: Row) -> Self:
        steps = [RunStep(**step) for step in json.loads(row["steps"])]
        return cls(**{**row, "steps": steps, "codes": json.loads(row["codes"])})

    @property
    def failures(self) -> list[tuple[RunStep, int]]:
        return [(step, code) for step, code in zip(self.steps, self.codes, strict=False) if code]


def get_run(db: Db, run_id: int | str) -> Run | None:
    row = db.one("SELECT * FROM runs WHERE id = ?", run_id)
    return Run.from_row(row) if row else None


def runs_going(db: Db, conversation_id: str | None = None) -> list[Run]:
    sql = "SELECT * FROM runs WHERE state = 'running' AND (?1 IS NULL OR conversation_id = ?1)"
    return [Run.from_row(row) for row in db.all(sql, conversation_id)]


def latest_checks(db: Db, conversation_id: str) -> Run | None:
    sql = "SELECT max(id) FROM runs WHERE conversation_id = ? AND kind = 'checks'"
    return get_run(db, db.value(sql, conversation_id))


def start_run(
    db: Db, conversation_id: str, kind: RunKind, name: str, steps: list[RunStep], now: float
) -> int:
    if kind != "checks" and len(runs_going(db, conversation_id)) >= MOST_RUNS:
        raise Refusal(
            f"{MOST_RUNS} commands are running here, which is the limit.", fix="Stop one first."
        )
    if kind == "checks" and (earlier := latest_checks(db, conversation_id)):
        end_run(db, earlier.id, "stopped", "Newer checks took their place.", now)
        redraw(db, CardKey("run", earlier.id))  # It loses Fix it.
    stored = json.dumps([asdict(step) for step in steps])
    run_id = db.insert(
        "runs", conversation_id=conversation_id, kind=kind, name=name, steps=stored, started_at=now
    )
    close_reply(db, conversation_id)
    show_in_conversation(db, CardKey("run", run_id), conversation_id)
    _mark_background(db, conversation_id)
    db.signal(RUN_CHANGED, run_id)
    return run_id


def note_progress(
    db: Db, run_id: int, codes: list[int], output: str, *, final: bool = False
) -> None:
    db.update("runs", run_id, codes=json.dumps(codes), output=output, output_is_final=final)
    redraw(db, CardKey("run", run_id), Priority.PROGRESS)


def end_run(db: Db, run_id: int, state: RunState, detail: str, now: float) -> bool:
    """False if it had ended already. Its process ends once this has committed."""
    conversation_id = db.value(
        "UPDATE runs SET state = ?, detail = ?, ended_at = ? WHERE id = ? AND state = 'running'"
        " RETURNING conversation_id",
        *(state, detail, now, run_id),
    )
    if conversation_id:
        redraw(db, CardKey("run", run_id), Priority.ANSWER)
        _mark_background(db, conversation_id)
        db.signal(RUN_CHANGED, run_id)
    return bool(conversation_id)


def stop_everything(db: Db, conversation_id: str, stopped_by: str, now: float) -> bool:
    """The runs and the turn. False: nothing was going."""
    going = runs_going(db, conversation_id)
    for run in going:
        end_run(db, run.id, "stopped", f"Stopped by {stopped_by}.", now)
    return stop_conversation(db, conversation_id, stopped_by, now) or bool(going)


def _mark_background(db: Db, conversation_id: str) -> None:
    names = ", ".join(run.name for run in runs_going(db, conversation_id))
    BACKGROUND.set(db, conversation_id, names or None)


def mark_sent_to_agent(db: Db, run_id: int, by_name: str) -> None:
    db.update("runs", run_id, fixed_by=by_name)
    redraw(db, CardKey("run", run_id), Priority.ANSWER)
