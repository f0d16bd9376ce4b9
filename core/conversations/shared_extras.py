"""The extras that code beside or below their owner reads. Others are declared by their owner."""

from typing import Any, TypedDict

from core.conversations.records import Extra
from core.conversations.turns import TurnExtra


class Carried(TypedDict, total=False):
    """What came with a person's message, as references that are fetched when its turn comes."""

    place: str
    attachments: list[dict[str, Any]]
    quotes: list[dict[str, Any]]
    before: str
    """The id of a message that began a task in the middle of a thread."""
    skills: list[str]


RACE = Extra[str]("race")
"""The id of the race that it runs in."""
REVIEWS = Extra[str]("reviews")
"""The id of the conversation whose change it reviews."""
SCHEDULED = Extra[int]("scheduled")
"""Set if a schedule began it: true until it has been checked for changes, and then 0."""
SPARE = Extra[str]("spare")
"""Set once a spare is ready: a description of the files that were copied into it."""
BACKGROUND = Extra[str]("background")
"""The names of its background tasks that are running, as one text."""
ATTACHED = Extra[list[str]]("attached")
"""The labels of its latest attachments, for the header."""
AGENT_COMMANDS = Extra[list[str]]("agent_commands")
"""The agent's own commands: a name each, perhaps followed by a space and more."""

CONTEXT = TurnExtra[Carried]("context")
"""Set, though perhaps empty, if a person wrote the prompt."""
AGENT_COMMAND = TurnExtra[bool]("agent_command")
"""Whether the text is one of the agent's own commands."""
SUBJECT = TurnExtra[str]("subject")
"""The subject for a commit of its work, where its text would make a poor one."""
CHAIN = TurnExtra[int]("chain")
"""Set if an agent sent it: the id of the person's turn that the messages began with."""
ANSWERERS = TurnExtra[list[str]]("answerers")
"""The people whose answers it brings to the agent."""
MOVE = TurnExtra[bool]("move")
"""Whether it first moves the conversation to a worktree of its own."""
