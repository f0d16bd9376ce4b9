"""The daemon's side of `threadhand task`."""

import re
from typing import Any

from bot.framework.app import App
from bot.framework.calls import Task
from bot.framework.channels import check_channel
from bot.framework.feature import Feature
from bot.start.messages import queue_prompt
from bot.start.options import parse_task
from bot.start.work import Start, start_work
from core.access.people import OPERATOR, identify
from core.conversations.records import STATUS_LABELS, get_conversation
from core.conversations.shared_extras import CONTEXT
from core.conversations.transcript import said_in_turn
from core.conversations.turns import Prompt, get_turn
from core.delivery.places import CONSOLE, Place
from core.errors import Refusal
from core.store import Db
from core.teamwork.final_turn import final_turn


async def start_task(app: App, args: dict[str, Any]) -> list[dict[str, Any]]:
    """Several conversations start for a race."""
    operator, most = identify(app.config, OPERATOR), app.config.limits.message_chars
    text = args["text"].encode(errors="replace").decode().replace("\r\n", "\n").strip()
    if not text or len(text) > most:
        why = f"has more than {most:,} characters" if text else "is empty"
        raise Refusal(f"The task {why}.", fix="Say what to do; put long material in a file.")
    turns: dict[str, int | None]
    if args["to"]:
        conversation_id = (await app.fetch_conversation(operator, args["to"])).id
        prompt = Prompt(operator.id, operator.name, text, extras=CONTEXT.entry({}))
        turn_id = await app.store.run(queue_prompt, app.config, conversation_id, prompt)
        turns = {conversation_id: turn_id}
    else:
        typed, place = parse_task(text), await _place(app, args["channel"])
        task = Task(typed.text, typed.options | args["options"])
        made = await start_work(app, Start(operator, place, task, may_race=True))
        turns = {each.id: each.turn_id for each in made}
    started = [await app.store.run(get_conversation, each) for each in turns]
    return [
        {"id": each.id, "turn": turns[each.id], "link": app.directory.link_to(each.place)}
        for each in started
    ]


async def _place(app: App, typed: str | None) -> Place:
    if not typed:
        return Place(CONSOLE, "console")
    if not (found := re.fullmatch(r"(slack|discord):#?(\w+)", typed.strip(), re.I | re.A)):
        raise Refusal(
            f"`{typed}` is not a channel.", fix="Write it like `slack:C123` or `discord:123`."
        )
    place = Place(found[1].lower(), found[2].upper())
    await check_channel(app, place)
    return place


async def look_at_task(app: App, args: dict[str, Any]) -> dict[str, Any]:
    def look(db: Db) -> dict[str, Any]:
        if not (turn := get_turn(db, args["turn"])):
            raise Refusal("The task was taken out of the queue, or its conversation was deleted.")
        conversation = get_conversation(db, turn.conversation_id)
        if not (ended := final_turn(db, turn)):
            return {"status": conversation.activity or STATUS_LABELS[conversation.status]}
        return {
            "outcome": ended.outcome,
            "reply": app.mask.text(said_in_turn(db, ended.id)),
            "detail": app.mask.text(f"{ended.detail}\n{ended.output}".strip()),
            "files": [change.path for change in ended.changes],
            "folder": conversation.folder,
            "branch": conversation.branch,
        }

    return await app.store.run(look)


FEATURE = Feature(controls={"task": start_task, "task_state": look_at_task})
