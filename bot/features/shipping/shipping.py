"""Committing, syncing and pushing."""

import asyncio
from functools import partial

from bot.features.shipping.git_jobs import (
    Chore,
    describe_commit,
    describe_submodules,
    end_interrupted_chores,
    run_chore,
)
from bot.framework.app import App
from bot.framework.calls import Call
from bot.framework.feature import Command, Feature
from bot.framework.words import count
from bot.start.messages import queue_prompt
from core.changes.guarded import fetch_guard
from core.conversations.prompt_notes import quoted
from core.conversations.shared_extras import SUBJECT
from core.conversations.turns import Prompt
from core.delivery.cards import Button, Card, Code, Note, Text
from core.delivery.notices import note_card
from core.integrations.github_watch import pull_request_of
from core.shipping.publishing import Shipment
from core.worktrees.publish import tip_of
from core.worktrees.snapshots import measure_uncommitted


async def commit(call: Call) -> None:
    """Commit all the changes. Left out, the message comes from the task."""

    async def work(shipment: Shipment) -> Card:
        made = await shipment.commit(call.text, call.app.mask.text)
        if made.commit:
            return Card(f"Committed to {shipment.branch}", describe_commit(made), tone="good")
        return Card(blocks=(Text("There is nothing to commit."), *describe_commit(made)))

    await run_chore(call, Chore("Committing", work))


async def sync(call: Call) -> None:
    """Merge the base into the branch. Conflicts go to the agent."""
    await run_chore(call, Chore("Syncing", partial(_sync, call.app)))


async def _sync(app: App, shipment: Shipment) -> Card:
    synced, person = await shipment.sync(), shipment.person
    came = [f"{count(n, 'commit')} came from `{name}`." for name, n in synced.merged.items() if n]
    if synced.conflict is None:
        if not came:
            return note_card(f"`{shipment.branch}` already has all of `{shipment.base}`.")
        return Card("Synced", tuple(map(Text, came)), tone="good")
    name, commit, paths = synced.conflict
    files = "\n".join(paths)
    text = (
        f"Bring {name} into this branch: commit any uncommitted work, run `git merge {commit}`,"
        " resolve the conflicts so that the intent of both sides is kept, and commit the merge."
        f" Do not push. These files conflict:\n{quoted(files[:20_000])}"
    )
    prompt = Prompt(person.id, person.name, text, "bot", extras=SUBJECT.entry(f"Merge {name}"))
    await app.store.run(queue_prompt, app.config, shipment.conversation.id, prompt)
    said = f"Nothing of `{name}` was merged. The agent has been asked to merge it and resolve:"
    listing = Code(files, overflow_name="conflicts.txt")
    title = f"Conflicts in {count(len(paths), 'file')}"
    return Card(title, (Text(" ".join([*came, said])), listing), tone="attention")


async def push(call: Call) -> None:
    """Push the branch's commits. It is never forced."""
    await run_chore(call, Chore("Pushing", partial(_push, call.app), needs_rest=False))


async def _push(app: App, shipment: Shipment) -> Card:
    remote, checkout, branch = shipment.require_remote(), shipment.checkout, shipment.branch
    head = await tip_of(checkout, "HEAD")
    left = await _count_uncommitted(shipment) if head else 0
    blocks = [*await describe_submodules(shipment)]
    if left:
        blocks.append(Note(f"Not committed: {count(left, 'file')}. `!commit` does that."))
    has_work = head and (branch == shipment.base or await shipment.count_own_commits())
    if not has_work or not await shipment.push():
        return Card(blocks=(Text("There are no new commits to push."), *blocks))
    pull = await app.store.run(pull_request_of, shipment.conversation.id)
    links = []
    if pull and pull.state == "open":
        links.append(Button(f"View #{pull.number}", url=pull.url))
    elif branch != shipment.base and (url := remote.compare_link(shipment.base, branch)):
        links.append(Button("Compare", url=url))
    return Card(f"Pushed {branch} to {remote.name}", tuple(blocks), tuple(links), tone="good")


async def _count_uncommitted(shipment: Shipment) -> int:
    """Those files that `!commit` would take."""
    paths = [change.path for change in await measure_uncommitted(shipment.checkout)]
    guard = await fetch_guard(shipment.services, shipment.conversation, paths)
    covers = guard.for_changes().covers
    return await asyncio.to_thread(lambda: sum(not covers(path) for path in paths))


async def start(app: App) -> None:
    await app.store.run(end_interrupted_chores)


FEATURE = Feature(
    "Shipping",
    commands=(Command("commit", commit, "[MESSAGE]"), Command("sync", sync), Command("push", push)),
    start=start,
)
