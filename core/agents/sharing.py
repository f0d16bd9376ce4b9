"""One process for all the conversations of an agent that is set to `process = "shared"`."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from core.agents.catalog import Agent

if TYPE_CHECKING:
    from core.agents.link import Link


class Sharing:
    """Whoever is given a link ends with `Link.leave`."""

    def __init__(self) -> None:
        self._links: list[Link] = []
        self._starting = asyncio.Lock()

    async def rejoin(self, agent: Agent, session_id: str | None) -> "Link | None":
        """The shared process that had this session, if it still runs, though it be outdated.

        Codex lets no other process load a session, even a closed one, until that one has ended.
        """
        for link in [link for link in self._links if session_id in link.sessions_had]:
            if not link.closed:
                link.users += 1
                link.retired |= link.agent != agent
                return link
            await link.process.end()
        return None

    async def join(self, agent: Agent, start: Callable[[], Awaitable["Link"]]) -> "Link":
        async with self._starting:
            for link in self._links:
                if link.agent == agent and not (link.closed or link.retired):
                    link.users += 1
                    return link
            link = await start()
            link.shared = True
            self._links = [*(each for each in self._links if not each.has_ended), link]
            return link
