"""Fetching what people attach."""

import aiohttp
import discord

from adapters.discord.rest import delivery_errors
from core.delivery.events import Attachment
from core.delivery.surface import DeliveryError, Unreachable
from core.errors import Refusal

_TIMEOUT = aiohttp.ClientTimeout(total=120, connect=10, sock_read=20)


def attachment_of(file: discord.Attachment, message: discord.Message) -> Attachment:
    mime = (file.content_type or "application/octet-stream").partition(";")[0]
    source = f"{message.channel.id} {message.id} {file.id} {file.url}"
    return Attachment(file.filename, mime, file.size, source)


async def download(client: discord.Client, attachment: Attachment, max_bytes: int) -> bytes:
    channel_id, message_id, file_id, url = attachment.source.split(" ", 3)
    too_big = Refusal(
        f"`{attachment.name}` is over the limit of {max_bytes / 1e6:g} MB.",
        fix="Attach a smaller file, or put it in the repository.",
    )
    if attachment.size > max_bytes:
        raise too_big
    try:
        with delivery_errors():
            data = await _read(url, max_bytes)
            if data is None:
                # The address is signed and expires. Reading the message again gives a new one.
                channel = client.get_partial_messageable(int(channel_id))
                message = await channel.fetch_message(int(message_id))
                forwarded = (
                    f for forward in message.message_snapshots for f in forward.attachments
                )
                urls = {str(file.id): file.url for file in (*message.attachments, *forwarded)}
                data = await _read(urls[file_id], max_bytes) if file_id in urls else None
            if data is None:
                raise Unreachable("it is no longer there")
    except DeliveryError as error:
        reason = f"`{attachment.name}` could not be fetched from Discord: {error}."
        raise Refusal(reason, fix="Attach it again.") from error
    if len(data) > max_bytes:
        raise too_big
    return data


async def _read(url: str, max_bytes: int) -> bytes | None:
    """Stops soon after `max_bytes`, which discord.py's own download cannot. None: not there."""
    async with aiohttp.request("GET", url, timeout=_TIMEOUT) as response:
        if response.status in (403, 404):
            return None
        response.raise_for_status()
        data = bytearray()
        while len(data) <= max_bytes and (chunk := await response.content.readany()):
            data += chunk
        return bytes(data)
