"""The real CLI, with the outbox's rates sped up to match a stand-in whose clock runs fast."""

import dataclasses
import os
import sys

from bot.cli import main
from core.delivery import outbox

speed = float(sys.argv.pop(1))
construct = outbox.Outbox.__init__


def hasty(self, store, surface, draw):
    limits = surface.limits
    rates = tuple(dataclasses.replace(rate, seconds=rate.seconds / speed) for rate in limits.rates)
    surface.limits = dataclasses.replace(
        limits, rates=rates, progress_seconds=limits.progress_seconds / speed
    )
    construct(self, store, surface, draw)


outbox.Outbox.__init__ = hasty
if "CLOCK_FILE" in os.environ:
    from tests.support.clock import follow_clock

    follow_clock(os.environ["CLOCK_FILE"])
main()
