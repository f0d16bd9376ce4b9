"""Who is asking, and what they may see.

A route whose path has `{conversation}` or `{thread}` is about one conversation, and is reached
only by those who may read it. Every other route needs someone who is signed in.

Nothing is read from a cookie: a browser sends those to every port of the host, such as a server
that an agent runs. The pages' scripts keep the key and the passes in the storage of the console's
own origin, and send them as headers.
"""

import time
from dataclasses import dataclass, replace

from aiohttp import web

from adapters.web.site import Site, site_of
from adapters.web.tokens import holder_of
from core.access.people import Account, Person, Role, require_role
from core.conversations.records import Conversation, find_conversation
from core.delivery.deleted_threads import WAS_DELETED, is_deleted_thread
from core.delivery.places import Place, console_thread
from core.delivery.showings import conversation_shown_at
from core.delivery.threads import conversation_at
from core.errors import Refusal
from core.store import Db

HOW_TO_SIGN_IN = (
    "Open the link that Threadhand printed when it started, or send `!console` to the bot in chat."
)
KEY_HEADER = "Threadhand-Key"
_PASSES_HEADER = "Threadhand-Passes"
_PASSES_KEPT = 12


@dataclass(frozen=True)
class Visitor:
    person: Person | None
    """None for someone who is here on a read-only link alone."""
    conversation: Conversation | None = None
    place: Place | None = None
    """The console thread that the route is about. It need not have a conversation."""
    deleted: bool = False
    """Whether that thread's conversation was deleted."""


VISITOR = web.RequestKey("visitor", Visitor)


def visitor_of(request: web.Request) -> Visitor:
    return request[VISITOR]


def signed_in(request: web.Request) -> Person:
    """The person who is asking. Refuses someone who has only a read-only link."""
    if person := visitor_of(request).person:
        return person
    raise web.HTTPForbidden(text=f"A read-only link does not open this. {HOW_TO_SIGN_IN}")


def conversation_of(request: web.Request) -> Conversation:
    """The conversation in the route's path. That the visitor may read it is already checked."""
    if conversation := visitor_of(request).conversation:
        return conversation
    raise web.HTTPNotFound(text="This thread has no conversation.")


async def may_read(site: Site, person: Person, conversation: Conversation) -> bool:
    return await site.directory.fetch_can_read(person, conversation.place)


async def fetch_account(request: web.Request) -> Account | None:
    """Whose key came with the request."""
    key = request.headers.get(KEY_HEADER, "")
    return await site_of(request).store.run(holder_of, "session", key, time.time())


async def admit(request: web.Request) -> Visitor:
    """Look up the visitor's rights as they are now, or raise the HTTP error that says why not."""
    site = site_of(request)
    site = replace(site, directory=site.directory.noting_failures())
    account = await fetch_account(request)
    person = await site.directory.fetch_person(account) if account else None
    subject = await site.store.run(_subject_of, request.match_info)
    conversation = subject.conversation
    missing = "conversation" in request.match_info and not conversation
    readable = person and (not conversation or await may_read(site, person, conversation))
    if person and person.role and readable and not missing:
        return replace(subject, person=person)
    if request.method in ("GET", "HEAD") and (passes := _passes_of(request)):
        if conversation and conversation.id in passes:
            return subject
        if subject.deleted or request.match_info.get("conversation") in passes:
            raise web.HTTPGone(text=WAS_DELETED)
    if site.directory.may_know_later:
        # A page that is told "no" throws its drafts away.
        raise web.HTTPServiceUnavailable(
            text="Your rights could not be checked, as chat does not answer. Try again."
        )
    if person is None:
        expired = "This link has expired. " if "view" in request.query else ""
        raise web.HTTPUnauthorized(text=expired + HOW_TO_SIGN_IN)
    try:
        require_role(person, Role.MEMBER)
    except Refusal as refusal:
        raise web.HTTPForbidden(text=str(refusal)) from None
    raise web.HTTPNotFound(
        text="There is no such conversation, or it began in a channel that you cannot read."
    )


def keep_passes(request: web.Request, response: web.StreamResponse) -> None:
    """Tell the page which read-only links to keep, for the pages and files under them."""
    if "view" in request.query and not visitor_of(request).person:
        kept = list(_passes_of(request).values())[-_PASSES_KEPT:]
        response.headers[_PASSES_HEADER] = "|".join(kept)


def _passes_of(request: web.Request) -> dict[str, str]:
    site, passes = site_of(request), dict[str, str]()
    kept = request.headers.get(_PASSES_HEADER, "").split("|")
    for text in [*kept, request.query.get("view", "")]:
        if conversation_id := site.signer.read_pass(text, time.time()):
            passes.pop(conversation_id, None)
            passes[conversation_id] = text
    return passes


def _subject_of(db: Db, path: dict[str, str]) -> Visitor:
    """What the route is about, as a visitor who is nobody yet."""
    if "conversation" in path:
        conversation = find_conversation(db, path["conversation"])
        return Visitor(None, conversation, conversation.console if conversation else None)
    if "thread" not in path:
        return Visitor(None)
    place = console_thread(path["thread"])
    # A thread that a conversation has left still shows that conversation's cards.
    conversation_id = conversation_at(db, place) or conversation_shown_at(db, place)
    conversation = find_conversation(db, conversation_id) if conversation_id else None
    return Visitor(None, conversation, place, not conversation and is_deleted_thread(db, place))
