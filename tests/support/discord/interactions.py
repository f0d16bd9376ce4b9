"""Clicks, modals and slash commands: sending them, and the routes that answer them."""

import asyncio
import secrets
from dataclasses import dataclass, field

from tests.support.discord.api import route
from tests.support.discord.refusals import (
    PRIVATE,
    Refused,
    check_choices,
    check_message,
    check_modal,
    require,
)
from tests.support.discord.world import BOT, DIRECT, GUILD, Channel

COMMAND, COMPONENT, AUTOCOMPLETE, SUBMIT = 2, 3, 4, 5
_ANSWERS = {
    COMMAND: (4, 5, 9),
    COMPONENT: (4, 5, 6, 7, 9),
    AUTOCOMPLETE: (8,),
    SUBMIT: (4, 5, 6, 7),
}


@dataclass(eq=False)
class Interaction:
    type: int
    user: str
    channel: Channel
    message: dict | None
    made_at: float
    answer: asyncio.Future = field(default_factory=asyncio.Future)
    """The body of the first response."""
    shown: list = field(default_factory=list)
    """The messages that it has made or replaced."""


def interact(server, kind, user, channel, data, message=None):
    world, token = server.world, secrets.token_hex(16)
    made = Interaction(kind, user, channel, message, server.clock.for_ages())
    server.interactions[token] = made
    event = {
        "id": world.new_id(),
        "application_id": BOT,
        "token": token,
        "version": 1,
        "type": kind,
        "data": data,
        "channel_id": channel.id,
        "channel": world.channel_json(channel),
        "attachment_size_limit": 10 * 2**20,
        "authorizing_integration_owners": {},
        **({"message": message} if message else {}),
    }
    in_guild = channel.type != DIRECT
    who = {"guild_id": GUILD, "member": world.member_json(user)} if in_guild else {}
    server.gateway.dispatch("INTERACTION_CREATE", event | (who or {"user": world.users[user]}))
    return made


def slash(server, user, channel, text="", kind=COMMAND):
    assert "threadhand" in server.commands, "The command was never synced."
    assert not channel.archived, "Discord runs no commands in an archived thread."
    command = server.commands["threadhand"]
    option = {"name": command["options"][0]["name"], "type": 3, "value": text}
    data = {"id": command["id"], "name": command["name"], "type": 1}
    if text or kind == AUTOCOMPLETE:
        data["options"] = [option | ({"focused": True} if kind == AUTOCOMPLETE else {})]
    return interact(server, kind, user, channel, data)


def _show(server, interaction, body, files=()):
    check_message(body, files, may_be_private=True)
    message = server.bots_message(interaction.channel, body, files, webhook_id=BOT)
    if message["flags"] & PRIVATE:
        server.shown_privately[interaction.user][message["id"]] = message
    else:
        server.publish(message)
    interaction.shown.append(message)
    return message


def _replace(server, interaction, body):
    require(interaction.message, "there is no message to update")
    message_id = interaction.message["id"]
    private = server.shown_privately[interaction.user].get(message_id)
    if (message := private or interaction.channel.messages.get(message_id)) is None:
        raise Refused(404, 10008, "Unknown Message")
    check_message(body, before=message, may_be_private=bool(private))
    fields = server.bots_fields(body)
    if private:
        message.update(fields, flags=fields.get("flags", message["flags"]) | PRIVATE)
    else:
        server.update(message, **fields)
    interaction.shown.append(message)


@route("POST", "/interactions/{id}/{token}/callback")
def callback(server, call):
    interaction = server.interactions.get(call.ids["token"])
    if interaction and interaction.answer.done():
        raise Refused(400, 40060, "Interaction has already been acknowledged.", bots_fault=True)
    if interaction is None or server.clock.for_ages() - interaction.made_at > 3:
        raise Refused(404, 10062, "Unknown interaction")
    kind, data = call.body["type"], call.body.get("data", {})
    require(kind in _ANSWERS[interaction.type], f"{kind} cannot answer {interaction.type}")
    if kind == 4:
        _show(server, interaction, data, call.files)
    elif kind == 7:
        _replace(server, interaction, data)
    elif kind == 8:
        check_choices(data["choices"])
    elif kind == 9:
        check_modal(data)
    interaction.answer.set_result(call.body)


@route("POST", f"/webhooks/{BOT}/{{token}}")
def follow_up(server, call):
    interaction = server.interactions.get(call.ids["token"])
    if interaction is None or not interaction.answer.done():
        raise Refused(404, 10015, "Unknown Webhook", bots_fault=True)
    if server.clock.for_ages() - interaction.made_at > 900:
        raise Refused(401, 50027, "Invalid Webhook Token")
    return _show(server, interaction, call.body, call.files)
