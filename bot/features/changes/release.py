"""Releasing worktrees, by hand and when idle, and deleting conversations."""

import time

from bot.features.changes.release_cards import delete_card, release_card
from bot.framework.app import App
from bot.framework.calls import Call, Press
from bot.framework.feature import Command, Feature, Handler
from bot.framework.scheduler import every
from core.access.rights import require_decider
from core.changes.kept import fetch_kept, fetch_kept_paths
from core.changes.releasing import (
    Stakes,
    StakesChanged,
    check_has_worktree,
    delete_conversation,
    fetch_stakes,
    release_worktree,
)
from core.changes.tidying import settle_interrupted_releases, tidy_up
from core.config import Config
from core.conversations.records import Conversation
from core.delivery.cards import Button, Card, act
from core.delivery.events import Replace, Reply
from core.delivery.notices import note_card
from core.store import Db
from core.workspaces.recoveries import restore_worktree

_CHANGED = "The worktree has changed since the last list, so nothing was done yet."
_TIDY_SECONDS = 900


async def release(call: Call) -> None:
    """Remove the worktree, after listing what is at stake. A later message restores it."""
    require_decider(call.app.config, call.person, call.conversation)
    check_has_worktree(call.conversation)
    await call.say(release_card(await fetch_stakes(call.app.engine.services, call.conversation.id)))


async def press_release(press: Press) -> Reply:
    """With the conversation's id alone it asks; its own button adds what was agreed to."""
    conversation, engine = await _subject(press), press.app.engine
    check_has_worktree(conversation)
    if len(press.args) == 1:
        return release_card(await fetch_stakes(engine.services, conversation.id))
    try:
        await release_worktree(engine, conversation.id, f"by {press.person.name}", press.args[1])
    except StakesChanged as changed:
        return Replace(release_card(changed.stakes, _CHANGED))
    return Replace(note_card(f"Released the worktree of `{conversation.id}`."))


async def press_delete(press: Press) -> Reply:
    conversation, engine = await _subject(press), press.app.engine
    if len(press.args) == 1:
        return await _ask_to_delete(press, await fetch_stakes(engine.services, conversation.id))
    try:
        told = await delete_conversation(engine, conversation.id, press.person, press.args[1])
    except StakesChanged as changed:
        return Replace(await _ask_to_delete(press, changed.stakes, _CHANGED))
    sees_it_posted = press.click.place == conversation.place
    return Replace(note_card(f"Deleted `{conversation.id}`.") if sees_it_posted else told)


async def _ask_to_delete(press: Press, stakes: Stakes, lead: str = "") -> Card:
    kept = await fetch_kept(press.app.store, stakes.conversation)
    return delete_card(stakes, kept, await fetch_kept_paths(kept) if kept else [], lead)


async def _subject(press: Press) -> Conversation:
    conversation = await press.conversation(press.args[0])
    require_decider(press.app.config, press.person, conversation)
    return conversation


def header_menu(db: Db, config: Config, conversation: Conversation) -> list[Button]:
    ready = conversation.worktree == "ready"
    entries = [Button("Release the worktree", act("release", conversation.id))] if ready else []
    return [*entries, Button("Delete", act("delete", conversation.id), "danger")]


async def restore(app: App, conversation: Conversation) -> None:
    await restore_worktree(app.engine.services, conversation)


async def start(app: App) -> None:
    await settle_interrupted_releases(app.engine.services)
    every(app, _TIDY_SECONDS, lambda: tidy_up(app.engine, time.time()))


FEATURE = Feature(
    "Changes",
    commands=(Command("release", release),),
    handlers=(Handler("release", press_release), Handler("delete", press_delete)),
    start=start,
)
