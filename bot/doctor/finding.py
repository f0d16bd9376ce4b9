"""One line of `doctor`."""

from dataclasses import dataclass
from typing import Literal

from core.errors import Refusal

Verdict = Literal["ok", "warn", "fault"]


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    topic: str
    text: str
    fix: str = ""
    output: str = ""
    """What a program said."""


def failed(topic: str, refusal: Refusal, verdict: Verdict = "fault") -> Finding:
    return Finding(verdict, topic, refusal.reason, refusal.fix, refusal.output)
