"""Messages between agents. Each is a queued turn, and its answer comes back as another.

All that follows from one prompt of a person is a chain, and a chain's length is capped. Counting
the whole chain also stops agents that each send several messages.
"""

from core.config import Config
from core.conversations.askers import add_askers, askers_in
from core.conversations.prompt_notes import add_memo, quoted
from core.conversations.records import Conversation, Extra, find_conversation
from core.conversations.shared_extras import CHAIN
from core.conversations.transcript import close_reply, said_in_turn
from core.conversations.turns import Prompt, Turn, get_turn, last_turn, queue_turn
from core.delivery.cards import Card, Markdown, Text
from core.delivery.notices import tell_conversation
from core.errors import Refusal
from core.store import Db
from core.teamwork.final_turn import final_turn

ANSWER_CHARS = 20_000
_SHOWN_CHARS = 1500
_LOOKED_AT = 500

AGENT_NAME = Extra[str]("agent_name")


def agent_name_of(conversation: Conversation) -> str:
    return AGENT_NAME.get(conversation, "")


def called(conversation: Conversation) -> str:
    return f"{agent_name_of(conversation) or conversation.agent} ({conversation.id})"


def find_others(db: Db, own_id: str, wanted: str) -> list[Conversation]:
    """The conversation with that id, or else those with that agent name. Empty: the latest."""
    rows = db.all(
        "SELECT * FROM listed_conversations WHERE id != ?1 AND (id = ?2 OR NOT archived"
        f" AND (?2 = '' OR {AGENT_NAME.sql} IS NOT NULL))"
        " AND id NOT IN (SELECT conversation_id FROM drafts)"
        " ORDER BY id = ?2 DESC, updated_at DESC LIMIT ?3",
        own_id,
        wanted,
        _LOOKED_AT,
    )
    found = [Conversation.from_row(row) for row in rows]
    by_id = [each for each in found if each.id == wanted]
    return by_id or [each for each in found if wanted in ("", agent_name_of(each).casefold())]


def _chain_of(db: Db, conversation_id: str) -> int:
    turn = last_turn(db, conversation_id)
    if turn is None or turn.state == "stopping" or turn.outcome == "stopped":
        raise Refusal("A person has stopped you, or has given you no task.", fix="End your turn.")
    return CHAIN.get(turn, turn.id)


def _length_of(db: Db, chain: int) -> int:
    return int(db.value("SELECT count(*) FROM errands WHERE chain = ?", chain))


def too_many_hops(config: Config) -> Refusal:
    return Refusal(
        f"Agents have sent each other {config.limits.agent_hops} messages since a person last"
        " gave a prompt, which is the limit, so this one was not sent.",
        fix="End your turn with what you have.",
    )


def stop_if_too_long(db: Db, config: Config, sender: Conversation, *others: str) -> bool:
    """Whether the chain has reached the cap. The first time, all its threads are told."""
    chain, most = _chain_of(db, sender.id), config.limits.agent_hops
    if (length := _length_of(db, chain)) == most:
        rows = db.all(
            "SELECT sender FROM errands WHERE chain = ?1 UNION SELECT conversation_id FROM errands"
            " JOIN turns ON turns.id = turn_id WHERE chain = ?1",
            chain,
        )
        text = (
            f"The agents were stopped from messaging each other, at the limit of {most} hops"
            " (`limits.agent_hops`). A message from a person lets them go on."
        )
        for conversation_id in {sender.id, *others, *(row[0] for row in rows if row[0])}:
            _tell(db, conversation_id, Card(blocks=(Text(text),), tone="attention"))
        db.insert("errands", chain=chain, answered=1)
    return length >= most


def record_errand(
    db: Db, config: Config, sender: Conversation, target: Conversation, turn_id: int, verb: str
) -> None:
    """Make a queued turn of the target's this agent's own, and say so in the sender's thread."""
    chain, turn = _chain_of(db, sender.id), get_turn(db, turn_id)
    if not turn or _length_of(db, chain) >= config.limits.agent_hops:
        raise too_many_hops(config)
    db.insert("errands", chain=chain, sender=sender.id, turn_id=turn_id)
    db.update("turns", turn_id, author_name=f"the agent {called(sender)}")
    CHAIN.set(db, turn_id, chain)
    add_askers(db, turn_id, askers_in(db, sender.id))
    hop = f"hop {_length_of(db, chain)} of {config.limits.agent_hops}"
    _tell(db, sender.id, _words_card(f"{verb} {called(target)} · {hop}", turn.text))


def show_message(db: Db, sender: Conversation, target_id: str, text: str) -> None:
    _tell(db, target_id, Card(f"Message from {called(sender)}", (Markdown(text),)))


def deliver_answers(db: Db, now: float) -> None:
    for errand in db.all("SELECT * FROM errands WHERE NOT answered"):
        asked = get_turn(db, errand["turn_id"])
        ended = asked and final_turn(db, asked)
        if asked and not ended:
            continue
        db.update("errands", errand["id"], answered=1)
        sender = find_conversation(db, errand["sender"] or "")
        target = ended and find_conversation(db, ended.conversation_id)
        if sender and ended and isinstance(target, Conversation):
            _answer(db, sender, target, ended, errand["chain"], now)
        elif sender:
            add_memo(db, sender.id, "[A message that you sent to another agent was withdrawn.]")


def _answer(
    db: Db, sender: Conversation, target: Conversation, turn: Turn, chain: int, now: float
) -> None:
    said = said_in_turn(db, turn.id)
    said = f"…{said[-ANSWER_CHARS:]}" if len(said) > ANSWER_CHARS else said
    if turn.outcome != "done":
        said = f"{said}\n\n(Its turn did not finish. {turn.detail})".strip()
    said = said or "(It said nothing.)"
    _tell(db, sender.id, _words_card(f"Answer from {called(target)}", said))
    text = f"[The agent {called(target)} has answered your message. No reply is needed.]\n"
    latest = last_turn(db, sender.id)
    # A person's Stop, on either side, must not set off another turn.
    if "stopped" in (turn.outcome, latest and latest.outcome):
        add_memo(db, sender.id, text + quoted(said))
    else:
        name, extras = f"the agent {called(target)}", CHAIN.entry(chain)
        prompt = Prompt(sender.owner, name, text + quoted(said), "bot", extras=extras)
        add_askers(db, queue_turn(db, sender.id, prompt, now), askers_in(db, target.id))


def _words_card(title: str, text: str) -> Card:
    """The other thread has all of it."""
    if len(text) > _SHOWN_CHARS:
        # Cut between words, since half of a secret could not be masked.
        text = " ".join([*text[:_SHOWN_CHARS].rsplit(maxsplit=1)[:-1], "…"])
    return Card(title, (Markdown(text),))


def _tell(db: Db, conversation_id: str, card: Card) -> None:
    close_reply(db, conversation_id)
    tell_conversation(db, conversation_id, card)


def prune_errands(db: Db) -> None:
    """A chain is counted for as long as any conversation in it is left."""
    db.change(
        "DELETE FROM errands WHERE chain NOT IN"
        " (SELECT chain FROM errands WHERE sender NOT NULL OR turn_id NOT NULL)"
    )
