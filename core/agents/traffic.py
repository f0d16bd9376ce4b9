"""What an agent sends, in the order that it sent it."""

import asyncio
from dataclasses import dataclass, field
from typing import Any, Literal

from core.errors import Refusal

Json = dict[str, Any]


@dataclass(frozen=True)
class Update:
    """A `session/update` that agrees with the schema."""

    body: Json

    @property
    def kind(self) -> str:
        return str(self.body["sessionUpdate"])


@dataclass(frozen=True, eq=False)
class Ask:
    """A request to the client. `answer` is cancelled when the agent can no longer hear it."""

    method: Literal["session/request_permission", "elicitation/create"]
    params: Json
    answer: asyncio.Future[Json] = field(default_factory=asyncio.Future)


class AgentError(Refusal):
    """An agent failed, or answered with an error."""


class NotSignedIn(AgentError):
    """It has no account or key that works. `site` is its maker's address, if that is known."""

    def __init__(self, label: str, *, fix: str, output: str = "", site: str = "") -> None:
        super().__init__(f"{label} is not signed in.", fix=fix, output=output)
        self.site = site


class AgentLost(AgentError):
    """Its process ended, or had to be ended."""


class ReloadFailed(AgentError):
    """It could not take up its saved session."""
