"""What each kind of envelope does. Bolt acknowledges one only when its listener has returned."""

import os
import re
from typing import Any

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.web.async_client import AsyncWebClient

from adapters.slack.api import SDK_LOG, Api, Json
from adapters.slack.catch_up import CatchUp
from adapters.slack.installation import Identity
from adapters.slack.interactions import Interactions
from adapters.slack.private import Private
from adapters.slack.reading import Reader, is_from_a_person, place_of
from adapters.slack.workspace import Workspace
from core.delivery.events import Message, Receiver, Revision
from core.delivery.places import Place
from core.tasks import Tasks

_ANYTHING = re.compile("")


class Listeners:
    def __init__(
        self,
        api: Api,
        me: Identity,
        receiver: Receiver,
        workspace: Workspace,
        private: Private,
        tasks: Tasks,
    ) -> None:
        self.catch_up: CatchUp | None = None
        self.reader = Reader(me, workspace)
        self._api = api
        self._receiver = receiver
        self._workspace = workspace
        self._private = private
        self._tasks = tasks
        self._interactions = Interactions(api, receiver, workspace, private, tasks)
        self.app = _bolt_app(me)
        self.app.event(_ANYTHING)(self._on_event)
        self.app.action(_ANYTHING)(self._on_action)
        self.app.view(_ANYTHING)(self._on_submission)
        self.app.command(_ANYTHING)(self._on_command)

    async def take(self, channel: str, raw: Json) -> None:
        """Hand on a message, whether it came live or was read later."""
        if is_from_a_person(raw):
            message = await self.reader.fetch_message(channel, raw)
            if message.place.thread != message.id:
                self._private.open_threads[message.place] = None
            await self._receiver.receive(message)

    async def _on_event(self, event: dict[str, Any]) -> None:
        match event["type"], event.get("subtype"):
            case "message", "message_changed":
                await self._on_change(event)
            case "message", "message_deleted":
                place = place_of(event["channel"], event.get("previous_message") or {})
                await self._receiver.revise(Revision(place, event["deleted_ts"], None))
            case "message" | "app_mention", _ if is_from_a_person(event):
                if self.catch_up:
                    await self.catch_up.read_ahead_of(place_of(event["channel"], event))
                await self.take(event["channel"], event)
            case "app_home_opened", _ if event.get("tab") == "home":
                account = await self._workspace.fetch_account(event["user"])
                self._tasks.spawn(self._interactions.show_home(account))
            case "member_joined_channel" | "member_left_channel", _:
                self._workspace.forget_channel(event["channel"])
            case "subteam_members_changed", _:
                self._workspace.groups.clear()

    async def _on_change(self, event: Json) -> None:
        now, before = event["message"], event.get("previous_message") or {}
        place = place_of(event["channel"], now)
        if now.get("subtype") == "tombstone":
            await self._receiver.revise(Revision(place, now["ts"], None))
        elif is_from_a_person(now) and now.get("edited") and now.get("text") != before.get("text"):
            text, _ = await self.reader.fetch_typed(now.get("text") or "")
            await self._receiver.revise(Revision(place, now["ts"], text))

    async def _on_action(self, ack: AsyncAck, body: dict[str, Any]) -> None:
        await self._interactions.click(body)
        await ack()

    async def _on_submission(self, ack: AsyncAck, body: dict[str, Any]) -> None:
        response = await self._interactions.submit(body)
        await ack(response or "")

    async def _on_command(self, ack: AsyncAck, body: dict[str, Any]) -> None:
        place = Place("slack", body["channel_id"])
        author = await self._workspace.fetch_account(body["user_id"])
        text, mentions = await self.reader.fetch_typed(body.get("text") or "")
        self._private.note_command(place, author.id, body["response_url"])
        message = Message(
            body["trigger_id"],
            place,
            author,
            "!" + (text.removeprefix("!") or "help"),
            self._api.clock.now(),
            addressed=True,
            direct=place.channel.startswith("D"),
            mentions=mentions,
        )
        await self._receiver.receive(message)
        await ack()


def _bolt_app(me: Identity) -> AsyncApp:
    async def authorize() -> AuthorizeResult:
        """Bolt would call `auth.test` on the first event, and drop the event if that failed."""
        return AuthorizeResult(
            enterprise_id=None, team_id=me.team_id, bot_user_id=me.user_id, bot_id=me.bot_id
        )

    # With this variable, meant for some other program, Bolt would switch to OAuth.
    client_id = os.environ.pop("SLACK_CLIENT_ID", None)
    try:
        return AsyncApp(
            name="threadhand",
            logger=SDK_LOG,
            client=AsyncWebClient(),  # Bolt only routes; calls go through `api`.
            authorize=authorize,
            process_before_response=True,
            ignoring_self_events_enabled=False,
            request_verification_enabled=False,  # Envelopes are not signed: the socket is ours.
        )
    finally:
        if client_id is not None:
            os.environ["SLACK_CLIENT_ID"] = client_id
