"""Figures, times and statuses as people read them."""

from datetime import datetime
from zoneinfo import ZoneInfo

from core.conversations.records import Status
from core.delivery.cards import Tone

STATUS_TONES: dict[Status, Tone] = {
    "running": "working",
    "approval": "attention",
    "question": "attention",
    "completed": "good",
    "failed": "bad",
    "cancelled": "plain",
    "ready": "plain",
}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    for size, unit, least in ((86_400, "d", 2), (3600, "h", 2), (60, "min", 1.5)):
        if seconds >= size * least:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(1, round(seconds))} s"


def churn(added: int, removed: int) -> str:
    return f"+{added:,} −{removed:,}" if added or removed else ""


def money(amount: float | None, currency: str = "USD") -> str:
    if amount is None:
        return "unknown"
    figure = f"{amount:,.2f}" if round(amount, 4) >= 0.01 or not amount else f"{amount:.4f}"
    return f"${figure}" if currency == "USD" else f"{figure} {currency}"


def moment(at: float, zone: ZoneInfo) -> str:
    local = datetime.fromtimestamp(at, zone)
    return f"{local:%a} {local.day} {local:%b %Y, %H:%M %Z}"
