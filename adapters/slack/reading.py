"""Turning Slack's messages back into what people typed."""

import asyncio
import re
from collections.abc import Iterator, Mapping

from adapters.slack.api import Json
from adapters.slack.installation import Identity
from adapters.slack.workspace import Workspace
from core.access.people import Account
from core.delivery.events import Attachment, Message, Quote
from core.delivery.places import Place

_TOKEN_OR_ENTITY = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>|&(amp|lt|gt);")
_USER = re.compile(r"<@([UW]\w+)")
_ENTITIES = {"amp": "&", "lt": "<", "gt": ">"}
_SPOKEN = (None, "file_share", "thread_broadcast", "me_message")
_MOST_NAMES = 25


def is_from_a_person(raw: Json) -> bool:
    person = raw.get("user") not in (None, "USLACKBOT") and not raw.get("bot_id")
    return person and raw.get("subtype") in _SPOKEN


def place_of(channel: str, raw: Json) -> Place:
    return Place("slack", channel, raw.get("thread_ts") or raw.get("ts", ""))


def as_typed(text: str, names: Mapping[str, str]) -> str:
    """Undo Slack's markup, in one pass so that a typed `&lt;` is not decoded twice."""

    def decode(found: re.Match[str]) -> str:
        if found[3]:
            return _ENTITIES[found[3]]
        target, shown = as_typed(found[1], {}), as_typed(found[2] or "", {})
        match target[0]:
            case "@":
                return "@" + (names.get(target[1:]) or shown or target[1:])
            case "#":
                return "#" + (shown or target[1:])
            case "!":
                return shown or "@" + target[1:].removeprefix("subteam^")
        if shown in (target, re.sub("^(https?://|mailto:|tel:)", "", target)):
            return shown
        return f"{shown} ({target})" if shown and "…" not in shown else target

    return _TOKEN_OR_ENTITY.sub(decode, text)


class Reader:
    def __init__(self, me: Identity, workspace: Workspace) -> None:
        self._me = me
        self._workspace = workspace
        self._own_mention = re.compile(rf"<@{me.user_id}(?:\|[^<>]*)?>[:,]?[ \xa0]?")

    async def fetch_message(self, channel: str, raw: Json) -> Message:
        text = raw.get("text") or ""
        author, (typed, mentions) = await asyncio.gather(
            self._workspace.fetch_account(raw["user"]), self.fetch_typed(text)
        )
        direct = channel.startswith("D")
        return Message(
            raw["ts"],
            place_of(channel, raw),
            author,
            typed,
            sent_at=float(raw["ts"]),
            addressed=direct or bool(self._own_mention.search(text)),
            direct=direct,
            mentions=mentions,
            attachments=_attachments(raw),
            quotes=tuple(_quotes(raw, author.name)),
        )

    async def fetch_typed(self, text: str) -> tuple[str, tuple[Account, ...]]:
        """The text without the mention of the bot, and the others whom it mentions."""
        text = self._own_mention.sub("", text)
        user_ids = list(dict.fromkeys(_USER.findall(text)))
        named = await asyncio.gather(*map(self._workspace.fetch_account, user_ids[:_MOST_NAMES]))
        accounts = (*named, *(Account("slack", user_id) for user_id in user_ids[_MOST_NAMES:]))
        return as_typed(text, {account.id: account.name for account in named}).strip(), accounts

    async def fetch_quote(self, raw: Json) -> Quote:
        """Any message of a thread, an app's too, with what it carries."""
        text, _ = await self.fetch_typed(raw.get("text") or "")
        if raw.get("bot_id"):
            author = raw.get("username") or raw.get("bot_profile", {}).get("name") or "an app"
            text = "\n".join(filter(None, map(_words, raw.get("blocks", ())))) or text
            text = "\n".join([text, *map(_legacy_words, raw.get("attachments", ()))])
        else:
            account = await self._workspace.fetch_account(raw["user"])
            author = account.name or account.id
        carried = [f"{quote.author}: {quote.text}" for quote in _quotes(raw, author)]
        files = [f"[file: {file.get('name', 'unnamed')}]" for file in raw.get("files", ())]
        attachments = () if raw.get("user") == self._me.user_id else _attachments(raw)
        return Quote(author, "\n".join([text, *carried, *files]).strip(), attachments)


def _attachments(raw: Json) -> tuple[Attachment, ...]:
    holders = (raw, *_forwards(raw))
    return tuple(_attachment(file) for holder in holders for file in holder.get("files", ()))


def _attachment(file: Json) -> Attachment:
    """A file shared from another organisation comes as a bare id."""
    mime = file.get("mimetype") or "application/octet-stream"
    return Attachment(file.get("name") or file["id"], mime, file.get("size", 0), file["id"])


def _forwards(raw: Json) -> list[Json]:
    return [a for a in raw.get("attachments", ()) if a.get("is_share") or a.get("is_msg_unfurl")]


def _quotes(raw: Json, author: str) -> Iterator[Quote]:
    for forward in _forwards(raw):
        if text := as_typed(forward.get("text", ""), {}):
            yield Quote(forward.get("author_name") or "someone", text)
    for holder in (raw, *raw.get("attachments", ())):
        for block in holder.get("blocks", ()):
            if block.get("type") == "table":
                rows = (" | ".join(map(_words, row)) for row in block["rows"])
                yield Quote(author, "\n".join(rows))


def _legacy_words(attachment: Json) -> str:
    parts = [attachment.get(key) for key in ("pretext", "title", "text")]
    parts += [f"{f.get('title')}: {f.get('value')}" for f in attachment.get("fields", ())]
    blocks = map(_words, attachment.get("blocks", ()))
    return "\n".join([*(as_typed(part, {}) for part in parts if part), *blocks])


def _words(node: Json | None) -> str:
    """The text of a block, an element or a table's cell."""
    if not node or node.get("type") == "actions":
        return ""
    text = node.get("text")
    if isinstance(text, str):
        return as_typed(text, {}) if node.get("type") == "mrkdwn" else text
    if parts := [text, *node.get("fields", ()), *node.get("elements", ())][0 if text else 1 :]:
        return ("" if str(node.get("type")).startswith("rich_text_") else "\n").join(
            map(_words, parts)
        )
    return str(node.get("url") or node.get("user_id") or node.get("value", ""))
