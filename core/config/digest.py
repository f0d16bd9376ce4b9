"""When people are told what waits for them."""

from core.config.fields import ChannelKey, Section, Strings, TimeZone


class DigestConfig(Section):
    at: str = "09:00"
    """The local time of the daily digest."""
    days: Strings = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
    """The days on which it comes."""
    timezone: TimeZone | None = None
    """For people whose zone is unknown, and for the channel. Left out, this machine's."""
    channel: ChannelKey | None = None
    """A channel that gets a digest too."""
