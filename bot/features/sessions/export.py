"""Taking a conversation out as files: its transcript, its protocol log, or both with versions."""

import asyncio
import io
import json
import platform
import time
import zipfile
from typing import TYPE_CHECKING

from bot.framework.app import App
from bot.framework.calls import Call, Press, say_in
from bot.framework.feature import Command, Feature, Handler
from bot.framework.scheduler import every
from core import VERSION
from core.agents.traffic import Json
from core.config import Config
from core.conversations.records import Conversation
from core.delivery.cards import Button, Card, File, act
from core.delivery.events import Reply
from core.delivery.notices import note_card, tell_conversation
from core.delivery.threads import conversation_at
from core.errors import Refusal
from core.exports.guarded_calls import GuardedCalls
from core.exports.protocol_log import (
    SessionFilter,
    drop_old_lines,
    protocol_text,
    redacted,
)
from core.exports.transcript import transcript_text
from core.requests.guarded import guard_of
from core.store import Db

if TYPE_CHECKING:
    from core.agents.link import Link

_LIBRARIES = ("agent-client-protocol", "mcp", "slack-sdk", "discord.py", "aiohttp")


def log_protocol(app: App, conversation: Conversation, link: "Link") -> None:
    log = app.protocol_log
    cwd = conversation.workspace(app.config).cwd
    is_ours = SessionFilter(str(cwd))
    guarded = GuardedCalls(guard_of(app.config, conversation.repo, conversation.folder), cwd)

    def observe(outgoing: bool, message: Json) -> None:
        if not link.shared or is_ours(outgoing, message):
            log.add(conversation.id, outgoing, guarded(message))

    started = {"command": list(link.agent.command), "version": link.version}
    log.add(conversation.id, True, {"process": started | {"shared": link.shared}})
    link.observers.append(observe)


async def start(app: App) -> None:
    app.tasks.spawn(app.protocol_log.keep_flushing())
    every(app, 86_400, lambda: app.store.run(drop_old_lines, time.time()))


async def _transcript(app: App, conversation: Conversation) -> File:
    text = await app.store.run(transcript_text, conversation)
    return await _masked(app, f"transcript-{conversation.id}.md", text, "text/markdown")


async def _protocol(app: App, conversation: Conversation) -> File:
    await app.protocol_log.flush()
    text = await app.store.run(protocol_text, conversation.id)
    return await _masked(app, f"protocol-{conversation.id}.jsonl", text or "{}\n", "text/plain")


async def _masked(app: App, name: str, text: str, mime: str) -> File:
    return File(name, (await asyncio.to_thread(app.mask.text, text)).encode(), mime)


async def export(call: Call) -> None:
    """Post the transcript as a file, or the redacted log of the protocol."""
    kinds = {"": _transcript, "transcript": _transcript, "protocol": _protocol, "log": _protocol}
    if not (make := kinds.get(call.text.casefold().strip("`."))):
        raise Refusal("That cannot be exported.", fix="Send `!export` or `!export protocol`.")
    await call.say(Card(blocks=(await make(call.app, call.conversation),)))


async def diagnostics(call: Call) -> None:
    """Post a redacted zip of the transcript, logs and versions, for a bug report."""
    await call.say(await _diagnostics_card(call.app, call.conversation))


async def press_diagnostics(press: Press) -> Reply:
    conversation = await press.conversation(press.args[0])
    store, place = press.app.store, press.click.place
    card = await _diagnostics_card(press.app, conversation)
    if place and await store.run(conversation_at, place) == conversation.id:
        await store.run(say_in, place, card)
        return None
    await store.run(tell_conversation, conversation.id, card)
    return note_card(f"The diagnostics of `{conversation.id}` are in its thread.")


async def _diagnostics_card(app: App, conversation: Conversation) -> Card:
    files = [await _transcript(app, conversation), await _protocol(app, conversation)]
    agent = app.engine.live_agent(conversation.id)
    settings = app.catalog.settings_of(conversation.agent)
    facts = {
        "agent": {
            "name": conversation.agent,
            "installed": app.catalog.installed.get(conversation.agent).version,
            "running": agent and agent.session.link.greeting,
            "fault": app.catalog.fault_of(conversation.agent).text or None,
            "settings": settings.model_dump(mode="json"),
        },
        "conversation": json.loads(json.dumps(vars(conversation), default=str)),
        "limits": app.config.limits.model_dump(mode="json"),
    }
    data = await asyncio.to_thread(_zipped, files, redacted(facts, app.mask))
    return Card(blocks=(File(f"diagnostics-{conversation.id}.zip", data, "application/zip"),))


def _zipped(files: list[File], facts: Json) -> bytes:
    from importlib.metadata import version

    versions = {"threadhand": VERSION, "python": platform.python_version()}
    versions |= {"system": platform.platform(), **{name: version(name) for name in _LIBRARIES}}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("versions.json", json.dumps(versions, indent=2))
        archive.writestr("state.json", json.dumps(facts, indent=2))
        for file in files:
            archive.writestr(file.name, file.data)
    return packed.getvalue()


def header_menu(db: Db, config: Config, conversation: Conversation) -> list[Button]:
    return [Button("Diagnostics", act("diagnostics", conversation.id))]


FEATURE = Feature(
    "Agents",
    commands=(Command("export", export, "[protocol]"), Command("diagnostics", diagnostics)),
    handlers=(Handler("diagnostics", press_diagnostics),),
    start=start,
)
