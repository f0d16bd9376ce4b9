"""The one slash command. Its text option is autocompleted, as subcommands stop at 25."""

import logging
from collections.abc import Mapping
from typing import Any

import discord
from discord.http import Route

from adapters.discord.drawing import Json, label_text
from adapters.discord.rest import delivery_errors, send
from core.delivery.surface import DeliveryError

log = logging.getLogger(__name__)
DEFINITION: Json = {
    "name": "threadhand",
    "type": 1,
    "description": "Run a Threadhand command",
    "options": [
        {
            "type": 3,
            "name": "command",
            "description": "The command and what follows it. Leave it out for help",
            "autocomplete": True,
        }
    ],
}


def _holds(present: Any, wanted: Any) -> bool:
    """Whether `present` has all that `wanted` has. Discord adds fields of its own."""
    if isinstance(wanted, dict):
        return all(_holds(present.get(key), value) for key, value in wanted.items())
    if isinstance(wanted, list):
        return len(present or ()) == len(wanted) and all(map(_holds, present, wanted))
    return bool(present == wanted)


async def sync(client: discord.Client) -> None:
    """Register the slash command if it differs, as creations are rationed. Others are kept."""
    assert client.application_id
    try:
        with delivery_errors():
            present = await client.http.get_global_commands(client.application_id)
        if not any(_holds(command, DEFINITION) for command in present):
            route = Route("POST", "/applications/{app}/commands", app=client.application_id)
            await send(client, route, DEFINITION)
    except DeliveryError as error:
        log.warning("Could not set up /threadhand; the next start tries again: %r", error)


def typed_text(data: Json) -> str:
    text: str = next((option["value"] for option in data.get("options", ())), "")
    return text.strip().removeprefix("!")


def suggestions(commands: Mapping[str, str], typed: str) -> Json:
    """None once there is more than a name, since picking one would replace what was typed."""
    word = typed.casefold()
    names = sorted((n for n in commands if word in n), key=lambda name: not name.startswith(word))
    choices = [{"name": label_text(f"{n}: {commands[n]}", 100), "value": n} for n in names[:25]]
    return {"choices": choices}
