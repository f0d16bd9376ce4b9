"""The card of a shell command, a task or a round of checks."""

from bot.framework.words import duration
from core.config import Config
from core.delivery.cards import (
    Block,
    Button,
    Card,
    Code,
    File,
    Note,
    Step,
    Steps,
    StepStatus,
    Tone,
    act,
)
from core.delivery.plain import shorten
from core.runs.runs import Run, RunState, get_run, latest_checks
from core.store import Db

_SHOWN_CHARS = 1200
_SHOWN_LINES = 25
_TONES: dict[RunState, Tone] = {
    "running": "working",
    "passed": "good",
    "failed": "bad",
    "stopped": "plain",
}


def run_card(db: Db, config: Config, run_id: str) -> Card | None:
    if (run := get_run(db, run_id)) is None:
        return None
    blocks: list[Block] = []
    if run.kind == "checks" or len(run.steps) > 1:
        blocks.append(Steps(tuple(_step(run, at) for at in range(len(run.steps)))))
    else:
        blocks.append(Code(run.steps[0].command, "sh", "command.sh"))
    if tail := _tail(run.output):
        blocks.append(Code(tail))
    if run.ended_at:
        if run.output_is_final and tail != run.output:
            blocks.append(File("output.txt", run.output.encode()))
        blocks.append(Note(_facts(run, run.ended_at)))
    buttons = []
    if run.state == "running":
        buttons.append(Button("Stop", act("stop-run", run.id), "danger"))
    elif can_be_fixed(db, run):
        buttons.append(Button("Fix it", act("fix-run", run.id), "primary"))
    return Card(_title(run), tuple(blocks), tuple(buttons), tone=_TONES[run.state])


def can_be_fixed(db: Db, run: Run) -> bool:
    latest = latest_checks(db, run.conversation_id) if run.kind == "checks" else run
    return run.state == "failed" and not run.fixed_by and bool(latest and latest.id == run.id)


def _title(run: Run) -> str:
    what = {"sh": "Command", "task": f"Task {run.name}", "checks": "Checks"}[run.kind]
    is_done = run.state == "passed" and run.kind != "checks"
    return f"{what} {'done' if is_done else run.state}"


def _step(run: Run, at: int) -> Step:
    status: StepStatus = "pending"
    if at < len(run.codes):
        status = "failed" if run.codes[at] else "completed"
    elif at == len(run.codes) and run.state == "running":
        status = "in_progress"
    return Step(shorten(run.steps[at].name, 120), status)


def _tail(output: str) -> str:
    """Whole lines, or whole words of a long one, so that no secret is cut in two."""
    tail = "\n".join(output[-_SHOWN_CHARS:].split("\n")[-_SHOWN_LINES:])
    if len(tail) < len(output) and output[-len(tail) - 1] != "\n":
        tail = tail.partition("\n" if "\n" in tail else " ")[2]
    return tail


def _facts(run: Run, ended_at: float) -> str:
    exits = [f"Exit code {code}" for _, code in run.failures if run.kind != "checks"]
    quiet = "No output" if run.kind != "checks" and not run.output else ""
    sent = f"{run.fixed_by} sent this to the agent" if run.fixed_by else ""
    facts = [run.detail, *exits, quiet, duration(ended_at - run.started_at), sent]
    return " · ".join(filter(None, facts))
