"""What is typed in the composer."""

import asyncio
import re
import time
from collections import Counter

from aiohttp import web

from adapters.web.pages import THREAD
from adapters.web.site import Site, site_of
from adapters.web.uploads import add_upload, too_big
from adapters.web.visitors import signed_in, visitor_of
from core.access.people import Account, account_names
from core.delivery.deleted_threads import WAS_DELETED
from core.delivery.events import Attachment, Message
from core.delivery.places import console_thread
from core.errors import Refusal
from core.store import Db

routes = web.RouteTableDef()
MAX_FILES = 10
_MENTION = re.compile(r"@threadhand(?![\w/-]|\.\w)[:,]?\s*", re.IGNORECASE)


@routes.post(f"{THREAD}/messages")
async def send(request: web.Request) -> web.Response:
    site, author = site_of(request), signed_in(request).account
    if visitor_of(request).deleted:
        raise web.HTTPGone(
            text=f"{WAS_DELETED} Nothing was sent. To use this text, copy it into a new task."
        )
    limits = site.config.limits
    file_bytes = int(limits.attachment_mb * 2**20)
    room = MAX_FILES * file_bytes + 4 * limits.message_chars + 2**16
    if (request.content_length or 0) > room:
        raise too_big("A file", file_bytes)
    try:
        form = await request.clone(client_max_size=room).post()
    except ValueError:
        raise Refusal("The message did not arrive whole.", fix="Send it again.") from None
    message_id, text = str(form.get("id", "")), str(form.get("text", ""))
    text = text.replace("\r\n", "\n").strip()
    files = [file for file in form.getall("files", ()) if isinstance(file, web.FileField)]
    if not re.fullmatch(r"[\w-]{8,64}", message_id):
        raise Refusal("The message has no id.", fix="Reload the page, and send it again.")
    if not text and not files:
        raise Refusal("The message is empty.", fix="Type something, or attach a file.")
    if len(text) > limits.message_chars:
        raise Refusal(
            f"The message is longer than {limits.message_chars:,} characters.",
            fix="Attach the long part as a file.",
        )
    if len(files) > MAX_FILES:
        raise Refusal(f"A message takes {MAX_FILES} files.", fix="Send the rest in another.")
    mention = _MENTION.match(text)
    text = text[mention.end() :] if mention else text
    message = Message(
        id=message_id,
        place=console_thread(request.match_info["thread"]),
        author=author,
        text=text,
        sent_at=time.time(),
        # Where there is no conversation, there is nobody but the bot to talk to.
        addressed=bool(mention) or visitor_of(request).conversation is None,
        mentions=await site.store.run(_mentioned, text) if "@" in text else (),
        attachments=tuple([await _keep(site, file, file_bytes) for file in files]),
        may_answer=form.get("kind") != "prompt",
    )
    await site.receiver.receive(message)
    return web.json_response({})


async def _keep(site: Site, file: web.FileField, max_bytes: int) -> Attachment:
    data = await asyncio.to_thread(file.file.read, max_bytes + 1)
    if len(data) > max_bytes:
        raise too_big(file.filename, max_bytes)
    return await site.store.run(add_upload, file.filename, file.content_type, data, time.time())


def _mentioned(db: Db, text: str) -> tuple[Account, ...]:
    """Known accounts, by `@name` where only one has that name, or by `@slack:U123`."""
    names = account_names(db)
    namesakes = Counter(name.casefold() for name in names.values())
    folded, found = text.casefold(), dict[int, Account]()
    for key, name in names.items():
        unique = name and namesakes[name.casefold()] == 1
        for label in (key, name) if unique else (key,):
            if at := re.search(rf"(?<!\w)@{re.escape(label.casefold())}(?![\w:])", folded):
                platform, _, account_id = key.partition(":")
                found[at.start()] = Account(platform, account_id, name)
    return tuple(found[at] for at in sorted(found))
