"""Clicks, forms and slash commands. All is keyed on ids in the event, so it outlives a restart."""

import asyncio
import logging
import secrets
from collections.abc import Mapping
from typing import cast

import discord
from cachetools import TTLCache

from adapters.discord import slash
from adapters.discord.directory import Directory
from adapters.discord.drawing import PRIVATE, Json, action_of, draw
from adapters.discord.modals import ONE_PAGE, Draft, modal, pages_of, typed_in, values_of
from adapters.discord.private import ACKNOWLEDGE, MESSAGE, MODAL, SUGGESTIONS, Private
from adapters.discord.reading import Reading, account_of
from core.delivery.cards import Action, Button, Card, Code, Note, Text, act
from core.delivery.events import Click, Message, Receiver, Replace, Reply
from core.delivery.forms import Form, FormErrors, Values
from core.delivery.places import Place
from core.delivery.plain import shorten
from core.delivery.surface import DeliveryError
from core.tasks import Tasks

log = logging.getLogger(__name__)
ANSWER_SECONDS = 2.3
"""Discord waits three seconds for the first answer, the way there and back included."""
_OPEN_DRAFT = "discord_form"


class Interactions:
    def __init__(
        self,
        directory: Directory,
        reading: Reading,
        private: Private,
        receiver: Receiver,
        commands: Mapping[str, str],
    ) -> None:
        self._directory = directory
        self._reading = reading
        self._private = private
        self._receiver = receiver
        self._commands = commands
        self._drafts = TTLCache[str, Draft](500, ttl=86_400)
        self.tasks = Tasks()

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        self._directory.notice(interaction.user)
        self._directory.notice(interaction.channel)
        self.tasks.spawn(self._handle(interaction, cast(Json, interaction.data)))

    async def _handle(self, interaction: discord.Interaction, data: Json) -> None:
        try:
            match interaction.type:
                case discord.InteractionType.application_command:
                    await self._command(interaction, slash.typed_text(data) or "help")
                case discord.InteractionType.autocomplete:
                    offered = slash.suggestions(self._commands, slash.typed_text(data))
                    await self._private.respond(interaction, SUGGESTIONS, offered)
                case discord.InteractionType.component:
                    await self._control(interaction, data)
                case discord.InteractionType.modal_submit:
                    await self._submission(interaction, data["custom_id"], typed_in(data))
        except DeliveryError as error:
            log.warning("Could not answer %s on Discord: %r", interaction.user.id, error)

    async def _command(self, interaction: discord.Interaction, typed: str) -> None:
        """The command runs whether or not Discord takes the receipt."""
        assert interaction.channel_id
        receipt = draw(Card(blocks=(Note(f"/threadhand {shorten(typed, 200)}"),)), flags=PRIVATE)
        answered = self.tasks.spawn(self._private.respond(interaction, MESSAGE, receipt))
        place = await self._directory.fetch_place(interaction.channel_id)
        self._private.remember(place, interaction, answered)
        users = await self._reading.fetch_users_in(typed)
        message = Message(
            id=str(interaction.id),
            place=place,
            author=account_of(interaction.user),
            text=f"!{self._reading.text_of(typed, users)}",
            sent_at=interaction.created_at.timestamp(),
            addressed=True,
            direct=interaction.guild_id is None,
            mentions=tuple(map(account_of, users)),
        )
        await self._receiver.receive(message)

    async def _control(self, interaction: discord.Interaction, data: Json) -> None:
        chosen = data.get("values", [data["custom_id"]])
        if not chosen:
            await self._private.respond(interaction, ACKNOWLEDGE)
        elif (action := action_of(chosen[0])).name != _OPEN_DRAFT:
            await self._click(interaction, action, None, {})
        elif draft := self._drafts.get(action.args[0]):
            page = modal(draft, action.args[0], int(action.args[1]))
            await self._private.respond(interaction, MODAL, page)
        else:
            await self._private.answer(interaction, _expired({}), replace=True)

    async def _submission(
        self, interaction: discord.Interaction, custom_id: str, typed: dict[str, list[str]]
    ) -> None:
        if not custom_id.startswith(ONE_PAGE):
            await self._click(interaction, action_of(custom_id), values_of(typed)[0], typed)
            return
        _, draft_id, page = custom_id.split(":")
        if (draft := self._drafts.get(draft_id)) is None:
            await self._private.answer(interaction, _expired(typed), replace=True)
            return
        draft.typed |= typed
        done, pages = int(page) + 1, len(pages_of(draft))
        values, errors = values_of(draft.typed)
        if done < pages:
            onward = Button("Continue", act(_OPEN_DRAFT, draft_id, done), "primary")
            card = Card(draft.form.title, (Text(f"Page {done} of {pages} is done."),), (onward,))
            await self._private.answer(interaction, card, replace=done > 1)
        elif errors:
            card = self._reopening(FormErrors(draft.form, errors), draft.typed)
            await self._private.answer(interaction, card, replace=False)
        else:
            await self._click(interaction, draft.form.action, values, draft.typed)

    async def _click(
        self,
        interaction: discord.Interaction,
        action: Action,
        values: Values | None,
        typed: dict[str, list[str]],
    ) -> None:
        async def ask() -> tuple[Place, Reply]:
            assert interaction.channel_id
            place = await self._directory.fetch_place(interaction.channel_id)
            author = account_of(interaction.user)
            return place, await self._receiver.click(Click(author, action, place, values))

        asking = self.tasks.spawn(ask())
        in_time, _ = await asyncio.wait([asking], timeout=ANSWER_SECONDS)
        answered = not in_time and await self._private.respond(interaction, ACKNOWLEDGE)
        place, reply = await asking
        if reply is None:
            if in_time:
                # A handler that runs on may yet have something to whisper.
                receipt = self.tasks.spawn(self._private.respond(interaction, ACKNOWLEDGE))
                self._private.remember(place, interaction, receipt)
            return
        # A modal can only be the first answer, and never the answer to a modal.
        if isinstance(reply, Form) and in_time and values is None:
            draft = Draft(reply)
            await self._private.respond(interaction, MODAL, modal(draft, self._keep(draft), 0))
            return
        if isinstance(reply, Form | FormErrors):
            card = self._reopening(reply, typed)
        else:
            card = reply.card if isinstance(reply, Replace) else reply
        if in_time:
            await self._private.answer(interaction, card, replace=isinstance(reply, Replace))
        else:
            await self._private.follow(interaction, card, answered)

    def _keep(self, draft: Draft) -> str:
        draft_id = secrets.token_hex(8)
        self._drafts[draft_id] = draft
        return draft_id

    def _reopening(self, reply: Form | FormErrors, typed: dict[str, list[str]]) -> Card:
        """A private card whose button opens the form, with what was typed if it had errors."""
        if isinstance(reply, Form):
            opener = Button(
                "Open the form", act(_OPEN_DRAFT, self._keep(Draft(reply)), 0), "primary"
            )
            return Card(reply.title, buttons=(opener,))
        labels = {field.name: f"{field.label}: " for field in reply.form.fields}
        wrong = tuple(Text(labels.get(name, "") + why) for name, why in reply.errors.items())
        action = act(_OPEN_DRAFT, self._keep(Draft(reply.form, dict(typed))), 0)
        return Card(reply.form.title, wrong, (Button("Correct it", action, "primary"),), tone="bad")


def _expired(typed: dict[str, list[str]]) -> Card:
    why = Text("This form was begun before a restart, or too long ago. Please open it again.")
    words = "\n\n".join(text for given in typed.values() for text in given)
    return Card(blocks=(why, Note("You had typed:"), Code(words)) if words else (why,), tone="bad")
