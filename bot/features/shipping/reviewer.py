"""A second agent's review of a conversation's change, in a thread and a checkout of its own."""

import secrets
from dataclasses import replace

from bot.features.shipping.pr_news import QUOTED_MATERIAL
from bot.framework.app import App
from bot.framework.calls import Call, say_in
from bot.framework.feature import Command, Feature
from bot.start.beside import fetch_room_beside, holds_one_conversation
from bot.start.options import parse_task
from bot.start.resolve import resolve_start
from bot.start.work import Start, start_work
from core.conversations.lookups import first_prompt
from core.conversations.prompt_notes import add_memo, quoted
from core.conversations.records import (
    Conversation,
    Extra,
    find_conversation,
    update_conversation,
)
from core.conversations.shared_extras import REVIEWS
from core.conversations.start_keys import Started
from core.conversations.transcript import said_in_turn
from core.conversations.turn_events import subscribe
from core.conversations.turns import Prompt, Turn
from core.delivery.cards import Button, Card, Markdown, Text, act
from core.delivery.notices import tell_conversation
from core.delivery.plain import fenced, shorten
from core.errors import Refusal
from core.shipping.findings import Finding, report_finding
from core.shipping.withholding import sift
from core.store import Db
from core.workspaces.git_access import git_access
from core.worktrees.diffs import fork_point
from core.worktrees.publish import Author, write_commit
from core.worktrees.snapshot_store import SnapshotStore
from core.worktrees.snapshots import take_snapshot

_OPTIONS = ("agent", "model", "effort")
_PATCH_BYTES = 100_000

_REVIEW_OF = Extra[str]("review_of")
"""The commit to review, until it has been checked out."""
_REVIEW_DUE = Extra[bool | str]("review_due")
"""Set until the review is reported: true, or `after ID` once that turn has failed to give it."""


async def review(call: Call) -> None:
    """Have a second agent review the change, in a checkout of its own."""
    app, subject, task = call.app, call.conversation, parse_task(call.text)
    if others := [name for name in task.options if name not in _OPTIONS]:
        raise Refusal(
            f"`!review` does not take `{others[0]}=`.",
            fix="It takes `agent=`, `model=`, `effort=`.",
        )
    beside = await fetch_room_beside(app, call.place, subject)
    if await holds_one_conversation(app, beside):
        raise Refusal(
            "A review needs a thread of its own, and there are none here.",
            fix=f"Take this up in a channel with `!continue {subject.id}`.",
        )
    options = {"agent": subject.agent, **task.options, "worktree": "on"}
    options |= {"repo": subject.repo, "project": subject.project or "."}
    options |= {"isolation": subject.isolation} if subject.isolation != "host" else {}
    options |= {"image": subject.image} if subject.image else {}
    spec = await resolve_start(app, call.person, call.place, options)
    base, commit, patch = await _freeze(app, subject)
    extras = REVIEWS.entry(subject.id) | _REVIEW_OF.entry(commit) | _REVIEW_DUE.entry(True)
    branch = f"review/{subject.id}-{secrets.token_hex(2)}"
    spec = replace(spec, base=subject.base, branch=branch, extras=spec.extras | extras)
    person, text = call.person, task.text or "Review this change."

    def brief(db: Db, reviewer: Started) -> None:
        update_conversation(db, reviewer.id, title_fixed=True)
        add_memo(db, reviewer.id, _brief(db, subject, base, patch))
        said = f"{spec.agent} is reviewing this change as `{reviewer.id}`, and will report here."
        link = Button("Follow the review", url=app.directory.link_to(reviewer.place))
        say_in(db, call.place, Card(blocks=(Text(said),), buttons=(link,)))

    start = Start(
        person,
        beside,
        task,
        key=call.key,
        on_created=brief,
        incoming=call.incoming,
        new_thread=True,
        prompt=Prompt(person.id, person.name, text),
        title=shorten(f"Review: {subject.title}", 70),
        spec=spec,
    )
    await start_work(app, start)


async def _freeze(app: App, subject: Conversation) -> tuple[str, str, bytes]:
    """Where the change starts, a commit off every branch with the unguarded changes, the patch."""
    if not subject.base_commit or subject.worktree == "released":
        raise Refusal(
            "There is no git checkout here to review.",
            fix="A message to the agent makes or restores the worktree.",
        )
    async with git_access(app.engine.services, subject) as checkout:
        base = await fork_point(checkout, "HEAD", subject.base, subject.base_commit)
        snapshot = await take_snapshot(checkout)
        tree = (await sift(app.engine.services, subject, base, snapshot, to_commit=False)).tree
        await SnapshotStore(checkout).export(tree)
        if not (patch := await checkout.output("diff", base, tree, most=_PATCH_BYTES)):
            raise Refusal("Nothing has changed here, so there is nothing to review.")
        commit = await write_commit(checkout, tree, [base], subject.title, Author("Threadhand"))
    return base, commit, patch


def _brief(db: Db, subject: Conversation, base: str, patch: bytes) -> str:
    cut = ", cut short" if len(patch) == _PATCH_BYTES else ""
    return (
        "[You are reviewing another agent's change. It is the last commit of this checkout:"
        f" `git diff {base} HEAD` shows it. Change nothing. Answer with what is wrong, worst first,"
        " each with its file and line, or say that you found nothing. The task was:]\n"
        f"{quoted((first_prompt(db, subject.id) or subject.title)[:10_000])}\n"
        f"[The patch{cut}:]\n{fenced(patch.decode(errors='replace'), 'diff')}"
    )


async def check_out(app: App, reviewer: Conversation) -> None:
    if commit := _REVIEW_OF.get(reviewer):
        async with git_access(app.engine.services, reviewer, writes=True) as checkout:
            await checkout.git("reset", "--quiet", "--hard", commit)

        def note(db: Db) -> None:
            update_conversation(db, reviewer.id, base_commit=commit)
            _REVIEW_OF.set(db, reviewer.id, None)

        await app.store.run(note)


def _report(db: Db, turn: Turn) -> None:
    reviewer = find_conversation(db, turn.conversation_id)
    if not reviewer or not _REVIEW_DUE.get(reviewer) or turn.outcome == "waiting":
        return
    subject, said = REVIEWS.require(reviewer), said_in_turn(db, turn.id).strip()
    if not find_conversation(db, subject) or _REVIEW_DUE.require(reviewer) == f"after {turn.id}":
        return
    if turn.outcome != "done" or not said:
        _REVIEW_DUE.set(db, reviewer.id, f"after {turn.id}")
        why = f"The review by {reviewer.agent} did not finish. Go on with it in `{reviewer.id}`."
        tell_conversation(db, subject, Card(blocks=(Text(why),), tone="bad"))
        return
    _REVIEW_DUE.set(db, reviewer.id, None)
    clean_up = Button("Remove its checkout", act("release", reviewer.id))
    card = Card(f"Review by {reviewer.agent}", (Markdown(said),), (clean_up,), tone="attention")
    lead = f"Another agent reviewed your change. Fix what it is right about. {QUOTED_MATERIAL}"
    report_finding(db, card, Finding(subject, "Address the review", f"{lead}\n\n{quoted(said)}"))


async def start(app: App) -> None:
    await subscribe(app.store, app.tasks, "reviews", lambda turn: app.store.run(_report, turn))


FEATURE = Feature(
    "Shipping",
    commands=(Command("review", review, "[agent=NAME] [WHAT TO LOOK AT]"),),
    start=start,
)
