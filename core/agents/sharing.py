"""One process for all the conversations of an agent that is set to `process = "shared"`."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from core.agents.catalog import Agent

if TYPE_CHECKING:
    from core.agents.link import Link


class Sharing:
    def __init__(self) -> None:
        self._links: dict[str, Link] = {}
        self._starting = asyncio.Lock()

    async def join(self, agent: Agent, start: Callable[[], Awaitable["Link"]]) -> "Link":
        """End with `Link.leave`. A process with older settings serves those who are in it."""
        async with self._starting:
            link = self._links.get(agent.name)
            if link and link.agent == agent and not (link.closed or link.retired):
                link.users += 1
            else:
                link = self._links[agent.name] = await start()
                link.shared = True
            return link
