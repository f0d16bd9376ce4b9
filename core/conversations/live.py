"""A running agent, and the task that stores what it sends: during turns and between them."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from core.agents.traffic import Ask, Update
from core.conversations.asking import take_ask, take_responses
from core.conversations.services import Services
from core.conversations.transcript import close_reply
from core.conversations.updates import HISTORY_KINDS, record_updates
from core.requests.rows import withdraw_request
from core.store import Db
from core.tasks import Tasks

if TYPE_CHECKING:
    from core.agents.session import Session

log = logging.getLogger(__name__)
_PAUSE_SECONDS = 3
"""Between turns nothing marks the end of a reply, so a pause this long does."""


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
        self._services = services
        self._conversation_id = conversation_id
        self._on_change = on_change
        self._saved = False
        self._tasks = Tasks()
        self._listening = self._tasks.spawn(self._listen())

    @property
    def is_gone(self) -> bool:
        return self.session.closed

    async def catch_up(self) -> None:
        """Wait until all that the agent has sent so far is stored."""
        stored = self._tasks.spawn(self.session.inbox.join())
        await asyncio.wait([stored, self._listening], return_when=asyncio.FIRST_COMPLETED)

    def answer_calls(self) -> None:
        """Pass on the answers of requests that have closed."""
        if self.calls:
            self._tasks.spawn(self._answer_calls())

    async def end(self) -> None:
        """Its open requests stay open."""
        self.calls.clear()
        await self.session.close()
        await asyncio.wait([self._listening])
        await self._tasks.close()
        await self._services.store.run(close_reply, self._conversation_id)

    async def _answer_calls(self) -> None:
        if self.is_gone:
            return
        responses = await self._services.store.run(take_responses, list(self.calls))
        for request_id, response in responses.items():
            ask = self.calls.pop(request_id, None)
            if ask and not ask.answer.done():
                ask.answer.set_result(response)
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
            while isinstance(batch[-1], Update) and not inbox.empty():
                batch.append(inbox.get_nowait())
            self.heard_at = time.monotonic()
            unfinished = self.turn_id is None
            try:
                await self._store(batch)
            except Exception:
                log.exception("Could not store what the agent of %s sent", self._conversation_id)
                if isinstance(ask := batch[-1], Ask):
                    ask.answer.cancel()
            for _ in batch:
                inbox.task_done()
            if batch[-1] is None:
                self._on_change()
                return

    async def _store(self, batch: list[Update | Ask | None]) -> None:
        session, ask = self.session, batch[-1]
        updates = [each for each in batch if isinstance(each, Update)]
        for update in updates:
            session.note(update)
        if not session.prompted:
            updates = [update for update in updates if update.kind not in HISTORY_KINDS]
        # Most agents cannot reload a session that got nowhere, so its id is kept only once it has.
        got_somewhere = isinstance(ask, Ask) or any(u.kind in HISTORY_KINDS for u in updates)
        profile, turn_id = session.link.agent.profile, self.turn_id

        def transaction(db: Db) -> object:
            if got_somewhere and not self._saved:
                db.update("conversations", self._conversation_id, session_id=session.id)
            record_updates(db, self._conversation_id, turn_id, profile, updates)
            if isinstance(ask, Ask):
                return take_ask(db, self._services.config, self._conversation_id, profile, ask)
            return None

        taken = await self._services.store.run(transaction)
        self._saved |= got_somewhere
        if isinstance(ask, Ask) and isinstance(taken, int):
            self._await_person(taken, ask)
        elif isinstance(ask, Ask) and isinstance(taken, dict) and not ask.answer.done():
            ask.answer.set_result(taken)

    def _await_person(self, request_id: int, ask: Ask) -> None:
        def withdraw_if_retracted(answer: object) -> None:
            waited = self.calls.pop(request_id, None)
            if waited and ask.answer.cancelled() and not self.is_gone:
                self._tasks.spawn(self._services.store.run(withdraw_request, request_id))

        self.calls[request_id] = ask
        ask.answer.add_done_callback(withdraw_if_retracted)
        self.answer_calls()  # A Stop may have come between the commit and now.
