"""Starting a conversation's agent, with its session opened or reloaded."""

import asyncio
import importlib
import sys
from typing import TYPE_CHECKING

from core.agents.traffic import AgentLost, ReloadFailed
from core.conversations.records import Conversation
from core.conversations.services import Services

if TYPE_CHECKING:
    from core.agents.session import Session


async def load_protocol() -> None:
    """The ACP library takes half a second to import, which must not happen on the loop."""
    if not hasattr(sys.modules.get("core.agents.session"), "Session"):
        await asyncio.to_thread(importlib.import_module, "core.agents.session")


async def open_session(services: Services, conversation: Conversation) -> "Session":
    await load_protocol()
    from core.agents.link import Link
    from core.agents.session import Session

    limits, hooks = services.config.limits, services.hooks
    agent = services.catalog.get(conversation.agent)
    workspace = conversation.workspace(services.config)
    launch = services.catalog.launch(agent, workspace)
    line_limit = int(limits.protocol_line_mb * 2**20)
    link = Link(agent, await services.supervisor.start(launch, line_limit=line_limit))
    try:
        for linked in hooks.linked:
            linked(conversation, link)
        async with asyncio.timeout(limits.start_seconds):
            await link.initialize()
            servers = [s for hook in hooks.mcp_servers for s in await hook(conversation, link)]
            return await Session.open(link, workspace.cwd, servers, conversation.session_id)
    except TimeoutError:
        await link.end()
        reloading = bool(link.greeting and conversation.session_id)
        raise (ReloadFailed if reloading else AgentLost)(
            f"{agent.label} did not {'reload this conversation' if reloading else 'start'}"
            f" within {limits.start_seconds:g} seconds.",
            fix="Your message is kept. Retry; if it happens again, an admin should check that"
            " the agent's command speaks ACP.",
            output=link.log_tail,
        ) from None
    except BaseException:
        await link.end()
        raise
