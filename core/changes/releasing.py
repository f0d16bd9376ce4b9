"""Releasing a conversation's worktree, and deleting a conversation."""

import hashlib
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass

from core.access.audit import AuditEntry, add_audit_entry
from core.access.people import Person
from core.changes.forgetting import forget_words, remove_attachments
from core.changes.kept import deleted_card, fetch_kept
from core.changes.rescuing import (
    describe_rescued,
    fetch_rescued,
    fetch_strays,
    rescue_commits,
    rescue_from_main_checkout,
)
from core.conversations.creating import CARRIES_ON
from core.conversations.records import (
    DELETED,
    Conversation,
    find_conversation,
    get_conversation,
    update_conversation,
)
from core.conversations.services import Services
from core.conversations.shared_extras import BACKGROUND, SCHEDULED
from core.conversations.stopping import stop_conversation
from core.conversations.turns import running_turn
from core.delivery.cards import Card
from core.delivery.deleted_threads import mark_threads_deleted
from core.delivery.notices import note_card, post_notice, tell_conversation
from core.delivery.places import CONSOLE
from core.delivery.showings import redraw_header
from core.delivery.threads import threads_of
from core.engine.engine import Engine
from core.errors import Refusal, code_list
from core.store import Db, Signal
from core.workspaces.checkpoints import drop_checkpoints
from core.workspaces.git_access import git_access
from core.workspaces.recoveries import (
    KEPT_DAYS,
    Recovery,
    others_in_folder,
    repo_of,
    save_recovery,
    settle_interrupted_release,
    worktree_lock,
)
from core.worktrees.base import fetch_base
from core.worktrees.git import Checkout, printable
from core.worktrees.private_branches import leave_branch
from core.worktrees.publish import tip_of
from core.worktrees.release import (
    Contents,
    inspect_worktree,
    is_merged,
    put_away,
    remove_worktree,
)
from core.worktrees.shelving import SetAside, shelve
from core.worktrees.snapshots import files_lock
from core.worktrees.watching import stop_watching

RELEASED = Signal[str]("worktree released")
"""Signalled with the conversation's id."""
_FETCH_SECONDS = 1.0
"""A click has to be answered within three."""


@dataclass(frozen=True)
class Stakes:
    conversation: Conversation
    shared_with: tuple[str, ...] = ()
    """Conversations that go on using the folder, which therefore stays."""
    contents: Contents | None = None
    """None when no files would go."""
    merged: bool = False
    """Whether the branch would go."""
    staying: tuple[str, ...] = ()
    """The branches that would keep its commits."""

    @property
    def digest(self) -> str:
        """What a person agrees to."""
        facts = ascii((bool(self.shared_with), self.contents, self.merged))
        return hashlib.blake2s(facts.encode(), digest_size=8).hexdigest()


class StakesChanged(Refusal):
    def __init__(self, stakes: Stakes) -> None:
        super().__init__("The worktree has changed since that list was made.", fix="Look again.")
        self.stakes = stakes


def check_idle(db: Db, conversation_id: str) -> Conversation:
    conversation = get_conversation(db, conversation_id)
    if running_turn(db, conversation_id):
        raise Refusal(
            f"A turn is running in `{conversation_id}`, so nothing was changed.",
            fix="Wait for it to end, or press Stop.",
        )
    if BACKGROUND.get(conversation):
        raise Refusal(
            f"A command is running in `{conversation_id}`, so nothing was changed.",
            fix="Wait for it to end, or stop it: `!ps` lists it.",
        )
    if db.value("SELECT 1 FROM chores WHERE conversation_id = ?", conversation_id):
        raise Refusal(
            f"A commit, sync or push is under way in `{conversation_id}`, so nothing was changed.",
            fix="Wait for it to end.",
        )
    return conversation


def check_has_worktree(conversation: Conversation) -> None:
    if reason := {
        "off": "This conversation works in the repository's own folder, which is never released.",
        "planned": "This conversation has no worktree yet.",
        "released": "This conversation's worktree is already released.",
    }.get(conversation.worktree):
        raise Refusal(reason)


async def fetch_stakes(services: Services, conversation_id: str) -> Stakes:
    """What releasing or deleting would do now."""
    conversation = await services.store.run(check_idle, conversation_id)
    if conversation.worktree == "ready" and conversation.base:
        with suppress(Refusal):
            repo = repo_of(services.config, conversation)
            await fetch_base(repo, conversation.base, _FETCH_SECONDS)
    return await read_stakes(services, conversation)


async def read_stakes(services: Services, conversation: Conversation) -> Stakes:
    """Without asking the remote whether the branch has been merged lately."""
    async with worktree_lock(conversation.folder):
        return await _assess(services, conversation.id)


async def _assess(services: Services, conversation_id: str) -> Stakes:
    conversation = await services.store.run(check_idle, conversation_id)
    if conversation.worktree != "ready":
        return Stakes(conversation)
    if others := await services.store.run(others_in_folder, conversation):
        return Stakes(conversation, tuple(other.id for other in others))
    if not conversation.folder.exists():
        return Stakes(conversation)
    contents = await _inspect(services, conversation)
    repo, branch = repo_of(services.config, conversation), conversation.branch
    merged = branch and await is_merged(repo, branch, conversation.base or "HEAD")
    goes = bool(merged) or is_unused_run(conversation, contents)
    own = await _list_own_branches(repo, conversation, contents)
    staying = tuple(each for each in own if not (goes and each == branch))
    return Stakes(conversation, (), contents, goes, staying)


async def _list_own_branches(
    repo: Checkout, conversation: Conversation, contents: Contents
) -> list[str]:
    """Under `host`, an agent may have switched to another branch, or deleted its first."""
    names = dict.fromkeys([contents.on_branch, conversation.branch])
    return [name for name in names if name and await tip_of(repo, f"refs/heads/{name}")]


def is_unused_run(conversation: Conversation, contents: Contents) -> bool:
    """Whether a schedule started it, and its own branch is still where it began."""
    began = (f"agent/{conversation.id}", conversation.base_commit)
    return SCHEDULED.is_set(conversation) and (contents.on_branch, contents.head) == began


async def _inspect(services: Services, conversation: Conversation) -> Contents:
    async with git_access(services, conversation) as checkout, files_lock(checkout.folder):
        return await inspect_worktree(checkout, await fetch_strays(services, conversation))


async def release_worktree(
    engine: Engine, conversation_id: str, by: str, agreed: str | None = None
) -> None:
    """`agreed` is the digest of the stakes that were shown. Raises `StakesChanged`."""
    store = engine.services.store
    conversation = await store.run(get_conversation, conversation_id)
    async with worktree_lock(conversation.folder):
        stakes = await _confirm(engine.services, conversation_id, agreed)
        check_has_worktree(stakes.conversation)
        news = await _let_go(engine, stakes)
        news += describe_rescued(await fetch_rescued(engine.services, conversation_id))
        text = " ".join([f"The worktree was released {by}.", *news, "A message restores it."])
        await store.run(_finish_release, conversation_id, text)


async def _confirm(services: Services, conversation_id: str, agreed: str | None) -> Stakes:
    stakes = await _assess(services, conversation_id)
    if agreed not in (None, stakes.digest):
        raise StakesChanged(stakes)
    return stakes


async def _let_go(engine: Engine, stakes: Stakes) -> list[str]:
    """Returns what became of the work. It is safe under a ref before anything is removed."""
    services, conversation, contents = engine.services, stakes.conversation, stakes.contents
    conversation.require_own_folder()
    name = f"{conversation.id}-{secrets.token_hex(2)}"
    saved = contents and await save_recovery(services, conversation, contents, name)
    await services.store.run(_mark_released, stakes)
    try:
        await engine.end_agent(conversation.id)
        if stakes.shared_with:
            return ["Its folder stays, because another conversation works in it."]
        if saved:
            return await _put_away(services, stakes, saved, name)
        return await _give_up_folder(services, conversation, name)
    except (Refusal, OSError):
        await settle_interrupted_release(services, conversation)
        raise


async def _give_up_folder(services: Services, conversation: Conversation, name: str) -> list[str]:
    """It is missing, perhaps only for now. Its git data may hold stashes and other branches."""
    news = ["Its folder was missing, so nothing in it was saved."]
    if conversation.git_dir and conversation.git_dir.exists():
        shelf = SetAside.beside(conversation.checkout, name)
        await stop_watching(conversation.folder)
        await shelve(repo_of(services.config, conversation), conversation.checkout, shelf)
        news.append(f"Its git data is in `{shelf.git_dir}`.")
    return news


async def _put_away(services: Services, stakes: Stakes, saved: Recovery, name: str) -> list[str]:
    conversation, news = stakes.conversation, []
    repo, branch = repo_of(services.config, conversation), conversation.branch
    # What the agent had left running may have written until just now.
    if (last := await _inspect(services, conversation)) != stakes.contents:
        await save_recovery(services, conversation, last, name)
    if last.uncommitted:
        news.append(f"Uncommitted work is kept for {KEPT_DAYS} days under `{saved.ref}`.")
    if aside := [printable(path) for path in (*last.unrecorded, *last.ignored)]:
        some = "`, `".join(aside[:5]) + ("`, `…" if aside[5:] else "")
        news.append(f"Set aside for {KEPT_DAYS} days in `{saved.shelf_files}`: `{some}`.")
    await rescue_commits(services, conversation, last.adrift_tips)
    async with files_lock(conversation.folder):
        await stop_watching(conversation.folder)
        await put_away(repo, conversation.checkout, last, saved.shelf)
    is_merged_still = stakes.merged and last.head == saved.head
    # Git refuses to delete a branch that is checked out elsewhere.
    if is_merged_still and await repo.ask("branch", "-D", "--", str(branch)):
        news.append(f"`{branch}` had nothing that the remote lacks, and was deleted.")
    staying = await _list_own_branches(repo, conversation, last)
    if branch and branch in staying:
        was_there = bool(CARRIES_ON.get(conversation))
        await leave_branch(repo, branch, conversation.owner, was_there=was_there)
    return [*news, f"Its commits stay on {code_list(staying)}."] if staying else news


def _mark_released(db: Db, stakes: Stakes) -> None:
    """From here on, a turn that starts waits to restore the worktree."""
    conversation = check_idle(db, stakes.conversation.id)
    joined = not stakes.shared_with and others_in_folder(db, conversation)
    if joined or conversation.updated_at != stakes.conversation.updated_at:
        raise Refusal("The worktree was used just now, so nothing was changed.", fix="Try again.")
    update_conversation(
        db,
        conversation.id,
        worktree="released",
        releasing=True,
        activity="Removing the worktree",
        added=0,
        removed=0,
    )


def _finish_release(db: Db, conversation_id: str, text: str) -> None:
    update_conversation(db, conversation_id, releasing=False, activity="")
    tell_conversation(db, conversation_id, note_card(text))
    db.signal(RELEASED, conversation_id)


async def _remove(services: Services, conversation: Conversation) -> None:
    conversation.require_own_folder()
    repo = repo_of(services.config, conversation)
    async with files_lock(conversation.folder):
        await stop_watching(conversation.folder)
        await remove_worktree(repo, conversation.folder, conversation.git_dir)


async def delete_conversation(
    engine: Engine, conversation_id: str, person: Person, agreed: str | None = None
) -> Card:
    """Its worktree is released first, so its work is kept. The card says where."""
    services = engine.services
    conversation = await services.store.run(get_conversation, conversation_id)
    async with worktree_lock(conversation.folder):
        stakes = await _confirm(services, conversation_id, agreed)
        await remove_attachments(services.store, conversation)
        news = await _let_go(engine, stakes) if stakes.conversation.worktree == "ready" else []
        await engine.end_agent(conversation_id)
        if stakes.conversation.worktree == "planned" and conversation.folder.exists():
            await _remove(services, conversation)
        if stakes.conversation.worktree == "off" and conversation.git_dir:
            with suppress(Refusal):  # What cannot be read stays where it is.
                await rescue_from_main_checkout(services, conversation)
        rescued = await fetch_rescued(services, conversation_id)
        released = await services.store.run(get_conversation, conversation_id)
        kept = await fetch_kept(services.store, released)
        told = deleted_card(conversation_id, person.name, news, kept, rescued)
        await services.store.run(_delete, conversation_id, person, told, time.time())
    await drop_checkpoints(services, conversation)
    return told


def _delete(db: Db, conversation_id: str, person: Person, told: Card, now: float) -> None:
    conversation = check_idle(db, conversation_id)
    stop_conversation(db, conversation_id, person.name, now)
    forget_words(db, conversation)
    # Every member can open the console thread of a deleted conversation, wherever it began.
    places = [
        place
        for place in threads_of(db, conversation_id)
        if place.platform != CONSOLE or place == conversation.place
    ]
    mark_threads_deleted(db, conversation_id)
    _delete_rows(db, conversation_id)
    add_audit_entry(db, AuditEntry(now, conversation_id, person.id, "deleted", "the conversation"))
    for place in places:
        post_notice(db, place, told)


def _delete_rows(db: Db, conversation_id: str) -> None:
    """Messages that are already in chat stay there, all but the header."""
    redraw_header(db, conversation_id)
    db.change(
        "DELETE FROM showings WHERE conversation_id = ?1 AND key != 'header:' || ?1",
        conversation_id,
    )
    for table in ("notices", "threads"):
        db.change(f"DELETE FROM {table} WHERE conversation_id = ?", conversation_id)
    db.change("DELETE FROM conversations WHERE id = ?", conversation_id)
    db.signal(DELETED, conversation_id)


async def discard_conversation(engine: Engine, conversation_id: str) -> None:
    """Remove its agent, worktree, branch and row. Nobody is asked, and nothing is kept."""
    services = engine.services
    await engine.end_agent(conversation_id)
    if not (conversation := await services.store.run(find_conversation, conversation_id)):
        return
    await discard_worktree(services, conversation)
    await services.store.run(_delete_rows, conversation_id)


async def discard_worktree(services: Services, conversation: Conversation) -> None:
    async with worktree_lock(conversation.folder):
        shared = await services.store.run(others_in_folder, conversation)
        known = conversation.repo in services.config.repos or conversation.git_dir
        if conversation.worktree != "off" and known and not shared:
            await _remove(services, conversation)
            if conversation.branch:
                repo = repo_of(services.config, conversation)
                await repo.ask("branch", "-D", "--", conversation.branch)
    await drop_checkpoints(services, conversation)
