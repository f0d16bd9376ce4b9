"""Calls to Discord's HTTP interface, and what their failures mean to the core."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import aiohttp
import discord
from discord.http import Route

from adapters.discord.drawing import Json
from core.delivery.cards import File
from core.delivery.surface import DeliveryError, Gone, Rejected, SlowDown, Unavailable, Unreachable

UNKNOWN_MESSAGE, ARCHIVED, THREAD_EXISTS = 10008, 50083, 160004
_CLOSED_PLACES = {
    40003,  # direct messages opened too quickly
    40058,  # a forum takes no messages
    40067,  # the forum requires a tag
    50007,  # direct messages are closed
    50008,  # not a text channel
    50024,  # not on this kind of channel
    50278,  # no server in common
    ARCHIVED,
    160005,  # locked
    160006,  # too many active threads
}


@contextmanager
def delivery_errors() -> Iterator[None]:
    try:
        yield
    except discord.HTTPException as error:
        raise _meaning(error) from error
    except (aiohttp.ClientError, OSError) as error:
        # The error's own text can hold an address with an interaction's token.
        raise Unavailable(f"no answer from Discord ({type(error).__name__})") from None


def _meaning(error: discord.HTTPException) -> DeliveryError:
    why = f"{error.text[:300]} [{error.code or error.status}]"
    if error.status == 429:
        return SlowDown(float(error.response.headers.get("Retry-After", 5)))
    if error.status >= 500 or (error.status == 401 and not error.code):
        return Unavailable(why)
    if error.code == UNKNOWN_MESSAGE:
        return Gone(why)
    if error.status in (401, 403, 404) or error.code in _CLOSED_PLACES:
        return Unreachable(why)
    return Rejected(why)


def code_of(error: DeliveryError) -> int:
    return getattr(error.__cause__, "code", 0)


async def send(client: discord.Client, route: Route, body: Json, file: File | None = None) -> Any:
    """discord.py waits out rate limits and repeats some server errors, with the same nonce."""
    with delivery_errors():
        if file is None:
            return await client.http.request(route, json=body)
        upload = discord.File(io.BytesIO(file.data))
        form: list[Json] = [
            {"name": "payload_json", "value": json.dumps(body)},
            {"name": "files[0]", "value": upload.fp, "filename": "file"},
        ]
        return await client.http.request(route, files=[upload], form=form)


def file_body(file: File, description: str = "") -> Json:
    name = file.name[-200:] or "file"
    return {
        "attachments": [{"id": 0, "filename": name, "description": description or name}],
        "allowed_mentions": {"parse": []},
    }
