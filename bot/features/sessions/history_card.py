"""The card that opens a fork: what was said before it."""

from bot.features.thread.reply_cards import entry_blocks
from core.config import Config
from core.conversations.history import inherited_exchanges
from core.conversations.inheriting import FORK, HISTORY
from core.conversations.records import find_conversation
from core.delivery.cards import Block, Card, Heading, Note, Text
from core.store import Db

_PART = "Its history is only what was asked in this channel, as not all here may read the rest."


def history_card(db: Db, config: Config, fork_id: str) -> Card | None:
    fork = find_conversation(db, fork_id)
    if fork is None:
        return None
    source_id = FORK.require(fork)["of"]
    origin = f"A fork of `{source_id}`, with its history, commits and uncommitted files."
    is_whole = HISTORY.require(fork) == "whole"
    blocks: list[Block] = [Note(origin if is_whole else f"{origin} {_PART}")]
    exchanges = inherited_exchanges(db, fork_id)
    for exchange in exchanges:
        if exchange.author_name:
            blocks += [Heading(exchange.author_name), Text(exchange.text)]
        if exchange.entries:
            blocks += [Heading("The agent"), *entry_blocks(exchange.entries)]
    return Card("Before the fork" if exchanges else "", tuple(blocks))
