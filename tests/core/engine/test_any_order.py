"""Messages, answers, stops, lost agents and restarts in any order, against a model of a turn."""

import asyncio
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from core.conversations.transcript import said_in_turn
from core.requests.rows import is_blocked
from tests.support.chat import eventually
from tests.support.turn_loop import ALLOW, REJECT, TurnLoop

PROMPTS = {
    "says": "[[say Done.]]",
    "works": "[[say Working.]] [[wait go-{number}]]",
    "asks": "[[say Asking.]] [[run echo {number} >> ran.txt]]",
    "dies": "[[say Dying.]] [[crash now]]",
}
ONCE_STARTED = {"says": "done", "works": "running", "asks": "running", "dies": "interrupted"}


@dataclass
class Expected:
    kind: str
    number: int
    state: str = "queued"
    """The turn's outcome, once it has one."""


class Model:
    """Each step acts on the real loop, and notes what must come of that."""

    def __init__(self, loop, chat, folder):
        self.loop, self.chat, self.folder = loop, chat, folder
        self.started, self.queue, self.allowed = [], [], []
        self.current = None
        """The turn that the queue waits for: it runs, or its request is open."""

    @property
    def is_asking(self):
        return bool(self.current and self.current.kind == "asks")

    def steps(self):
        """Those that can be taken now."""
        steps = [(self.send, kind) for kind in PROMPTS if len(self.queue) < 2]
        steps += [(self.stop,), (self.end_agent,), (self.restart,)]
        if self.is_asking:
            steps += [(self.answer, ALLOW), (self.answer, REJECT)]
        elif self.current:
            steps.append((self.finish,))
        return steps

    async def send(self, kind):
        turn = Expected(kind, len(self.started) + len(self.queue))
        await self.chat.send(PROMPTS[kind].format(number=turn.number))
        self.queue.append(turn)

    async def finish(self):
        (self.folder / f"go-{self.current.number}").touch()
        self._end("done")

    async def answer(self, choice):
        await self.chat.answer(choice)
        if choice == ALLOW:
            self.allowed.append(str(self.current.number))
        if self.current.state == "waiting":
            self.queue.insert(0, Expected("says", self.current.number))
            self._end("waiting")
        else:
            self._end("done")

    async def stop(self):
        assert await self.chat.stop() == bool(self.current)
        self._end("stopped")

    async def end_agent(self):
        await self.loop.engine.end_agent(self.chat.id)
        self._lose_agent()

    async def restart(self):
        await self.loop.restart()
        self._lose_agent()

    def _lose_agent(self):
        if self.is_asking:
            self.current.state = "waiting"
        else:
            self._end("interrupted")

    def _end(self, outcome):
        if self.current:
            self.current.state, self.current = outcome, None

    async def check(self):
        while self.queue and not self.current:
            turn = self.queue.pop(0)
            turn.state = ONCE_STARTED[turn.kind]
            self.started.append(turn)
            self.current = turn if turn.state == "running" else None
        expected = ([turn.state for turn in self.started + self.queue], self.is_asking)

        async def agrees():
            return await self.chat.run(read_states) == expected

        async def describe():
            return f"Expected {expected}, and found {await self.chat.run(read_states)}."

        await eventually(agrees, describe)
        assert (self.folder / "ran.txt").read_text().split() == self.allowed
        assert len(self.loop.services.supervisor.running) <= 1


def read_states(db, conversation_id):
    """Of the turns, as they started and then as they wait; and whether a request is open."""
    rows = db.all("SELECT * FROM turns ORDER BY started_at IS NULL, started_at, position")
    states = [
        "starting"
        if row["state"] == "running" and not said_in_turn(db, row["id"])
        else row["outcome"] or row["state"]
        for row in rows
    ]
    return states, is_blocked(db, conversation_id)


async def walk(loop, chance):
    await loop.start()
    try:
        chat = await loop.chat()
        model = Model(loop, chat, await chat.folder())
        (model.folder / "ran.txt").touch()
        for _ in range(25):
            step, *arguments = chance.choice(model.steps())
            print(step.__name__, *arguments)
            await step(*arguments)
            await model.check()
    finally:
        await loop.close()
    assert not loop.services.supervisor.running


# A failure takes a time-out to show, which is too slow to shrink. Its steps are printed.
@settings(max_examples=6, phases=[Phase.generate])
@given(st.randoms(use_true_random=True))
def test_every_turn_ends_as_the_model_says_and_only_what_was_allowed_runs(chance):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as monkeypatch:
        asyncio.run(walk(TurnLoop(Path(folder), monkeypatch), chance))
