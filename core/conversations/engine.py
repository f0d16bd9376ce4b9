"""One task a conversation, which runs its turns and does nothing else.

Features write rows and signal `WAKE`. A conversation with no work and no agent has no task.
"""

import asyncio
import logging
import time

from core.conversations.answered import queue_late_answers
from core.conversations.checkpoints import with_changes
from core.conversations.folders import prepare_folder
from core.conversations.gates import read_settings_files
from core.conversations.live import LiveAgent
from core.conversations.pins import is_pinned, pinned_ids
from core.conversations.playing import Play
from core.conversations.records import patch_conversation, update_conversation
from core.conversations.seat import Seat
from core.conversations.services import Services
from core.conversations.stopping import conversations_with_work, end_interrupted_turns
from core.conversations.turns import WAKE, Ending, Turn, end_turn, running_turn, start_next_turn
from core.delivery.notices import note_card, tell_conversation
from core.errors import Refusal
from core.requests.rows import REQUEST_CLOSED
from core.store import Db
from core.tasks import Tasks, wait_for_event

log = logging.getLogger(__name__)
_A_DAY = 86_400
_RETURN_SECONDS = 15
"""How often a pinned conversation that lost its agent looks for a free slot."""
_TURNS_IN_A_ROW = 3
"""How many a conversation may run while others wait for a slot."""


class Runner:
    def __init__(self, services: Services, conversation_id: str) -> None:
        self.woken = asyncio.Event()
        self.should_warm = False
        self.should_return = False
        """It lost its agent, and not by a person's choice. That matters if it is pinned."""
        self._streak = 0
        self.seat = Seat(services, conversation_id, self.woken.set)
        self._services = services
        self._id = conversation_id

    async def run(self) -> None:
        """Returns when there is nothing to do and no agent to keep."""
        seat, store = self.seat, self._services.store
        while True:
            self.woken.clear()
            if seat.agent and seat.agent.is_gone:
                await self._mourn(seat.agent)
            elif (
                seat.agent
                and not seat.agent.calls
                and (seat.is_outdated or seat.agent.session.link.retired)
            ):
                await seat.release()
                self.should_warm |= seat.is_pinned
            if turn := await store.run(
                self._next_turn, list(seat.agent.calls if seat.agent else ())
            ):
                await self._play(turn)
            elif self.woken.is_set():
                continue
            elif self.should_warm:
                await self._warm()
            elif seat.agent is None:
                if not (seat.is_pinned and self.should_return):
                    return
                if not await wait_for_event(self.woken, _RETURN_SECONDS):
                    self.should_warm = self._services.pool.has_room
            elif seat.should_leave or (patience := self._patience(seat.agent)) <= 0:
                self.should_return = True
                await seat.release()
            else:
                self._services.pool.review()
                await wait_for_event(self.woken, patience)

    def _next_turn(self, db: Db, live: list[int]) -> Turn | None:
        self.seat.is_pinned = is_pinned(db, self._id)
        queue_late_answers(db, self._id, live, time.time())
        # A turn is still running here only if storing its end failed, as on a full disk.
        if stuck := running_turn(db, self._id):
            end_turn(
                db, stuck, Ending("interrupted", "This turn's end was not stored."), time.time()
            )
        return start_next_turn(db, self._id, time.time())

    async def _mourn(self, agent: LiveAgent) -> None:
        """Its process ended between turns. A turn that was running has said so itself."""
        self.should_return = True
        await self.seat.release()
        link = agent.session.link
        if link.shared and not self.seat.is_spare:
            text = (
                f"The process that {link.agent.label}'s conversations share has ended."
                " The next message here starts it again."
            )
            await self._services.store.run(tell_conversation, self._id, note_card(text))

    async def _warm(self) -> None:
        self.should_warm = self.should_return = False
        try:
            conversation = await prepare_folder(self._services, self._id)
            self.seat.is_spare = conversation.state == "spare"
            profile = self._services.catalog.profile_of(conversation.agent)
            workspace = conversation.workspace(self._services.config)
            # Settings that it would obey may need an admin's word, which only a turn asks for.
            if not await asyncio.to_thread(read_settings_files, profile, workspace):
                await self.seat.occupy(conversation)
        except Refusal as refusal:
            log.warning("Could not start the agent of %s in advance: %s", self._id, refusal)
            await self.seat.release()
            await self._services.store.run(update_conversation, self._id, activity="")

    def _patience(self, agent: LiveAgent) -> float:
        if self.seat.is_spare or self.seat.is_pinned:
            return _A_DAY
        limits = self._services.config.limits
        allowed = limits.waiting_seconds if agent.calls else limits.idle_seconds
        return max(agent.heard_at, self.seat.rested_at) + allowed - time.monotonic()

    async def _play(self, turn: Turn) -> None:
        seat, store = self.seat, self._services.store
        play = Play(self._services, seat, turn, self.woken)
        seat.working, seat.should_leave, seat.is_spare = True, False, False
        self._services.pool.review()
        try:
            ending = await with_changes(self._services, turn, await play.run())
            if seat.agent and turn.extras.get("agent_command") and ending.outcome == "done":
                # As with `!/model`: a person's choice, which a reload would forget.
                chosen = seat.agent.session.changed
                await store.run(lambda db: patch_conversation(db, self._id, "choices", **chosen))
            await store.run(end_turn, turn, ending, time.time())
        finally:
            seat.working, seat.rested_at = False, time.monotonic()
        self._streak = self._streak + 1 if self._services.pool.is_contended else 0
        if self._streak >= _TURNS_IN_A_ROW and seat.agent and not seat.agent.calls:
            self._streak, self.should_return = 0, True
            await seat.release()


class Engine:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.runners: dict[str, Runner] = {}
        self._tasks = Tasks()
        self._closing = False

    async def recover(self) -> None:
        """Clear up after the last daemon. Comes before anyone can click or speak."""
        await self.services.supervisor.end_all()
        await self.services.store.run(end_interrupted_turns, time.time())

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
        await asyncio.gather(*(runner.seat.release() for runner in runners))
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
            runner.should_warm = True

    def live_agent(self, conversation_id: str) -> LiveAgent | None:
        runner = self.runners.get(conversation_id)
        return runner.seat.agent if runner else None

    async def release(self, conversation_id: str) -> None:
        """End the agent's process now. Open requests stay; a running turn is interrupted."""
        if runner := self.runners.get(conversation_id):
            runner.should_return = False
            await runner.seat.release()
            runner.woken.set()

    def seats_of(self, agent_name: str) -> dict[str, Seat]:
        """By conversation: those that have this agent, or are starting it."""
        seats = ((key, runner.seat) for key, runner in self.runners.items())
        return {key: seat for key, seat in seats if seat.agent_name == agent_name}

    def replace_agent(self, conversation_id: str) -> None:
        """Release the agent once no turn needs it. The next one has the current settings."""
        if runner := self.runners.get(conversation_id):
            runner.seat.is_outdated = True
            runner.woken.set()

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
