"""The cards of work that has not started: a task that was kept, and a draft."""

from bot.start.options import write_options
from bot.start.pending import get_held
from bot.start.resolve import WHOLE_REPO
from core.config import Config
from core.delivery.cards import Block, Button, Card, Code, Note, Text, act
from core.delivery.plain import shorten
from core.starting.drafts import get_draft
from core.starting.held_tasks import HELD_DAYS
from core.store import Db

_MOST_BUTTONS = 5


def choice_label(value: str) -> str:
    return "The whole repository" if value == WHOLE_REPO else value


def held_card(db: Db, config: Config, held_id: str) -> Card | None:
    held = get_held(db, held_id)
    if held is None:
        return None
    problem, task = held.problem, held.task
    blocks: list[Block] = [Text(problem.words), *([Code(problem.output)] if problem.output else [])]
    kept = shorten(f"{write_options(task.options)} {task.text}", 200)
    blocks.append(Note(f"The task is kept: {kept}"))
    blocks.append(Note(f"It is discarded if it has not started in {HELD_DAYS} days."))
    choices = tuple(
        Button(choice_label(value), act("held_pick", held.id, number), "primary")
        for number, value in enumerate(problem.choices)
    )
    few = len(choices) <= _MOST_BUTTONS
    again = () if choices else (Button(problem.again, act("held_pick", held.id)),)
    others = (
        Button("Edit", act("new", held.id)),
        *again,
        Button("Discard", act("held_drop", held.id)),
    )
    return Card(
        blocks=tuple(blocks),
        buttons=(*choices, *others) if few else others,
        menu=() if few else choices,
        menu_label=f"Choose {problem.option}=",
        tone="attention",
    )


def draft_card(db: Db, config: Config, conversation_id: str) -> Card | None:
    draft = get_draft(db, conversation_id)
    if draft is None:
        return None
    return Card(
        "Draft",
        (Text(draft.text), Note("Nothing runs until Start, or a reply here.")),
        (
            Button("Start", act("draft_start", conversation_id), "primary"),
            Button("Edit", act("draft_edit", conversation_id)),
        ),
    )
