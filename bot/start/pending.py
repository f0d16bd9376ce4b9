"""Keeping a task that could not start, with its message, until its author settles why."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Concatenate, ParamSpec, TypeVar

from bot.framework.calls import Call, Task
from bot.start.options import Unclear, listed, parse_task
from core.access.people import Person
from core.delivery.events import Message
from core.delivery.intake import Incoming
from core.delivery.places import Place
from core.errors import Refusal
from core.starting.held_tasks import add_held, get_held_row, latest_held_id, remove_held
from core.store import Db, Store

P = ParamSpec("P")
T = TypeVar("T")
MOST_CHOICES = 100
GONE = "That task has been started or discarded already."


@dataclass(frozen=True)
class Problem:
    words: str
    again: str
    """The label of the button that starts the task as it is."""
    output: str = ""
    option: str = ""
    typed: str = ""
    choices: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Held:
    id: int
    person: str
    message: Message
    task: Task
    problem: Problem

    def with_choice(self, value: str) -> Task:
        """Of a list such as `skill=a,b`, only the unknown item is replaced."""
        option, typed = self.problem.option, self.problem.typed
        if typed in (items := listed(self.task.options.get(option))):
            value = ",".join(value if item == typed else item for item in items)
        return Task(self.task.text, self.task.options | {option: value})


class HeldIncoming(Incoming):
    """Its message again. The first commit lets the task go, so two clicks start it once."""

    def __init__(self, store: Store, held: Held) -> None:
        super().__init__(store, held.message)
        self._held_id = held.id

    async def commit(
        self, effect: Callable[Concatenate[Db, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def transaction(db: Db) -> T:
            if not self.handled.is_set():
                let_go(db, self._held_id)
            return effect(db, *args, **kwargs)

        return await super().commit(transaction)


def hold(
    db: Db, person: Person, message: Message, task: Task, refusal: Refusal, again: str = "Try again"
) -> None:
    problem = Problem(str(refusal), again, refusal.output)
    if isinstance(refusal, Unclear):
        choices = refusal.choices[:MOST_CHOICES]
        problem = Problem(str(refusal), again, "", refusal.option, refusal.typed, choices)
    add_held(db, person.id, message, asdict(task), asdict(problem))


def let_go(db: Db, held_id: int) -> None:
    if not remove_held(db, held_id):
        raise Refusal(GONE)


def get_held(db: Db, held_id: int | str | None) -> Held | None:
    row = get_held_row(db, held_id)
    if row is None:
        return None
    return Held(row.id, row.person, row.message, Task(**row.task), Problem(**row.problem))


async def fetch_answered(call: Call) -> tuple[Held, Task] | None:
    """The kept task, mended, if this message is only options or only one of its choices."""
    try:
        answer = parse_task(call.text)
    except Refusal:
        return None
    word = answer.text.strip("`.!").casefold()
    may_answer = not answer.text if answer.options else len(word.split()) == 1
    if may_answer and (held := await call.app.store.run(_latest_held, call.person, call.place)):
        if answer.options:
            return held, Task(held.task.text, held.task.options | answer.options)
        for choice in held.problem.choices:
            if choice.casefold() == word:
                return held, held.with_choice(choice)
    return None


def _latest_held(db: Db, person: Person, place: Place) -> Held | None:
    return get_held(db, latest_held_id(db, person.id, place))
