"""What an operator watches: turns in the log, a full disk, and metrics for Prometheus."""

import logging
from typing import Any

from bot.framework.app import App
from bot.framework.feature import Feature
from core.conversations.turns import TURN_ENDED, TURN_STARTED, Turn

log = logging.getLogger(__name__)


async def start(app: App) -> None:
    app.store.listen(TURN_STARTED, _log_start)
    app.store.listen(TURN_ENDED, _log_end)
    if app.console and app.config.web.metrics_token:
        from adapters.web.pages.service import METRICS
        from bot.features.operations.metrics import Metrics

        app.console.provided[METRICS] = Metrics(app).fetch_text


async def is_disk_full(app: App, args: dict[str, Any]) -> bool:
    return app.store.is_full


def _log_start(turn: Turn) -> None:
    fields = {"conversation": turn.conversation_id, "turn": turn.id, "author": turn.author}
    log.info("Turn started", extra=fields)


def _log_end(turn: Turn) -> None:
    fields = {
        "conversation": turn.conversation_id,
        "turn": turn.id,
        "outcome": turn.outcome,
        "seconds": round((turn.ended_at or 0) - (turn.started_at or 0), 3),
    }
    log.info("Turn ended", extra=fields | ({"detail": turn.detail} if turn.detail else {}))


FEATURE = Feature(start=start, controls={"disk_full": is_disk_full})
