"""What a tool is."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict

from bot.framework.app import App
from core.agents.traffic import Json
from core.conversations.records import Conversation


class Arguments(BaseModel):
    """The docstring under a field describes it to the agent."""

    model_config = ConfigDict(use_attribute_docstrings=True, str_strip_whitespace=True)


@dataclass(frozen=True)
class Tool:
    """The docstring of `run` describes it to the agent, which also reads a `Refusal`.

    Return soon: some agents give a call up after a minute.
    """

    name: str
    arguments: type[Arguments]
    run: Callable[[App, Conversation, Any], Awaitable[str]]
    """Gets the calling conversation, which is never a spare, and the checked arguments."""
    offered: Callable[[App, Conversation], bool] = lambda app, conversation: True
    """Asked as the agent starts, when the conversation may be a spare with no owner."""

    def describe(self) -> Json:
        schema = self.arguments.model_json_schema()
        return {"name": self.name, "description": inspect.getdoc(self.run), "inputSchema": schema}
