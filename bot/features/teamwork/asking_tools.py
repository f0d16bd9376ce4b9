"""`ask_person`, for agents that cannot ask through ACP."""

import time

from pydantic import Field

from bot.framework.app import App
from bot.mcp.tool import Arguments, Tool
from core.agents.traffic import Json
from core.conversations.records import Conversation
from core.conversations.turns import running_turn
from core.engine.agent_requests import put_to_people, question_draft
from core.errors import Refusal
from core.store import Db


class Question(Arguments):
    question: str = Field(min_length=1, max_length=20_000)
    """All that they need in order to answer."""
    choices: list[str] = Field(default_factory=list)
    """Answers to offer. They can always give another."""
    several: bool = False
    """Whether more than one of the choices may be picked."""


async def ask_person(app: App, conversation: Conversation, asked: Question) -> str:
    """Ask the people in this conversation a question that you cannot go on without.

    This returns at once. End your turn then: their answer comes as your next prompt.
    """
    fields: Json = {"answer": {"type": "string", "title": "Answer"}}
    if choices := list(dict.fromkeys(filter(None, asked.choices))):
        one = {"type": "string", "enum": choices}
        fields["answer"] |= {"type": "array", "items": one} if asked.several else one
        fields["other"] = {"type": "string", "title": "Another answer, or a note"}
    schema = {"properties": fields, "required": [] if choices else ["answer"]}

    def ask(db: Db) -> None:
        if (turn := running_turn(db, conversation.id)) and turn.state == "stopping":
            raise Refusal("This turn has been stopped.")
        put_to_people(db, conversation.id, question_draft(asked.question, schema), time.time())

    await app.store.run(ask)
    return "They have been asked. End your turn now: the answer comes as your next prompt."


def _cannot_ask(app: App, conversation: Conversation) -> bool:
    return not app.catalog.profile_of(conversation.agent).asks_questions


TOOLS = (Tool("ask_person", Question, ask_person, _cannot_ask),)
