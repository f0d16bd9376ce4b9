"""Checking a right when it is used, which may be long after the message or the click."""

from functools import partial

from bot.framework.app import App
from core.access.people import Person, Role, platforms_with_groups
from core.access.rights import may_decide
from core.conversations.creating import MODE_BY
from core.conversations.notifying import REMOVED_OWNER
from core.conversations.records import (
    Conversation,
    get_conversation,
    patch_choices,
    update_conversation,
)
from core.conversations.shared_extras import AGENT_COMMAND, ANSWERERS
from core.conversations.turns import Turn
from core.delivery.directory import until_answered
from core.delivery.notices import note_card, tell_conversation
from core.errors import Refusal
from core.requests.grants import granters_in
from core.requests.modes import check_agent_command, needs_admin
from core.store import Db


async def authorize_turn(app: App, conversation: Conversation, turn: Turn) -> None:
    """A late answer runs on the right of those who answered; any other turn on its author's."""
    senders = ANSWERERS.get(turn) or [turn.author]
    is_command = AGENT_COMMAND.get(turn)
    for sender in senders:
        needed = Role.ADMIN if is_command else Role.MEMBER
        person = await _wait_for_person(app, conversation, sender, needed)
        if person.role is Role.NOBODY:
            raise Refusal(
                f"{person.name} no longer has access to this bot, so this was not run.",
                fix="Retry runs it as whoever presses it.",
            )
        if is_command:
            check_agent_command(person, turn.text)
    if _needs_admin_in_place(app, conversation):
        for each in dict.fromkeys([conversation.owner, *senders]):
            if (await _wait_for_person(app, conversation, each, Role.ADMIN)).is_admin:
                return
        raise Refusal(
            f"Working in the main checkout of `{conversation.repo}` is for admins.",
            fix="`!new` starts a conversation in a worktree, or an admin can press Retry.",
        )


async def authorize_mode(app: App, conversation: Conversation, turn: Turn) -> None:
    """A wider mode lasts as long as whoever chose it still could."""
    mode, chooser = conversation.choices.get("mode"), MODE_BY.get(conversation)
    if mode and chooser and needs_admin(app.config, app.catalog.get(conversation.agent), mode):
        person = await _wait_for_person(app, conversation, chooser, Role.ADMIN)
        if not person.is_admin:
            # Not every agent has a known mode to go back to, but a reload forgets this one.
            await app.engine.runners[conversation.id].slot.release()
            await app.store.run(_leave_mode, conversation.id, mode, person)


async def _wait_for_person(
    app: App, conversation: Conversation, person_id: str, needed: Role
) -> Person:
    """Returns once they are known to have the role, or to lack it. Stop ends the wait."""
    fetch = partial(app.directory.fetch_person_by_id, person_id)
    person = await fetch()
    if person.role < needed:
        activity = f"Checking the access of {person.name}"
        await app.store.run(update_conversation, conversation.id, activity=activity)
        person = await until_answered(fetch)
        await app.store.run(update_conversation, conversation.id, activity="")
    return person


def _needs_admin_in_place(app: App, conversation: Conversation) -> bool:
    in_place = conversation.worktree == "off" and conversation.git_dir is not None
    return in_place and not conversation.repo_config(app.config).allow_worktree_off


def _leave_mode(db: Db, conversation_id: str, mode: str, chooser: Person) -> None:
    patch_choices(db, conversation_id, mode=None)
    text = f"The agent has left the mode `{mode}`: {chooser.name} chose it, and no longer may."
    tell_conversation(db, conversation_id, note_card(text))


async def fetch_lapsed_granters(app: App, conversation_id: str) -> set[str]:
    """Also those who cannot be checked now. That costs a card, and their grants stay."""
    if not (granters := await app.store.run(granters_in, conversation_id)):
        return set()
    conversation = await app.store.run(get_conversation, conversation_id)
    return {
        each
        for each in granters
        if not may_decide(app.config, await app.directory.fetch_person_by_id(each), conversation)
    }


async def note_removed_owner(app: App, conversation_id: str) -> None:
    """Cards are drawn from the store, which knows no groups, yet must notify the right people."""
    if not platforms_with_groups(app.config):
        return
    conversation = await app.store.run(get_conversation, conversation_id)
    if conversation.state == "spare":
        return
    directory = app.directory.noting_failures()
    owner = await directory.fetch_person_by_id(conversation.owner)
    removed = None if owner.role else conversation.owner
    if not directory.failures and removed != REMOVED_OWNER.get(conversation):
        await app.store.run(REMOVED_OWNER.set, conversation_id, removed)


async def note_removed_owner_of_turn(app: App, conversation: Conversation, turn: Turn) -> None:
    await note_removed_owner(app, conversation.id)
