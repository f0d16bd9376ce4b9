"""A running agent, and the task that stores what it sends: during turns and between them."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from core.agents.traffic import Ask, Json, Update
from core.conversations.services import Services
from core.conversations.transcript import close_reply
from core.engine.agent_answers import take_responses
from core.engine.agent_requests import take_ask
from core.engine.output_limits import Allowance
from core.engine.updates import HISTORY_KINDS, record_updates
from core.requests.bodies import Kind
from core.requests.responses import cancelled
from core.requests.rows import detach_requests, withdraw_request
from core.store import Db
from core.tasks import Tasks, wait_for_event

if TYPE_CHECKING:
    from core.agents.session import Session

log = logging.getLogger(__name__)
_PAUSE_SECONDS = 3
"""Between turns nothing marks the end of a reply, so a pause this long does."""
_BATCH = 20
"""All conversations share the store's thread, so a flood takes it briefly and half of the time."""
_MOST_REST_SECONDS = 0.01
_DETAILS_SECONDS = 1.0


class LiveAgent:
    def __init__(
        self,
        services: Services,
        conversation_id: str,
        session: "Session",
        on_change: Callable[[], object],
    ) -> None:
        self.session = session
        self.turn_id: int | None = None
        self.heard_at = time.monotonic()
        self.calls: dict[int, Ask] = {}
        """The calls that wait for a person, by request id."""
        self.answers_under_way = 0
        """Releasing the agent while there are any would lose them."""
        self.allowance = Allowance(services.config.limits)
        self._started: dict[str, asyncio.Event] = {}
        self._services = services
        self._conversation_id = conversation_id
        self._on_change = on_change
        self._saved = False
        self._taken = self._stored = 0
        self._progress = asyncio.Event()
        self._tasks = Tasks()
        self._listening = self._tasks.spawn(self._listen())
        self._listening.add_done_callback(lambda _: self._progress.set())

    @property
    def is_gone(self) -> bool:
        return self.session.closed

    def begin_turn(self, turn_id: int) -> None:
        self.turn_id, self.heard_at = turn_id, time.monotonic()
        self.allowance = Allowance(self._services.config.limits)

    async def catch_up(self) -> None:
        """Wait until all that the agent has sent so far is stored, though more may follow."""
        goal = self._taken + self.session.inbox.qsize()
        while self._stored < goal and not self._listening.done():
            self._progress.clear()
            await self._progress.wait()

    def answer_calls(self) -> None:
        """Pass on the answers of requests that have closed."""
        if self.calls and not self.is_gone:
            self.answers_under_way += 1
            self._tasks.spawn(self._answer_calls())

    async def detach_questions(self) -> None:
        """After a turn: hang up on the questions that it left. Their answers become prompts."""
        asks = {key: ask for key, ask in self.calls.items() if _kind_of(ask) == "question"}
        for request_id, ask in asks.items():
            del self.calls[request_id]
            _respond(ask, cancelled("question"))
        if asks:
            await self._services.store.run(detach_requests, list(asks))

    async def end(self) -> None:
        """Its open requests stay open."""
        self.calls.clear()
        await self.session.close()
        await asyncio.wait([self._listening])
        await self._tasks.close()
        await self._services.store.run(close_reply, self._conversation_id)

    async def _answer_calls(self) -> None:
        asks = dict(self.calls)
        kinds = {request_id: _kind_of(ask) for request_id, ask in asks.items()}
        try:
            responses = await self._services.store.run(take_responses, kinds, time.time())
        finally:
            self.answers_under_way -= 1
        for request_id, response in responses.items():
            self.calls.pop(request_id, None)
            _respond(asks[request_id], response)
        self.heard_at = time.monotonic()
        self._on_change()

    async def _listen(self) -> None:
        inbox, store = self.session.inbox, self._services.store
        unfinished = False
        while True:
            try:
                async with asyncio.timeout(_PAUSE_SECONDS if unfinished else None):
                    batch = [await inbox.get()]
            except TimeoutError:
                if self.turn_id is None:
                    await store.run(close_reply, self._conversation_id)
                unfinished = False
                continue
            while isinstance(batch[-1], Update) and not inbox.empty() and len(batch) < _BATCH:
                batch.append(inbox.get_nowait())
            self._taken += len(batch)
            self.heard_at = time.monotonic()
            unfinished = self.turn_id is None
            try:
                await self._store(batch)
            except Exception:
                log.exception("Could not store what the agent of %s sent", self._conversation_id)
                if isinstance(ask := batch[-1], Ask):
                    ask.answer.cancel()
            self._stored = self._taken
            self._progress.set()
            if batch[-1] is None:
                self._on_change()
                return
            if self.allowance.excess:
                self._on_change()
            is_flooding = len(batch) == _BATCH
            del batch  # It may be large, and the next one long in coming.
            if is_flooding:
                await asyncio.sleep(min(time.monotonic() - self.heard_at, _MOST_REST_SECONDS))

    async def _store(self, batch: list[Update | Ask | None]) -> None:
        session, ask = self.session, batch[-1]
        updates = [each for each in batch if isinstance(each, Update)]
        for update in updates:
            session.note(update)
        if not session.prompted:
            updates = [update for update in updates if update.kind not in HISTORY_KINDS]
        allowance = self.allowance
        updates = list(filter(allowance.admits, updates))
        # Most agents cannot reload a session that got nowhere, so its id is kept only once it has.
        got_somewhere = isinstance(ask, Ask) or any(u.kind in HISTORY_KINDS for u in updates)
        profile, turn_id = session.link.agent.profile, self.turn_id

        def transaction(db: Db) -> None:
            if got_somewhere and not self._saved:
                db.update("conversations", self._conversation_id, session_id=session.id)
            with allowance.counting(db):
                record_updates(db, self._conversation_id, turn_id, profile, updates)

        await self._services.store.run(transaction)
        self._saved |= got_somewhere
        if profile.details_follow:
            self._note_started(updates)
        if isinstance(ask, Ask) and profile.details_follow and _kind_of(ask) == "approval":
            self._tasks.spawn(self._take_once_detailed(ask))
        elif isinstance(ask, Ask):
            await self._take(ask)

    def _note_started(self, updates: list[Update]) -> None:
        for body in (update.body for update in updates if update.kind == "tool_call_update"):
            self._started.setdefault(body["toolCallId"], asyncio.Event()).set()
            if body.get("status") in ("completed", "failed"):
                del self._started[body["toolCallId"]]

    async def _take_once_detailed(self, ask: Ask) -> None:
        started = self._started.setdefault(ask.params["toolCall"]["toolCallId"], asyncio.Event())
        await wait_for_event(started, _DETAILS_SECONDS)
        await self._take(ask)

    async def _take(self, ask: Ask) -> None:
        services, profile = self._services, self.session.link.agent.profile
        for prepare in services.hooks.before_request:
            await prepare(self._conversation_id)
        lapsed: set[str] = set()
        for fetch_lapsed in services.hooks.lapsed_granters:
            lapsed |= await fetch_lapsed(self._conversation_id)
        if ask.answer.done() or self.allowance.excess:
            return

        def take(db: Db) -> int | Json:
            with self.allowance.counting(db):
                return take_ask(db, services.config, self._conversation_id, profile, ask, lapsed)

        try:
            taken = await services.store.run(take)
        except Exception:
            ask.answer.cancel()
            raise
        if isinstance(taken, int):
            self._await_person(taken, ask)
        else:
            self.allowance.count_answer(turned_down=taken == cancelled(_kind_of(ask)))
            _respond(ask, taken)

    def _await_person(self, request_id: int, ask: Ask) -> None:
        def withdraw_if_retracted(answer: object) -> None:
            waited = self.calls.pop(request_id, None)
            if waited and ask.answer.cancelled() and not self.is_gone:
                self.allowance.count_post()
                self._tasks.spawn(self._services.store.run(withdraw_request, request_id))

        self.calls[request_id] = ask
        ask.answer.add_done_callback(withdraw_if_retracted)
        self.answer_calls()  # A Stop may have come between the commit and now.


def _kind_of(ask: Ask) -> Kind:
    return "question" if ask.method == "elicitation/create" else "approval"


def _respond(ask: Ask, response: Json) -> None:
    if not ask.answer.done():
        ask.answer.set_result(response)
