"""What an agent sends, in the order that it sent it."""

import asyncio
from dataclasses import dataclass, field
from typing import Any, Literal

from core.errors import Refusal

Json = dict[str, Any]
NOT_SIGNED_IN = "is not signed in"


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

    def __init__(self, reason: str, *, fix: str, output: str = "", code: int | None = None) -> None:
        super().__init__(reason, fix=fix, output=output)
        self.code = code


class AgentLost(AgentError):
    """Its process ended, or had to be ended."""


class ReloadFailed(AgentError):
    """It could not take up its saved session."""
