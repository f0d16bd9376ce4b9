"""A conversation's hold on an agent: taking a slot, starting the agent, and letting both go."""

import asyncio

from core.agents.pool import Tenant
from core.conversations.agent_options import remember_offers
from core.conversations.records import Conversation, update_conversation
from core.conversations.services import Services
from core.delivery.showings import Priority
from core.engine.live_agent import LiveAgent
from core.engine.sessions import open_session
from core.tasks import Tasks


class Slot:
    def __init__(self, services: Services, conversation_id: str, tenant: Tenant) -> None:
        self.agent: LiveAgent | None = None
        self.agent_name = ""
        """Of the agent that it has or is starting."""
        self.is_starting = False
        self.is_outdated = False
        """The settings of that agent have changed since it began to start."""
        self.working = False
        self._services = services
        self._conversation_id = conversation_id
        self._tenant = tenant
        self._tasks = Tasks()
        self._releasing = asyncio.Lock()

    @property
    def is_releasing(self) -> bool:
        return self._releasing.locked()

    @property
    def is_asked_for(self) -> bool:
        """Whether the pool wants its slot for work that waits."""
        return self._services.pool.is_asked_to_leave(self._tenant)

    async def occupy(self, conversation: Conversation) -> LiveAgent:
        """The live agent, started or reloaded if need be, with the conversation's choices set."""
        if self.agent and (
            self.agent.is_gone or self.agent.session.link.agent.name != conversation.agent
        ):
            await self.release()
        if self.agent is None:
            async with self._releasing:  # The last agent still holds the slot while it ends.
                pass
            await self._services.pool.enter(self._tenant, self._show_position)
            self.agent_name, self.is_outdated, self.is_starting = conversation.agent, False, True
            try:
                await self._show(activity="Starting the agent")
                session = await open_session(self._services, conversation)
            except BaseException:
                self._services.pool.leave(self._tenant)
                raise
            finally:
                self.is_starting = False
            self.agent = LiveAgent(self._services, conversation.id, session, self._changed)
        session = self.agent.session
        await session.configure(conversation.choices)
        offer = session.offers.get("model")
        model = offer.values.get(offer.current, offer.current) if offer else None
        if not session.prompted or model != conversation.model:
            profile = session.link.agent.profile
            await self._services.store.run(remember_offers, conversation, profile, session.offers)
            await self._show(activity="", model=model)
        return self.agent

    async def release(self) -> None:
        async with self._releasing:
            agent, self.agent = self.agent, None
            if agent:
                try:
                    await agent.end()
                finally:
                    self._services.pool.leave(self._tenant)

    def _changed(self) -> None:
        self._services.pool.review()
        self._tenant.wake()

    def _show_position(self, position: int) -> None:
        self._tasks.spawn(
            self._show(activity=f"Waiting for a free agent: number {position} in line")
        )

    async def _show(self, **columns: str | None) -> None:
        await self._services.store.run(
            update_conversation, self._conversation_id, Priority.PROGRESS, **columns
        )
