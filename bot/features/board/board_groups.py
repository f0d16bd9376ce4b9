"""What can be done with a group of the board."""

import time
from dataclasses import replace

from bot.features.board.views import back_to_board, fetch_lens
from bot.features.tasks.new import press_new
from bot.framework.calls import Press
from bot.framework.feature import Feature, Handler
from core.access.rights import may_decide
from core.board import groups
from core.board.page import grouped_ids
from core.board.rows import set_on_row
from core.conversations.lookups import ids_started_since
from core.conversations.records import get_conversation
from core.delivery.cards import act
from core.delivery.events import Reply
from core.delivery.forms import Choice, Form, FormErrors, FormField
from core.delivery.notices import note_card
from core.errors import Refusal
from core.store import Db

_NO_GROUP = "none"


async def press_fold(press: Press) -> Reply:
    key, collapse = press.args[0], press.args[1] == "collapse"
    await press.app.store.run(groups.set_collapsed, press.person.id, key, collapse)
    return await back_to_board(press)


async def press_move(press: Press) -> Reply:
    """A group that is dragged names its target as a value."""
    target = press.text("target") or press.args[-1]
    await press.app.store.run(groups.move_group, press.person.id, press.args[0], target)
    return await back_to_board(press)


async def press_name(press: Press) -> Reply:
    """Renames a group, or without one makes one."""
    store, person_id = press.app.store, press.person.id
    own = {g.key: g.name for g in await store.run(groups.custom_groups, person_id)}
    key = press.args[0] if press.args else ""
    field = FormField("name", "Name", required=True, default=own.get(key, ""))
    form = Form("Rename the group" if key else "New group", press.click.action, (field,), "Save")
    if press.click.values is None:
        return form
    try:
        if key:
            await store.run(groups.rename_group, person_id, key, press.text("name"))
        else:
            await store.run(groups.ensure_group, person_id, press.text("name"))
    except Refusal as refusal:
        return FormErrors(form, {"name": str(refusal)})
    return await back_to_board(press)


async def press_remove(press: Press) -> Reply:
    await press.app.store.run(groups.remove_group, press.person.id, press.args[0])
    return await back_to_board(press)


async def press_put(press: Press) -> Reply:
    store, person_id = press.app.store, press.person.id
    conversation = await press.conversation(press.args[0])
    own = await store.run(groups.custom_groups, person_id)
    current = (await store.run(groups.memberships, person_id)).get(conversation.id, _NO_GROUP)
    choices = (*(Choice(group.key, group.name) for group in own), Choice(_NO_GROUP, "No group"))
    fields = [FormField("group", "Group", "choice", choices, default=current)] if own else []
    fields.append(FormField("name", "New group", required=not own))
    form = Form("Move to group", press.click.action, tuple(fields), submit="Move")
    if press.click.values is None:
        return form

    def put(db: Db) -> None:
        name = press.text("name")
        key = groups.ensure_group(db, person_id, name) if name else press.text("group")
        groups.put_in_group(db, person_id, conversation.id, key)

    try:
        await store.run(put)
    except Refusal as refusal:
        return FormErrors(form, {"name": str(refusal)})
    return await back_to_board(press)


async def press_new_here(press: Press) -> Reply:
    """The form of `!new`, with the group's repository chosen or its result put in the group."""
    store, person_id, key, began = press.app.store, press.person.id, press.args[0], time.time()
    reply = await press_new(replace(press, click=replace(press.click, action=act("new"))))
    if isinstance(reply, FormErrors):
        return replace(reply, form=replace(reply.form, action=press.click.action))
    if isinstance(reply, Form):
        repo = {groups.repository_group(name).key: name for name in press.app.config.repos}.get(key)
        fields = (
            replace(f, default=repo) if repo and f.name == "repo" else f for f in reply.fields
        )
        return replace(reply, action=press.click.action, fields=tuple(fields))

    def put(db: Db) -> None:
        for conversation_id in ids_started_since(db, person_id, began):
            groups.put_in_group(db, person_id, conversation_id, key)

    await store.run(put)
    return reply


async def press_archive_all(press: Press) -> Reply:
    """Takes the group as the filters show it. It is not offered during a search."""
    store, lens = press.app.store, await fetch_lens(press.app, press.person)
    lens = replace(lens, choices=replace(lens.choices, search="", archived="hidden"))

    def archive(db: Db) -> int:
        by_key = {group.key: ids for group, ids in grouped_ids(db, lens).items()}
        listed = [get_conversation(db, each) for each in by_key.get(press.args[0], ())]
        allowed = [each for each in listed if may_decide(press.app.config, press.person, each)]
        for conversation in allowed:
            set_on_row(db, conversation.id, archived=True)
        return len(listed) - len(allowed)

    if left := await store.run(archive):
        why = "Only its owner, the repository's approvers and admins can archive a conversation"
        return note_card(f"{why}, so {left:,} stayed.")
    return await back_to_board(press)


FEATURE = Feature(
    handlers=(
        Handler("board_fold", press_fold),
        Handler("board_move", press_move),
        Handler("board_group_name", press_name),
        Handler("board_ungroup", press_remove),
        Handler("board_new", press_new_here),
        Handler("board_put", press_put),
        Handler("board_archive_all", press_archive_all),
    )
)
