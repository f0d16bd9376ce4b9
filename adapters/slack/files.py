"""Uploads and downloads."""

import json
import time
from urllib.parse import urlsplit

import aiohttp
from cachetools import FIFOCache

from adapters.slack.api import Api, Json, translated_errors
from adapters.slack.markup import escaped
from core.delivery.cards import File
from core.delivery.events import Attachment
from core.delivery.places import Place
from core.delivery.surface import DeliveryError, SlowDown
from core.errors import Refusal

_FILE_HOSTS = ("files.slack.com", "files.slack-gov.com")
_TRANSFER = aiohttp.ClientTimeout(total=300, sock_connect=20, sock_read=60)
_SECONDS_TO_APPEAR = 3.0


class Files:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._attempts = FIFOCache[str, tuple[str, float]](1_000)
        """By post id: the file's id, and when it was shared. An upload takes no metadata."""

    async def upload(self, place: Place, file: File, post_id: str) -> str:
        self._attempts[post_id] = ("", 0.0)
        slot = await self._api.call(
            "files.getUploadURLExternal", filename=file.name, length=len(file.data)
        )
        await self._api.send_to(slot["upload_url"], data=file.data, timeout=_TRANSFER)
        self._attempts[post_id] = (slot["file_id"], time.monotonic())
        await self._api.call(
            "files.completeUploadExternal",
            files=json.dumps([{"id": slot["file_id"], "title": escaped(file.name)}]),
            channel_id=place.channel,
            thread_ts=place.thread or None,
        )
        return str(slot["file_id"])

    def find(self, own_messages: list[Json], file: File, post_id: str, since: float) -> str | None:
        """After a restart, only the name, size and time are left to know an upload by."""
        file_id, shared_at = self._attempts.get(post_id, (None, 0.0))
        for message in own_messages:
            for shown in message.get("files", ()):
                titled = shown.get("title") in (file.name, escaped(file.name))
                alike = titled and shown.get("size") == len(file.data)
                if shown["id"] == file_id or (
                    file_id is None and alike and float(message["ts"]) > since - 2
                ):
                    return str(shown["id"])
        if shared_at and (wait := shared_at + _SECONDS_TO_APPEAR - time.monotonic()) > 0:
            raise SlowDown(wait)
        return None

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        try:
            file = (await self._api.call("files.info", file=attachment.source))["file"]
            with translated_errors():
                return await self._read(file, attachment.name, max_bytes)
        except DeliveryError as error:
            raise Refusal(
                f"`{attachment.name}` could not be fetched from Slack ({error}).",
                fix="Attach it again.",
            ) from error

    async def _read(self, file: Json, name: str, max_bytes: int) -> bytes:
        too_big = Refusal(
            f"`{name}` is over the limit of {max_bytes / 1e6:g} MB.", fix="Attach a smaller file."
        )
        if file.get("size", 0) > max_bytes:
            raise too_big
        url = file.get("url_private_download", "")
        address = urlsplit(url)
        at_slack = address.scheme == "https" and address.hostname in _FILE_HOSTS
        if not at_slack and address.hostname != self._api.host:
            raise Refusal(f"`{name}` is not stored in Slack.", fix="Upload the file itself.")
        async with self._api.session.get(
            url,
            headers={"Authorization": f"Bearer {self._api.bot_token}"},
            allow_redirects=False,  # A redirect ends in a sign-in page with status 200.
            proxy=self._api.client.proxy,
            timeout=_TRANSFER,
        ) as response:
            data = bytearray()
            async for chunk in response.content.iter_any():
                data += chunk
                if len(data) > max_bytes:
                    raise too_big
        # Slack may strip an image's metadata, so only other files have an exact size.
        image = file.get("mimetype", "").startswith("image/")
        genuine = response.content_type != "text/html" if image else len(data) == file.get("size")
        if response.status != 200 or not genuine:
            raise Refusal(
                f"Slack did not hand over `{name}`.",
                fix="Check that the app has the scope `files:read`, and attach it again.",
            )
        return bytes(data)
