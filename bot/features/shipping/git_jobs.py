"""Slow git work that a person asked for: one card says that it has begun, then how it ended."""

import asyncio
import time
import weakref
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from bot.framework.app import App
from bot.framework.calls import Call
from bot.framework.words import count
from core.access.audit import AuditEntry, add_audit_entry
from core.access.people import Account, Person
from core.access.rights import require_decider
from core.conversations.records import Conversation, get_conversation
from core.conversations.transcript import close_reply
from core.delivery.cards import Block, Card, Code, Note, Text
from core.delivery.directory import until_answered
from core.delivery.notices import refusal_card, replace_notice, tell_conversation
from core.delivery.plain import shorten
from core.delivery.showings import CardKey
from core.errors import as_refusal, code_list
from core.shipping.chores import add_chore, remove_chore, unfinished_chores
from core.shipping.publishing import Committed, Shipment, check_at_rest, prepare_shipment
from core.store import Db

_queues: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()
_CUT_OFF = "Threadhand restarted before this was known to be done. It is safe to ask again."


@dataclass(frozen=True)
class Chore:
    doing: str
    work: Callable[[Shipment], Awaitable[Card]]
    needs_rest: bool = True
    """Whether it reads or writes files, which the agent must then not be editing."""

    def begin(self, db: Db, app: App, conversation: Conversation, person: Person) -> CardKey:
        require_decider(app.config, person, conversation)
        if self.needs_rest:
            check_at_rest(db, conversation.id)
        close_reply(db, conversation.id)
        card = Card(blocks=(Note(f"{self.doing} for {person.name}…"),), tone="working")
        key = tell_conversation(db, conversation.id, card)
        add_chore(db, int(key.id), conversation.id)
        # A crash or a time-out may hide an effect, but not who asked for it.
        entry = AuditEntry(time.time(), conversation.id, person.id, "asked to ship", self.doing)
        add_audit_entry(db, entry)
        return key

    async def finish(self, app: App, conversation_id: str, person: Person, key: CardKey) -> None:
        """A conversation's chores go in the order in which they were asked for."""
        queue = _queues.setdefault(conversation_id, asyncio.Lock())
        has_to_wait = queue.locked()
        async with queue:
            try:
                if has_to_wait:
                    person = await _fetch_decider(app, conversation_id, person.account)
                shipment = await prepare_shipment(app.engine.services, conversation_id, person)
                card = await self.work(shipment)
            except Exception as error:
                card = refusal_card(as_refusal(error))
            await app.store.run(_end, int(key.id), card)


async def _fetch_decider(app: App, conversation_id: str, account: Account) -> Person:
    """With their rights of now, which may have changed while the chore waited for others."""
    person = await until_answered(partial(app.directory.fetch_person, account))
    require_decider(app.config, person, await app.store.run(get_conversation, conversation_id))
    return person


async def run_chore(call: Call, chore: Chore) -> None:
    key = await call.incoming.commit(chore.begin, call.app, call.conversation, call.person)
    await chore.finish(call.app, call.conversation.id, call.person, key)


def describe_commit(made: Committed) -> tuple[Block, ...]:
    blocks: list[Block] = []
    if commit := made.commit:
        subject = shorten(made.subject, 200)
        blocks.append(Text(f"`{commit.id[:7]}` {subject} ({count(commit.files, 'file')})"))
        if others := sorted(set(commit.left_out).difference(made.guarded)):
            why = Note("Left out, as nested repositories or new files over 100 MB:")
            blocks += [why, Code("\n".join(others))]
    if made.guarded:
        why = Note(
            "Left out, as guarded: they may hold keys, or a rule covers them. If one is only named"
            " like a key, an admin can list it in the repository's `unguarded`."
        )
        blocks += [why, Code("\n".join(made.guarded))]
    return tuple(blocks)


async def describe_submodules(shipment: Shipment) -> tuple[Block, ...]:
    """Their settings are the agent's to write, so the bot's git does not push from them."""
    if not (moved := await shipment.list_moved_submodules()):
        return ()
    names = shorten(code_list(moved), 500)
    why = "Commits made inside a submodule are not pushed: push them to its own remote."
    return (Text(f"The branch moves the submodule {names}. {why}"),)


def end_interrupted_chores(db: Db) -> None:
    for notice_id in unfinished_chores(db):
        _end(db, notice_id, Card(blocks=(Text(_CUT_OFF),), tone="bad"))


def _end(db: Db, notice_id: int, card: Card) -> None:
    if remove_chore(db, notice_id):
        replace_notice(db, CardKey("notice", notice_id), card)
