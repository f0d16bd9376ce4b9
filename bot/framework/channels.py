"""Whether work may begin in a channel."""

from functools import partial

from bot.framework.app import App
from core.delivery.patience import patiently
from core.delivery.places import Place
from core.delivery.surface import DeliveryError, SlowDown, Unavailable
from core.errors import Refusal


async def check_channel(app: App, place: Place, patience: float = 60) -> None:
    """Refuse to begin work where its cards would be withheld."""
    platform = app.directory.platforms.get(place.platform)
    if not platform or place.channel_key in app.config.access.shared_channels:
        return
    try:
        channel = await patiently(partial(platform.fetch_channel, place.channel), patience)
    except (SlowDown, Unavailable) as error:
        app.directory.note_failure(f"who is in {place.channel_key}", error)
        raise Refusal(
            "Who can read this channel could not be checked, so nothing was done.",
            fix="Try again in a moment.",
        ) from error
    except DeliveryError:
        return  # The bot is not in it, so it can only answer privately.
    if channel.outsiders:
        raise Refusal(
            "This channel has members from outside the organisation.",
            fix=f"An admin can add `{place.channel_key}` to `access.shared_channels`.",
        )
