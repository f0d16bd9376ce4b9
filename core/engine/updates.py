"""Storing an agent's `session/update`s."""

import base64
import binascii
import mimetypes
import re

from core.agents.profiles import Profile
from core.agents.traffic import Json, Update
from core.conversations.creating import title_from
from core.conversations.records import get_conversation, update_conversation
from core.conversations.shared_extras import AGENT_COMMANDS
from core.conversations.transcript import EntryKind, TranscriptWriter, close_reply
from core.delivery.cards import Card, File
from core.delivery.notices import tell_conversation
from core.store import Db
from core.worktrees.key_files import is_key_file

HISTORY_KINDS = {
    *("agent_message_chunk", "agent_thought_chunk", "user_message_chunk"),
    *("tool_call", "tool_call_update", "plan"),
}
"""What a reload replays."""


def record_updates(
    db: Db, conversation_id: str, turn_id: int | None, profile: Profile, updates: list[Update]
) -> None:
    writer = TranscriptWriter(db, conversation_id, turn_id)
    for update in updates:
        body = update.body
        match update.kind:
            case "agent_message_chunk" | "agent_thought_chunk":
                kind: EntryKind = "text" if update.kind == "agent_message_chunk" else "thought"
                text = _text_of(db, conversation_id, writer, body["content"])
                if text and not (profile.noise and re.fullmatch(profile.noise, text)):
                    writer.add_text(kind, text, body.get("messageId", ""))
            case "tool_call" | "tool_call_update":
                writer.put_tool_call(body, is_new=update.kind == "tool_call")
            case "plan":
                writer.put_todo(body["entries"])
            case "notice":
                text = " ".join(filter(None, [body.get("title"), body.get("description")]))
                writer.add_text("notice", f"{text}\n")
            case "usage_update":
                _record_usage(db, conversation_id, turn_id, body)
            case "session_info_update" if body.get("title"):
                _record_title(db, conversation_id, body["title"])
            case "available_commands_update":
                commands = {each["name"]: each["description"] for each in body["availableCommands"]}
                AGENT_COMMANDS.set(db, conversation_id, list(commands))
    writer.finish()


def _text_of(db: Db, conversation_id: str, writer: TranscriptWriter, content: Json) -> str:
    """The block's text. A file is posted as one, and leaves none."""
    if content["type"] == "text":
        # JSON can carry half of a surrogate pair, which SQLite and the platforms refuse.
        return str(content["text"].encode(errors="replace").decode())
    if content["type"] == "resource_link":
        return f" {content['name']} ({content['uri']}) "
    resource = content.get("resource", content)
    mime = resource.get("mimeType") or "application/octet-stream"
    name = resource.get("uri", "").rpartition("/")[2]
    name = name or f"{content['type']}{mimetypes.guess_extension(mime) or ''}"
    if is_key_file(name):
        writer.add_text(
            "notice", f"The agent sent `{name}`, which may hold keys and is not posted.\n"
        )
        return ""
    try:
        encoded = resource.get("data", resource.get("blob"))
        data = resource["text"].encode() if encoded is None else base64.b64decode(encoded)
    except (binascii.Error, ValueError):
        writer.add_text("notice", f"The agent sent `{name}`, but its data cannot be read.\n")
        return ""
    close_reply(db, conversation_id)
    tell_conversation(db, conversation_id, Card(blocks=(File(name, data, mime),)))
    return ""


def _record_title(db: Db, conversation_id: str, title: str) -> None:
    """Claude and Codex first echo the prompt as a title, with its author's name and context."""
    conversation = get_conversation(db, conversation_id)
    title = title_from(title)
    echoes = title.startswith(("From ", "[")) or conversation.title[:20] in title
    if not conversation.title_fixed and not echoes:
        update_conversation(db, conversation_id, title=title)


def _record_usage(db: Db, conversation_id: str, turn_id: int | None, body: Json) -> None:
    update_conversation(db, conversation_id, context_used=body["used"], context_size=body["size"])
    # OpenCode reports 0 for a model that it has no price for, which means unknown.
    if (cost := body.get("cost")) and (total := cost["amount"]) > 0:
        # The amount is the session's running total, which some agents restart after a reload.
        before = get_conversation(db, conversation_id).session_cost
        spent = total - before if total >= before else total
        db.change(
            "UPDATE conversations SET cost = coalesce(cost, 0) + ?, session_cost = ?, currency = ?"
            " WHERE id = ?",
            *(spent, total, cost["currency"], conversation_id),
        )
        db.change("UPDATE turns SET cost = coalesce(cost, 0) + ? WHERE id = ?", spent, turn_id)
