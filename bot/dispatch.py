"""Checking who may do what, once, and handing each message and click to its handler."""

import asyncio
import difflib
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bot.features.thread.mute import MUTED, show_unheard
from bot.features.wiring import REGISTRY
from bot.framework.app import App
from bot.framework.calls import Call, Press
from bot.framework.channels import check_channel
from bot.framework.feature import Command, Scope
from bot.start.late_replies import answer_late_reply
from bot.start.messages import follow_up, start_task
from bot.start.pending import fetch_answered
from core.access.people import Account, Person, Role, remember_account, require_role
from core.conversations.records import Conversation, find_conversation
from core.delivery.cards import Card
from core.delivery.deleted_threads import WAS_DELETED, is_deleted_thread
from core.delivery.directory import unanswered_questions
from core.delivery.events import Click, Gap, Message, Replace, Reply, Revision, message_key
from core.delivery.intake import Incoming, Intake
from core.delivery.notices import add_notice, note_card, refusal_card
from core.delivery.patience import patiently
from core.delivery.places import Place
from core.delivery.posts import doubt_posts, notice_deletion
from core.delivery.showings import CardKey, show
from core.delivery.surface import DeliveryError
from core.delivery.threads import conversation_at
from core.delivery.withholding import TURNED_AWAY
from core.errors import Refusal, as_refusal
from core.requests.rows import newest_open_ids
from core.store import Db

_COMMAND = re.compile(r"[!！](?P<name>[A-Za-z][\w-]*|/)[.:,]?(?:\s+|$|(?<=/))(?P<rest>.*)", re.S)
_GUESSES = {
    "undo": "Press Undo on the turn's result card.",
    "merge": "`!pr` opens a pull request, and `!sync` brings in the base.",
    **dict.fromkeys(("cancel", "abort", "kill"), "Did you mean `!stop`?"),
    **dict.fromkeys(("approve", "allow", "reject"), "Press a button on the request's card."),
    **dict.fromkeys(
        ("close", "archive", "rename"),
        "`!board` archives and renames, and `!release` removes the worktree.",
    ),
    **dict.fromkeys(("cost", "usage"), "`!status` shows the cost."),
}
"""What people try, where a command's spelling is no guide."""
_CHECKED_REQUESTS = 50
_CLICK_SECONDS = 2.2
"""Platforms give three, which includes the way there and back."""
_IN_DOUBT = Refusal(
    "Your access could not be checked just now, so nothing was done.", fix="Try again in a moment."
)
_NOT_SHOWN = (
    "That was done. This channel now has members from outside the organisation,"
    " so nothing more is shown here."
)


def parse_command(text: str) -> tuple[Command, str] | None:
    """None for prose. A mistyped command is refused, so that it never reaches an agent."""
    bare = REGISTRY.commands.get(text.rstrip(".!?").casefold())
    if bare and bare.bare:
        return bare, ""
    if not (found := _COMMAND.fullmatch(text)):
        return None
    name = found["name"].lower()
    if name in REGISTRY.commands:
        return REGISTRY.commands[name], found["rest"].strip()
    close = difflib.get_close_matches(name, REGISTRY.commands, n=2, cutoff=0.7)
    if not close and name not in _GUESSES and found["rest"].count(" ") >= 2:
        return None  # Such as "!important is ignored in this stylesheet".
    fix = f"Did you mean `!{'` or `!'.join(close)}`?" if close else "`!help` lists the commands."
    raise Refusal(
        f"`!{name}` is not a command, and was not sent to the agent.", fix=_GUESSES.get(name, fix)
    )


class Dispatcher:
    """The `Receiver` that adapters are given."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._reconnected: set[str] = set()
        self.intake = Intake(app.store, self._handle)

    async def receive(self, message: Message) -> None:
        await self.intake.receive(message)

    async def gap(self, platform: str, now: float) -> Gap | None:
        self._reconnected.add(platform)
        return await self.intake.gap(platform, now)

    async def heard(self, platform: str, until: float) -> None:
        await self.intake.heard(platform, until)
        if platform in self._reconnected:
            self._reconnected.remove(platform)
            await self._app.store.run(_doubt_open_requests, platform)

    async def revise(self, revision: Revision) -> None:
        if revision.text is None:
            await self._app.store.run(notice_deletion, revision.place, revision.message_id)
        if unhandled := self.intake.unhandled.get(message_key(revision.place, revision.message_id)):
            self._app.tasks.spawn(self._revise_after(unhandled, revision))
        else:
            await self._pass_on(revision)

    async def _revise_after(self, incoming: Incoming, revision: Revision) -> None:
        await incoming.handled.wait()
        await self._pass_on(revision)

    async def _pass_on(self, revision: Revision) -> None:
        for feature in REGISTRY.features:
            if feature.on_revision:
                await feature.on_revision(self._app, revision)

    async def home(self, account: Account) -> Card:
        with unanswered_questions() as unanswered:
            try:
                person = await self._app.directory.fetch_person(account)
                require_role(person, Role.MEMBER)
                card = note_card("Give the bot a task to start a conversation. `!help` says more.")
                for feature in REGISTRY.features:
                    if feature.home:
                        card = await feature.home(self._app, person)
                above = (await self.home_notice(person)).blocks
                return self._app.mask(replace(card, blocks=(*above, *card.blocks)))
            except Exception as error:
                return _explain(error, unanswered)

    async def home_notice(self, person: Person) -> Card:
        notices = (feature.home_notice for feature in REGISTRY.features if feature.home_notice)
        blocks = [block for notice in notices for block in await notice(self._app, person)]
        return self._app.mask(Card(blocks=tuple(blocks)))

    async def click(self, click: Click) -> Reply:
        pressing = self._app.tasks.spawn(self._press(click))
        await asyncio.wait([pressing], timeout=None if click.in_console else _CLICK_SECONDS)
        if pressing.done():
            return pressing.result()
        self._app.tasks.spawn(self._answer_late(click, pressing))
        return None

    async def _press(self, click: Click) -> Reply:
        app = self._app
        with unanswered_questions() as unanswered:
            try:
                if not (handler := REGISTRY.handlers.get(click.action.name)):
                    raise Refusal("That button no longer does anything.", fix="Try `!help`.")
                person = await app.directory.fetch_person(click.author)
                require_role(person, handler.role)
                reply = await handler.run(Press(app, person, click))
            except Exception as error:
                reply = _explain(error, unanswered)
        if reply is None and click.place and await _fetch_is_withheld(app, click.place):
            reply = note_card(_NOT_SHOWN)
        if isinstance(reply, Replace):
            return Replace(app.mask(reply.card))
        return app.mask(reply) if isinstance(reply, Card) else reply

    async def _answer_late(self, click: Click, pressing: asyncio.Task[Reply]) -> None:
        reply = await pressing
        reply = reply.card if isinstance(reply, Replace) else reply
        if reply and click.place:
            card = reply if isinstance(reply, Card) else note_card("That took too long. Try again.")
            platform = self._app.directory.platforms[click.place.platform]
            await patiently(partial(platform.whisper, click.place, click.author.key, card), 60)

    async def _handle(self, incoming: Incoming) -> None:
        """While a platform cannot say who may do what, the message waits, and its thread too."""

        async def attempt() -> None:
            with unanswered_questions() as unanswered:
                await self._attempt(incoming, unanswered)

        await patiently(attempt)

    async def _attempt(self, incoming: Incoming, unanswered: Sequence[DeliveryError]) -> None:
        app, message = self._app, incoming.message
        in_chat = message.place.platform in app.outboxes  # The console works while chat is down.

        def wait_if_in_doubt() -> None:
            if unanswered and in_chat:
                raise unanswered[0]

        person = await app.directory.fetch_person(message.author)
        wait_if_in_doubt()
        here = await app.store.run(_look_around, person, message.place)
        text = message.text.replace("\r\n", "\n").strip(" \t\n\u00a0\u200b\ufeff")
        call = Call(app, person, incoming, here, text)
        deleted = not here and await app.store.run(is_deleted_thread, message.place)
        heard = message.addressed or ((here or deleted) and (person.role or text.startswith("!")))
        if not heard and not await fetch_answered(call):
            return
        try:
            require_role(person, Role.MEMBER)
            await check_channel(self._app, message.place, patience=0)
        except Refusal as refusal:
            wait_if_in_doubt()
            card = _explain(refusal, unanswered)
            if here or not message.place.thread:
                await call.whisper(card)
            elif in_chat:  # In a thread that has no replies yet, Slack does not show a private one.
                await incoming.commit(_turn_away, message.place, card)
            else:
                await call.say(card)
            return
        try:
            await self._route(call, deleted)
        except Exception as error:
            took_effect = incoming.handled.is_set()
            if isinstance(error, Refusal) and not took_effect:
                wait_if_in_doubt()
            in_channel = not message.place.thread and not message.direct
            card = _explain(error, () if took_effect else unanswered)
            await (call.whisper if in_channel else call.say)(card)

    async def _route(self, call: Call, deleted: bool) -> None:
        if len(call.text) > (most := self._app.config.limits.message_chars):
            raise Refusal(
                f"That message has {len(call.text):,} characters, and the limit is {most:,}.",
                fix="Attach it as a file, or put it in the repository.",
            )
        if parsed := parse_command(call.text):
            command, rest = parsed
            require_role(call.person, command.role, f"`!{command.name}`")
            if command.scope is Scope.CONVERSATION and call.here is None:
                raise Refusal(
                    WAS_DELETED
                    if deleted
                    else f"`!{command.name}` works in a conversation's thread.",
                    fix="Mention the bot with a task to start one.",
                )
            await command.run(replace(call, text=rest))
        elif call.here and MUTED.get(call.here) and not call.message.addressed:
            await show_unheard(call)
        elif call.here:
            await follow_up(call)
        elif deleted:
            await answer_late_reply(call)
        else:
            await start_task(call)


def _explain(error: Exception, unanswered: Sequence[DeliveryError]) -> Card:
    in_doubt = unanswered and isinstance(error, Refusal)
    return refusal_card(_IN_DOUBT if in_doubt else as_refusal(error))


async def _fetch_is_withheld(app: App, place: Place) -> bool:
    outbox = app.outboxes.get(place.platform)
    return outbox is not None and await outbox.withholding.fetch_has_outsiders(place)


def _turn_away(db: Db, place: Place, card: Card) -> None:
    show(db, CardKey(TURNED_AWAY, add_notice(db, card).id), place)


def _look_around(db: Db, person: Person, place: Place) -> Conversation | None:
    if person.role:
        remember_account(db, person.account)
    conversation_id = conversation_at(db, place)
    return find_conversation(db, conversation_id) if conversation_id else None


def _doubt_open_requests(db: Db, platform: str) -> None:
    """No platform says afterwards which messages were deleted while the bot was away."""
    for request_id in newest_open_ids(db, _CHECKED_REQUESTS):
        doubt_posts(db, CardKey("request", request_id), platform)
