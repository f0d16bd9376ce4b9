"""When a conversation's agent is kept between turns, released, or started ahead of any."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Literal

from core.conversations.pins import Standing, standing_of
from core.conversations.records import update_conversation
from core.conversations.services import Services
from core.delivery.notices import note_card, tell_conversation
from core.engine.gates import read_settings_files
from core.engine.live_agent import LiveAgent
from core.engine.slot import Slot
from core.errors import as_refusal
from core.tasks import wait_for_event
from core.workspaces.prepare import prepare_folder

log = logging.getLogger(__name__)
_RETURN_SECONDS = 15
"""How often a pinned conversation that lost its agent looks for a free slot."""
_RANKS: dict[Standing, int] = {"spare": 1, "ordinary": 2, "pinned": 4}
_ASKING_RANK = 3


class Keeper:
    def __init__(self, services: Services, conversation_id: str, woken: asyncio.Event) -> None:
        self.slot = Slot(services, conversation_id, self)
        self.standing: Standing = "ordinary"
        self._wanted: Literal["now", "if pinned", "no"] = "no"
        """Whether to start an agent that no turn asks for."""
        self._rested_at = time.monotonic()
        self._services, self._id, self._woken = services, conversation_id, woken

    def rest_rank(self) -> tuple[int, float] | None:
        slot, rank = self.slot, _RANKS[self.standing]
        if slot.agent is None:
            return (0, 0.0) if slot.is_releasing else None
        if slot.agent.calls:
            return (max(rank, _ASKING_RANK), slot.agent.heard_at)
        return None if slot.working else (rank, self._rested_at)

    def wake(self) -> None:
        self._woken.set()

    def warm(self) -> None:
        self._wanted = "now"
        self.wake()

    def replace(self) -> None:
        """Release the agent once no turn needs it. The next one has the current settings."""
        self.slot.is_outdated = True
        self.wake()

    async def dismiss(self) -> None:
        """A pin does not bring back an agent that was ended on purpose."""
        self._wanted = "no"
        await self.slot.release()
        self.wake()

    @asynccontextmanager
    async def at_work(self) -> AsyncIterator[None]:
        """Around a turn."""
        slot, pool = self.slot, self._services.pool
        if self.standing == "spare":
            self.standing = "ordinary"
        slot.working = True
        pool.review()
        try:
            yield
        finally:
            slot.working, self._rested_at = False, time.monotonic()
        if slot.agent and pool.count_turn(self) and not slot.agent.calls:
            self._wanted = "if pinned"
            await slot.release()

    async def release_if_unfit(self) -> None:
        """So that no turn gets an agent that has ended, or one that is to be replaced."""
        slot = self.slot
        if (agent := slot.agent) is None:
            return
        link = agent.session.link
        if agent.allowance.excess:
            await self.dismiss()
            await self._tell(agent.allowance.verdict)
        elif agent.is_gone:  # Between turns, since a turn says so itself.
            await slot.release()
            if link.shared:
                await self._tell(
                    f"The process that {link.agent.label}'s conversations share has ended."
                    " The next message here starts it again."
                )
        elif not agent.calls and (slot.is_outdated or link.retired):
            if self.standing == "pinned":
                self._wanted = "now"
            await slot.release()

    async def rest(self) -> bool:
        """With no turn to run, take one step or wait. False: there is no agent to keep."""
        slot, pool = self.slot, self._services.pool
        self.standing = await self._services.store.run(standing_of, self._id)
        if self._woken.is_set():
            return True
        if self._wanted == "now":
            await self._start()
        elif slot.agent:
            self._wanted = "if pinned"
            pool.review()
            patience = self._patience(slot.agent)
            if slot.is_asked_for or (patience is not None and patience <= 0):
                await slot.release()
            else:
                await wait_for_event(self._woken, patience)
        elif (self._wanted, self.standing) != ("if pinned", "pinned"):
            return False
        elif not await wait_for_event(self._woken, _RETURN_SECONDS) and pool.has_room:
            self._wanted = "now"
        return True

    def _patience(self, agent: LiveAgent) -> float | None:
        if self.standing != "ordinary":
            return None
        limits = self._services.config.limits
        allowed = limits.waiting_seconds if agent.calls else limits.idle_seconds
        return max(agent.heard_at, self._rested_at) + allowed - time.monotonic()

    async def _start(self) -> None:
        services, self._wanted = self._services, "no"
        try:
            conversation = await prepare_folder(services, self._id)
            profile = services.catalog.profile_of(conversation.agent)
            workspace = conversation.workspace(services.config)
            # Settings that it would obey may need an admin's word, which only a turn asks for.
            if not await asyncio.to_thread(read_settings_files, profile, workspace):
                await self.slot.occupy(conversation)
        except Exception as error:
            refusal = as_refusal(error)
            log.warning("Could not start the agent of %s in advance: %s", self._id, refusal)
            await self.slot.release()
            await services.store.run(update_conversation, self._id, activity="")

    async def _tell(self, text: str) -> None:
        if self.standing != "spare":
            await self._services.store.run(tell_conversation, self._id, note_card(text))
