"""One task a conversation, which runs its turns and does nothing else.

Features write rows and signal `WAKE`. A conversation with no work and no agent has no task.
"""

import asyncio
import logging
import time

from core.conversations.pins import pinned_ids
from core.conversations.records import patch_choices
from core.conversations.services import Services
from core.conversations.shared_extras import AGENT_COMMAND
from core.conversations.stopping import conversations_with_work
from core.conversations.turns import WAKE, Ending, Turn, end_turn, running_turn, start_next_turn
from core.engine.agent_answers import queue_late_answers
from core.engine.live_agent import LiveAgent
from core.engine.retention import Keeper
from core.engine.turn_run import Play
from core.requests.rows import REQUEST_CLOSED
from core.store import Db
from core.tasks import Tasks
from core.workspaces.checkpoints import with_changes
from core.workspaces.cut_off import end_cut_off_turns

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, services: Services, conversation_id: str) -> None:
        self.woken = asyncio.Event()
        self.keeper = Keeper(services, conversation_id, self.woken)
        self.slot = self.keeper.slot
        self._services = services
        self._id = conversation_id

    async def run(self) -> None:
        """Returns when there is nothing to do and no agent to keep."""
        while True:
            self.woken.clear()
            await self.keeper.release_if_unfit()
            live = list(self.slot.agent.calls if self.slot.agent else ())
            if turn := await self._services.store.run(self._next_turn, live):
                async with self.keeper.at_work():
                    await self._play(turn)
            elif not self.woken.is_set() and not await self.keeper.rest():
                return

    def _next_turn(self, db: Db, live: list[int]) -> Turn | None:
        queue_late_answers(db, self._id, live, time.time())
        # A turn is still running here only if playing it or storing its end raised.
        if stuck := running_turn(db, self._id):
            end_turn(
                db, stuck, Ending("interrupted", "This turn's end was not stored."), time.time()
            )
        return start_next_turn(db, self._id, time.time())

    async def _play(self, turn: Turn) -> None:
        slot, store = self.slot, self._services.store
        play = Play(self._services, slot, turn, self.woken)
        ending = await with_changes(self._services, turn, await play.run())
        if slot.agent and AGENT_COMMAND.get(turn) and ending.outcome == "done":
            # As with `!/fast`: a person's choice, which a reload would forget.
            chosen = slot.agent.session.changed
            await store.run(lambda db: patch_choices(db, self._id, **chosen))
        await store.run(end_turn, turn, ending, time.time())


class Engine:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.runners: dict[str, Runner] = {}
        self._tasks = Tasks()
        self._closing = False

    async def recover(self) -> None:
        """Clear up after the last daemon. Comes before anyone can click or speak."""
        await self.services.supervisor.end_all()
        await end_cut_off_turns(self.services)

    async def start(self) -> None:
        store = self.services.store
        store.listen(WAKE, self.wake)
        store.listen(REQUEST_CLOSED, self._request_closed)
        for conversation_id in await store.run(conversations_with_work):
            self.wake(conversation_id)
        for conversation_id in await store.run(pinned_ids, self.services.config.limits.live_agents):
            self.warm(conversation_id)

    async def close(self) -> None:
        """Turns stay as they are in the store; the next start says that they were cut off."""
        self._closing = True
        runners = list(self.runners.values())
        await self._tasks.close()
        await asyncio.gather(*(runner.slot.release() for runner in runners))
        await self.services.supervisor.end_all()

    def wake(self, conversation_id: str) -> None:
        if runner := self.runners.get(conversation_id):
            runner.woken.set()
        elif not self._closing:
            runner = self.runners[conversation_id] = Runner(self.services, conversation_id)
            self._tasks.spawn(self._run(conversation_id, runner))

    def warm(self, conversation_id: str) -> None:
        """Start the agent ahead of any turn. A failure is left for a turn to meet and report."""
        self.wake(conversation_id)
        if runner := self.runners.get(conversation_id):
            runner.keeper.warm()

    def live_agent(self, conversation_id: str) -> LiveAgent | None:
        runner = self.runners.get(conversation_id)
        return runner.slot.agent if runner else None

    async def end_agent(self, conversation_id: str) -> None:
        """End the agent's process now. Open requests stay; a running turn is interrupted."""
        if runner := self.runners.get(conversation_id):
            await runner.keeper.dismiss()

    def keepers_of(self, agent_name: str) -> list[Keeper]:
        """Of the conversations that have this agent, or are starting it."""
        return [each.keeper for each in self.runners.values() if each.slot.agent_name == agent_name]

    async def _run(self, conversation_id: str, runner: Runner) -> None:
        while True:
            try:
                await runner.run()
                del self.runners[conversation_id]
                return
            except Exception:
                log.exception("Conversation %s failed; it will try again", conversation_id)
                await asyncio.sleep(1)

    def _request_closed(self, conversation_id: str) -> None:
        if agent := self.live_agent(conversation_id):
            agent.answer_calls()
        self.wake(conversation_id)
