"""Starting an agent outside any conversation: to see that it works, or to ask it something."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from core.agents.catalog import Agent
from core.agents.traffic import AgentError, AgentLost
from core.config.isolation import Level
from core.conversations.services import Services
from core.engine.sessions import start_link
from core.processes.choosing import default_image
from core.processes.launch import Workspace

if TYPE_CHECKING:
    from core.agents.link import Link


@asynccontextmanager
async def trial_link(
    services: Services, agent: Agent, level: Level | None = None
) -> AsyncIterator["Link"]:
    """In an empty folder, by default isolated as conversations are, for a limited time."""
    config = services.config
    folder = config.worktree_root / ".trial"
    await asyncio.to_thread(folder.mkdir, parents=True, exist_ok=True)
    level = level or config.default_isolation
    workspace = Workspace("trial", level, folder, folder, image=default_image(config, level))
    link = await start_link(services, agent, workspace)
    try:
        async with asyncio.timeout(config.limits.start_seconds):
            await link.initialize()
            yield link
    except TimeoutError:
        raise AgentLost(
            f"{agent.label} did not answer within {config.limits.start_seconds:g} seconds.",
            fix="Check that its command speaks ACP.",
            output=link.log_tail,
        ) from None
    finally:
        await link.end()


async def try_agent(services: Services, agent: Agent) -> AgentError | None:
    """Raises if it will not start. Returns its complaint if it starts but opens no session."""
    async with trial_link(services, agent) as link:
        from core.agents.session import Session

        try:
            session = await Session.open(link, link.process.launch.workspace.cwd, [], None)
        except AgentLost:
            raise
        except AgentError as error:
            return error
        await session.close()
    return None
