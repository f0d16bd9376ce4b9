"""Giving a conversation to another agent."""

import json

from core.access.people import Person
from core.conversations.prompt_notes import restart_from_recap
from core.conversations.records import (
    Conversation,
    get_conversation,
    update_conversation,
)
from core.conversations.shared_extras import AGENT_COMMANDS
from core.conversations.stopping import can_be_retried, retry_turn, stop_conversation
from core.conversations.turns import last_turn, running_turn
from core.errors import Refusal
from core.store import Db


def check_switch(db: Db, conversation: Conversation, agent: str) -> None:
    if agent == conversation.agent:
        raise Refusal(f"The agent is `{agent}` already.")
    if running_turn(db, conversation.id):
        raise Refusal("A turn is running, so the agent was not changed.", fix="`!stop` it first.")


def switch_agent(db: Db, conversation_id: str, agent: str, person: Person, now: float) -> None:
    """The old agent's requests are withdrawn, and a turn that it failed goes to the new one."""
    conversation = get_conversation(db, conversation_id)
    check_switch(db, conversation, agent)
    stop_conversation(db, conversation_id, person.name, now)
    restart_from_recap(db, conversation_id)
    # Models and modes are one agent's own. Only the wish for a plan means the same to all.
    choices = {"mode": "plan"} if conversation.choices.get("mode") == "plan" else {}
    update_conversation(
        db, conversation_id, agent=agent, choices=json.dumps(choices), model=None, context_used=None
    )
    AGENT_COMMANDS.set(db, conversation_id, None)
    if (turn := last_turn(db, conversation_id)) and can_be_retried(turn):
        retry_turn(db, turn, person, now)
