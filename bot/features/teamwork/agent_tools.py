"""Giving agents their tools, and running them for the MCP host."""

from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from bot.features.teamwork.asking_tools import TOOLS as ASKING_TOOLS
from bot.features.teamwork.team_tools import TOOLS as TEAM_TOOLS
from bot.framework.app import App
from bot.framework.feature import Feature
from bot.mcp.sockets import Sockets
from bot.mcp.tool import Tool
from core.agents.traffic import Json
from core.conversations.records import Conversation, get_conversation
from core.conversations.turns import Turn
from core.delivery.notices import note_card, tell_conversation
from core.errors import Refusal
from core.names import by_name

if TYPE_CHECKING:
    from core.agents.link import Link

TOOLS = by_name("tools", ((tool.name, tool) for tool in (*ASKING_TOOLS, *TEAM_TOOLS)))


def tools_for(app: App, conversation: Conversation) -> dict[str, Tool]:
    return {name: tool for name, tool in TOOLS.items() if tool.offered(app, conversation)}


async def start(app: App) -> None:
    await app.part(Sockets).clear()


async def offer_tools(app: App, conversation: Conversation, link: "Link") -> list[Json]:
    return await app.part(Sockets).offer(conversation, link)


async def tell_of_no_tools(
    app: App, conversation: Conversation, turn: Turn, link: "Link"
) -> list[Json]:
    """With the first prompt, since a spare has no thread to tell when its agent starts."""
    sockets = app.part(Sockets)
    lacks = conversation.isolation == "container" and not sockets.python_in[conversation.image]
    if lacks and not conversation.session_id:
        text = (
            f"The image `{conversation.image}` has no `python3`, so the agent goes without the"
            " bot's tools, such as `ask_person`. An admin can add it to the image."
        )
        await app.store.run(tell_conversation, conversation.id, note_card(text))
    return []


async def list_tools(app: App, args: dict[str, Any]) -> list[Json]:
    conversation = await app.store.run(get_conversation, args["conversation"])
    return [tool.describe() for tool in tools_for(app, conversation).values()]


async def call_tool(app: App, args: dict[str, Any]) -> str:
    conversation = await app.store.run(get_conversation, args["conversation"])
    if conversation.state == "spare":
        raise Refusal("Nobody has given you a task yet.", fix="Wait for a prompt.")
    tools = tools_for(app, conversation)
    if not (tool := tools.get(args["tool"])):
        raise Refusal(f"There is no tool `{args['tool']}`.", fix=f"Use one of {list(tools)}.")
    try:
        given = tool.arguments.model_validate(args["given"])
    except ValidationError as error:
        faults = (f"`{'.'.join(map(str, e['loc']))}`: {e['msg']}." for e in error.errors()[:5])
        raise Refusal(" ".join(faults), fix="Correct that and call it again.") from None
    return await tool.run(app, conversation, given)


FEATURE = Feature(controls={"mcp_tools": list_tools, "mcp_call": call_tool}, start=start)
