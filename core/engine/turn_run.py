"""Playing one turn: from a ready folder to the agent's last word, or to whatever cuts it short."""

import asyncio
import time
from dataclasses import replace

from core.agents.choices import NotOffered
from core.agents.traffic import AgentError, AgentLost, Json, NotSignedIn, ReloadFailed
from core.conversations.plans import move_to_worktree
from core.conversations.prompt_notes import drop_memos, get_memos
from core.conversations.raising import SESSION_ON_HOST, settle_session
from core.conversations.records import Conversation, get_conversation
from core.conversations.services import Services
from core.conversations.shared_extras import AGENT_COMMAND, MOVE
from core.conversations.stopping import is_waiting_on_people
from core.conversations.transcript import close_reply, size_of_turn
from core.conversations.turns import NOT_OFFERED, Ending, Turn, get_turn
from core.delivery.notices import note_card, tell_conversation
from core.engine.agent_answers import is_yielding
from core.engine.agent_requests import put_reply_as_plan
from core.engine.live_agent import LiveAgent
from core.engine.slot import Slot
from core.errors import as_refusal
from core.store import Db
from core.tasks import wait_for_event
from core.workspaces.checkpoints import checkpoint_before
from core.workspaces.cut_off import carry_on_from_last
from core.workspaces.prepare import prepare_folder

_CUT_SHORT = {
    "refusal": "The model declined to go on.",
    "max_tokens": "The reply reached the model's length limit.",
    "max_turn_requests": "The agent reached its limit of steps for one turn.",
}
_NOTHING = (
    "The agent ended its turn and gave nothing. Often that means that it is signed out or out of"
    " quota. Retry, or switch with `!agent NAME`."
)
_LOOK_SECONDS = 2.0


class Play:
    def __init__(self, services: Services, slot: Slot, turn: Turn, woken: asyncio.Event) -> None:
        self.turn = turn
        self._services = services
        self._slot = slot
        self._woken = woken
        self._prompted: LiveAgent | None = None

    async def run(self) -> Ending:
        work = asyncio.create_task(self._work())
        work.add_done_callback(lambda _: self._woken.set())
        try:
            ending = await self._watch(work) or work.result()
        except Exception as error:
            ending = await self._failure(error)
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)
        if agent := self._slot.agent:
            await agent.catch_up()
            if agent is self._prompted and agent.allowance.excess:
                await self._slot.release()
                ending = Ending("failed", agent.allowance.verdict)
            agent.turn_id = None
        current = await self._services.store.run(get_turn, self.turn.id)
        if current and current.state == "stopping":
            forced = ending.detail if ending.outcome == "stopped" else ""
            return Ending("stopped", f"{current.detail} {forced}".strip())
        return ending

    async def _work(self) -> Ending:
        services, store, turn = self._services, self._services.store, self.turn
        for authorize in services.hooks.authorize:
            await authorize(await store.run(get_conversation, turn.conversation_id), turn)
        if MOVE.get(turn):
            await self._move()
        conversation = await prepare_folder(services, turn.conversation_id)
        for admit in services.hooks.admit:
            if not await admit(conversation, turn):
                return Ending("waiting")
        checkpoint = asyncio.create_task(checkpoint_before(store, conversation, turn))
        try:
            conversation, agent = await self._occupy(conversation)
            memos = {} if _is_agent_command(turn) else await store.run(get_memos, conversation.id)
            blocks = await self._compose(conversation, agent, list(memos.values()))
            await agent.catch_up()
        finally:
            await asyncio.shield(checkpoint)
        if turn.origin != "person":
            await store.run(carry_on_from_last, turn.id)
        agent.begin_turn(turn.id)
        self._prompted = agent
        try:
            reason = await agent.session.prompt(blocks)
        finally:
            await agent.catch_up()
            spoke = await store.run(_note_what_was_heard, turn, list(memos))
        await agent.detach_questions()
        if reason == "end_turn" and not _is_agent_command(turn):
            if not spoke:
                return Ending("failed", _NOTHING)
            profile = agent.session.link.agent.profile
            await store.run(put_reply_as_plan, services.config, turn, profile, time.time())
        return await self._parked_or(Ending("done", _CUT_SHORT.get(reason, "")))

    async def _occupy(self, conversation: Conversation) -> tuple[Conversation, LiveAgent]:
        """A session that began on the host may not reload under isolation, and no retry helps."""
        store = self._services.store
        if not SESSION_ON_HOST.is_set(conversation):
            return conversation, await self._slot.occupy(conversation)
        try:
            await self._slot.occupy(conversation)
        except ReloadFailed:
            await store.run(settle_session, conversation.id, reloaded=False)
        else:
            await store.run(settle_session, conversation.id, reloaded=True)
        conversation = await store.run(get_conversation, conversation.id)
        return conversation, await self._slot.occupy(conversation)

    async def _move(self) -> None:
        services = self._services
        conversation = await services.store.run(get_conversation, self.turn.conversation_id)
        await self._slot.release()
        profile = services.catalog.profile_of(conversation.agent)
        await services.store.run(move_to_worktree, services.config, conversation.id, profile)

    async def _compose(
        self, conversation: Conversation, agent: LiveAgent, memos: list[str]
    ) -> list[Json]:
        turn = self.turn
        if _is_agent_command(turn):
            return [{"type": "text", "text": turn.text}]
        blocks: list[Json] = [{"type": "text", "text": memo} for memo in memos]
        for context in self._services.hooks.context:
            blocks += await context(conversation, turn, agent.session.link)
        # With the name in front, a message that starts with "/" is not taken for a command.
        text = turn.text if turn.origin == "answer" else f"From {turn.author_name}:\n{turn.text}"
        return [*blocks, {"type": "text", "text": text}]

    async def _watch(self, work: asyncio.Task[Ending]) -> Ending | None:
        """Returns when the work is done, or with the ending that something else has forced."""
        limits, store = self._services.config.limits, self._services.store
        look = min(_LOOK_SECONDS, limits.quiet_seconds, limits.waiting_seconds)
        told_quiet_at, told_to_yield = 0.0, False
        while not work.done():
            self._woken.clear()
            current = await store.run(get_turn, self.turn.id)
            if current is None or current.state == "stopping":
                return await self._stop(work)
            if agent := self._prompted:
                quiet = time.monotonic() - agent.heard_at
                if is_yielding(current) and not told_to_yield and not agent.calls:
                    told_to_yield = True
                    await agent.session.cancel()
                waits = agent.calls and not agent.answers_under_way
                if waits and (self._slot.is_asked_for or quiet > limits.waiting_seconds):
                    await self._slot.release()
                    return await self._parked_or(Ending("interrupted", "The agent was released."))
                if (
                    not agent.calls
                    and quiet > limits.quiet_seconds
                    and told_quiet_at < agent.heard_at
                ):
                    told_quiet_at = agent.heard_at
                    await store.run(_tell_quiet, self.turn, limits.quiet_seconds)
                if agent.allowance.excess:
                    return Ending("failed")
            await wait_for_event(self._woken, look)
        return None

    async def _stop(self, work: asyncio.Task[Ending]) -> Ending:
        if agent := self._prompted:
            agent.answer_calls()
            cancelling = asyncio.create_task(agent.session.cancel())
            await asyncio.wait([work], timeout=self._services.config.limits.stop_seconds)
            cancelling.cancel()
            if not work.done():
                await self._slot.release()
                return Ending("stopped", "The agent ignored that, so its process was ended.")
        return Ending("stopped")

    async def _failure(self, error: Exception) -> Ending:
        refusal = as_refusal(error)
        if isinstance(error, AgentError):
            # A fresh process also picks up a sign-in made meanwhile.
            await self._slot.release()
        if isinstance(error, ReloadFailed):
            return Ending("unloadable", str(refusal), refusal.output)
        if isinstance(error, AgentLost) and self._prompted:
            return await self._parked_or(Ending("interrupted", str(refusal), refusal.output))
        failed = Ending("failed", str(refusal), refusal.output)
        if isinstance(error, NotSignedIn):
            return replace(failed, failure="signed_out", sign_in_url=error.site)
        if isinstance(error, NotOffered):
            return replace(failed, failure=NOT_OFFERED.get(error.option))
        return failed

    async def _parked_or(self, ending: Ending) -> Ending:
        def is_parked(db: Db) -> bool:
            current = get_turn(db, self.turn.id)
            yielded = bool(current and is_yielding(current))
            return yielded or is_waiting_on_people(db, self.turn.conversation_id)

        return Ending("waiting") if await self._services.store.run(is_parked) else ending


def _is_agent_command(turn: Turn) -> bool:
    return bool(AGENT_COMMAND.get(turn))


def _note_what_was_heard(db: Db, turn: Turn, memo_ids: list[int]) -> bool:
    """Whether the agent gave anything. Only then is it known to have had the memos."""
    asked = db.value(
        "SELECT 1 FROM requests WHERE conversation_id = ? AND turn_id = ?",
        *(turn.conversation_id, turn.id),
    )
    spoke = bool(asked) or size_of_turn(db, turn.id) is not None
    if spoke:
        drop_memos(db, memo_ids)
    return spoke


def _tell_quiet(db: Db, turn: Turn, seconds: float) -> None:
    close_reply(db, turn.conversation_id)
    span = f"{seconds / 60:g} minutes" if seconds >= 120 else f"{seconds:g} seconds"
    text = f"The agent has been quiet for {span}. It may be in a long command; `!stop` ends it."
    tell_conversation(db, turn.conversation_id, note_card(text))
