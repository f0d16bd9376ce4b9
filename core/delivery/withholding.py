"""Which channels have people from outside the organisation in them, and so get no cards."""

from functools import partial

from core.delivery.patience import patiently
from core.delivery.places import Place
from core.delivery.showings import Showing
from core.delivery.surface import DeliveryError, Surface
from core.store import Signal

WITHHELD = Signal[Showing]("withheld")
"""Signalled with a `Showing` that stays undrawn until its channel has no outsiders."""
TURNED_AWAY = "turned_away"
"""The kind of card that refuses a message unread. It tells nothing, so it may go anywhere."""


class Withholding:
    def __init__(self, surface: Surface) -> None:
        self.allowed: set[str] = set()
        """The keys of channels that get cards all the same."""
        self.channels: set[str] = set()
        """Those in which a card waits."""
        self._surface = surface

    def holds(self, showing: Showing) -> bool:
        return showing.place.channel in self.channels and showing.key.kind != TURNED_AWAY

    async def fetch_holds(self, showing: Showing) -> bool:
        if showing.key.kind != TURNED_AWAY and await self.fetch_has_outsiders(showing.place):
            self.channels.add(showing.place.channel)
        return self.holds(showing)

    async def fetch_has_outsiders(self, place: Place) -> bool:
        """Waits for as long as the platform cannot say."""
        if place.channel_key in self.allowed:
            return False
        try:
            return await patiently(partial(self._surface.fetch_is_shared, place.channel))
        except DeliveryError:
            return False  # It is closed to the bot, as a post will find.
