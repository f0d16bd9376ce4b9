"""`!fork`."""

import time

from bot.features.sessions.history_card import history_card
from bot.framework.app import App
from bot.framework.calls import Call, Task
from bot.framework.feature import Command, Feature
from bot.start.beside import fetch_room_beside, open_place
from bot.start.work import Start, start_work
from core.board.visibility import fetch_visible
from core.conversations.askers import inherit_askers
from core.conversations.creating import StartSpec, title_from
from core.conversations.inheriting import inherit_missing_histories
from core.conversations.records import Conversation
from core.conversations.shared_extras import CONTEXT
from core.conversations.start_keys import Started
from core.conversations.turns import Prompt, queue_turn
from core.delivery.cards import Button, Card, Text
from core.delivery.notices import tell_conversation
from core.delivery.showings import CardKey, show_in_conversation
from core.errors import Refusal
from core.processes.choosing import choose_isolation
from core.store import Db
from core.workspaces.fork import (
    copy_forked_files,
    fetch_files_to_copy,
    hold_forked_files,
    record_fork,
)
from core.workspaces.prepare import prepare_folder


async def fork(call: Call) -> None:
    """Branch this conversation into a new thread, with its history and a copy of its files."""
    app, person, services = call.app, call.person, call.app.engine.services
    app.catalog.get(call.conversation.agent)
    beside = await fetch_room_beside(app, call.place, call.conversation)
    if call.conversation.worktree != "released" and not call.conversation.furnished:
        raise Refusal("There are no files to fork yet.", fix="Try again once the agent is at work.")
    source = await prepare_folder(services, call.conversation.id)
    if not source.git_dir:
        raise Refusal(
            f"`{source.repo}` is not a git repository, so a fork could have no files of its own.",
            fix=f"Start a task with `in={source.id}` to put another agent in this folder.",
        )
    isolation, image = await choose_isolation(app.config, source.isolation, source.image)
    # A wider mode was one admin's choice for one conversation.
    choices = {k: v for k, v in source.choices.items() if k != "mode" or v == "plan"}
    spec = StartSpec(
        source.repo,
        source.agent,
        isolation,
        project=source.project,
        image=image,
        base=source.base,
        choices=choices,
    )
    files = await fetch_files_to_copy(services, source)
    title = title_from(call.text or f"Fork of {source.title}")
    # Opened first, since what the fork may show depends on who reads its thread.
    place = await open_place(app, beside, f"{person.name}: {title}", call.key)
    link = app.directory.link_to(place)
    is_open = bool(await fetch_visible(app.store, app.directory, place, [source]))

    def branch_off(db: Db, started: Started) -> None:
        fork_id = started.id
        record_fork(db, fork_id, source, files, is_open)
        inherit_askers(db, fork_id, source.id)
        told = Text(f"{person.name} forked this as `{fork_id}`.")
        buttons = (Button("Open the fork", url=link),) if link else ()
        tell_conversation(db, source.id, Card(blocks=(told,), buttons=buttons))
        show_in_conversation(db, CardKey("history", fork_id), fork_id)
        if call.text:  # Queued here, so that it shows below the history.
            prompt = Prompt(person.id, person.name, call.text, extras=CONTEXT.entry({}))
            queue_turn(db, fork_id, prompt, time.time())

    start = Start(
        person,
        place,
        Task(""),
        key=call.key,
        on_created=branch_off,
        incoming=call.incoming,
        new_thread=False,
        title=title,
        spec=spec,
    )
    (started,) = await start_work(app, start)
    await hold_forked_files(services, started.id)
    if not call.text:
        app.engine.warm(started.id)


async def copy_files(app: App, conversation: Conversation) -> None:
    await copy_forked_files(app.engine.services, conversation)


async def start(app: App) -> None:
    await app.store.run(inherit_missing_histories)


FEATURE = Feature(
    "Agents",
    commands=(Command("fork", fork, "[TASK]"),),
    cards={"history": history_card},
    start=start,
)
