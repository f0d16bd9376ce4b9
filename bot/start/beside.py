"""Where a new conversation may have its thread, and opening it."""

from bot.framework.app import App
from core.conversations.records import Conversation
from core.delivery.cards import Card, Text
from core.delivery.places import CONSOLE, Place
from core.delivery.surface import DeliveryError
from core.errors import Refusal


async def open_place(app: App, beside: Place, lead: str, key: str | None) -> Place:
    """A new thread in that channel; or the channel itself, where there can be no threads."""
    if await holds_one_conversation(app, beside):
        return beside
    return await app.open_thread(beside, Card(blocks=(Text(lead),)), key)


async def holds_one_conversation(app: App, place: Place) -> bool:
    platform = app.directory.platforms.get(place.platform)
    if place.thread or platform is None:
        return False
    try:
        return not (await platform.fetch_channel(place.channel)).threads
    except DeliveryError:
        return False


async def fetch_room_beside(app: App, place: Place, source: Conversation) -> Place:
    """Where to open the thread of what is made from a conversation, when asked in that place.

    Every member reads what begins in the console, so there it goes to where the source began.
    """
    beside = source.place if place.platform == CONSOLE else place
    await check_room_beside(app, beside)
    return beside


async def check_room_beside(app: App, place: Place) -> None:
    """A new thread opens in the channel, so what begins in a private thread would be shown."""
    platform = app.directory.platforms.get(place.platform)
    try:
        if platform and not (await platform.fetch_audience(place)).thread:
            return
    except DeliveryError:
        pass
    raise Refusal(
        "A new thread would be open to more people than this one may be, so none was started.",
        fix="Do this from a thread that the whole channel can read.",
    )
