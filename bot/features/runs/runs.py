"""Shell commands, tasks and checks."""

import asyncio
import difflib
import re
import time
import unicodedata
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from bot.features.runs.cards import can_be_fixed, run_card
from bot.framework.app import App
from bot.framework.calls import Call, Press
from bot.framework.feature import Command, Feature, Handler
from bot.start.messages import queue_prompt
from core.access.audit import AuditEntry, add_audit_entry
from core.conversations.prompt_notes import quoted
from core.conversations.shared_extras import SUBJECT
from core.conversations.turn_events import subscribe
from core.conversations.turns import Prompt
from core.delivery.cards import Card, Note, Text
from core.delivery.events import Reply
from core.delivery.notices import note_card
from core.delivery.plain import shorten
from core.errors import Refusal
from core.requests.policy import judge_command
from core.runs.checks import check_steps, check_turn, configured_tasks, file_tasks
from core.runs.executor import carry_out_runs, end_interrupted_runs
from core.runs.runs import Run, RunKind, RunStep, end_run, get_run, mark_sent_to_agent, start_run
from core.store import Db

_LONGEST_COMMAND = 30_000
_SENT_CHARS = 20_000
_LISTED = 40
_AS_CODE = re.compile(r"```(?:(?:sh|bash|shell|zsh|console)?\n)?(.*?)\n?```|`([^`]+)`", re.S)


def as_typed_at_a_prompt(text: str) -> str:
    """Undo what chat and phones do to a command. Typography inside straight quotes is meant."""
    if found := _AS_CODE.fullmatch(text):
        text = found[1] or found[2] or ""

    def mend(found: re.Match[str]) -> str:
        swaps = {"“": '"', "”": '"', "„": '"', "‘": "'", "’": "'", "\u00a0": " ", "—": "--"}
        if found["curly"]:
            return swaps[found[0][0]] + found[0][1:-1] + swaps[found[0][-1]]
        return swaps.get(found[0], found[0])

    straight = r"""\\.|'[^']*+'|"(?:[^"\\]|\\.)*+\""""
    curly = r"(?P<curly>[“„”][^“”„]*+[“”]|[‘’][^‘’]*+[‘’])"
    return re.sub(rf"{straight}|{curly}|\u00a0|(?<=\s)—(?=\w)", mend, text).strip()


async def shell(call: Call) -> None:
    """Run a shell command in the conversation's folder, under its isolation and rules."""
    if len(call.text) > _LONGEST_COMMAND or "\0" in call.text:
        raise Refusal(
            f"A command is text of at most {_LONGEST_COMMAND:,} characters.",
            fix="Put it in a script.",
        )
    if not (command := as_typed_at_a_prompt(call.text)):
        raise Refusal("There is no command.", fix="Put it after `!sh`, as in `!sh git status`.")
    steps = [RunStep(command, command)]
    await _start(call, "sh", shorten(call.app.mask.text(command), 40), steps)


async def run_task(call: Call) -> None:
    """Run a task from the config or `tasks.json`, or the checks. Alone, it lists them."""
    config, conversation = call.app.config, call.conversation
    repo, typed = conversation.repo_config(config), call.text.strip("`\"'“”‘’ ")
    configured = configured_tasks(config, conversation)
    if name := _match(typed, configured):
        return await _start(call, "task", name, [configured[name]], configured=True)
    if repo.checks and _match(typed, ["checks"]):
        steps = await asyncio.to_thread(check_steps, config, conversation)
        return await _start(call, "checks", "checks", steps, configured=True)
    source = repo.path if conversation.worktree in ("planned", "released") else conversation.folder
    in_files = await asyncio.to_thread(file_tasks, config, conversation, source)
    if name := _match(typed, in_files):
        steps = in_files[name]()
        return await _start(call, "task", shorten(name, 60), steps)
    names = list(dict.fromkeys([*configured, *["checks"] * bool(repo.checks), *in_files]))
    if not names:
        raise Refusal(
            f"`{conversation.repo}` has no tasks.",
            fix="Add `tasks` to its config or a `.vscode/tasks.json` to it, or use `!sh`.",
        )
    listed = ", ".join(f"`{shorten(name, 60)}`" for name in names[:_LISTED])
    listed += f" and {len(names) - _LISTED:,} more" * (len(names) > _LISTED)
    if typed:
        close = difflib.get_close_matches(typed[:100], names[:1000], n=1)
        fix = f"Did you mean `{close[0]}`?" if close else f"There are {listed}."
        raise Refusal(f"There is no task `{shorten(typed, 60)}`.", fix=fix)
    await call.say(Card("Tasks", (Text(listed), Note("`!run NAME` runs one."))))
    return None


def _match(typed: str, names: Collection[str]) -> str | None:
    def plain(name: str) -> str:
        return " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split())

    return typed if typed in names else next((n for n in names if plain(n) == plain(typed)), None)


async def _start(
    call: Call, kind: RunKind, name: str, steps: list[RunStep], *, configured: bool = False
) -> None:
    """The rules judge every command but those that the operator wrote into the config."""
    config, conversation, person = call.app.config, call.conversation, call.person
    workspace = conversation.workspace(config)

    def start(db: Db) -> Refusal | None:
        now = time.time()
        if configured:
            add_audit_entry(db, AuditEntry(now, conversation.id, person.id, "Ran a task", name))
        for step in () if configured else steps:
            cwd = workspace.folder / step.folder if step.folder else workspace.cwd
            where = replace(workspace, cwd=cwd)
            if refusal := judge_command(db, config, person, where, step.command, now):
                return refusal
        start_run(db, conversation.id, kind, name, steps, now)
        return None

    if refusal := await call.incoming.commit(start):
        raise refusal


async def _pressed_run(press: Press) -> Run:
    if (run := await press.app.store.run(get_run, press.args[0])) is None:
        raise Refusal("That conversation has been deleted.")
    await press.conversation(run.conversation_id)
    return run


async def press_stop(press: Press) -> Reply:
    run, by = await _pressed_run(press), f"Stopped by {press.person.name}."
    stopped = await press.app.store.run(end_run, run.id, "stopped", by, time.time())
    return None if stopped else note_card("That has ended already.")


async def press_fix(press: Press) -> Reply:
    run, person = await _pressed_run(press), press.person

    def send(db: Db) -> None:
        if not can_be_fixed(db, get_run(db, run.id) or run):
            raise Refusal("That has been sent to the agent, or newer checks have run.")
        mark_sent_to_agent(db, run.id, person.name)
        subject = "Fix failed checks" if run.kind == "checks" else f"Fix {run.name}"
        prompt = Prompt(person.id, person.name, _failure(run), "bot", extras=SUBJECT.entry(subject))
        queue_prompt(db, press.app.config, run.conversation_id, prompt)

    await press.app.store.run(send)
    return None


def _failure(run: Run) -> str:
    failed = [f"Exit code {code}:\n{quoted(step.command)}" for step, code in run.failures]
    output = quoted(run.output[-_SENT_CHARS:]) or "(none)"
    parts = ["This failed. Find the cause and fix it.", *failed, run.detail]
    return "\n\n".join(filter(None, [*parts, f"The end of the output:\n{output}"]))


async def start(app: App) -> None:
    carry_out_runs(app.engine.services, app.tasks, app.started)
    await app.store.run(end_interrupted_runs, time.time())
    await subscribe(app.store, app.tasks, "checks", partial(check_turn, app.engine.services))


FEATURE = Feature(
    "Running",
    commands=(Command("sh", shell, "COMMAND"), Command("run", run_task, "[TASK]")),
    handlers=(Handler("stop-run", press_stop), Handler("fix-run", press_fix)),
    cards={"run": run_card},
    start=start,
)
