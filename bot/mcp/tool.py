"""What a tool is, and the table of them all."""

import importlib
import inspect
import pkgutil
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict

import bot.mcp.tools
from bot.app import App
from core.agents.traffic import Json
from core.conversations.records import Conversation
from core.names import by_name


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


@cache
def all_tools() -> dict[str, Tool]:
    names = (found.name for found in pkgutil.iter_modules(bot.mcp.tools.__path__))
    modules = (importlib.import_module(f"bot.mcp.tools.{name}") for name in names)
    return by_name("tools", ((tool.name, tool) for module in modules for tool in module.TOOLS))


def tools_for(app: App, conversation: Conversation) -> dict[str, Tool]:
    return {name: tool for name, tool in all_tools().items() if tool.offered(app, conversation)}
