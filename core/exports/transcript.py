"""A conversation's transcript as one Markdown file."""

import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import groupby

from core.conversations.history import Exchange, inherited_exchanges, own_exchanges
from core.conversations.inheriting import FORK
from core.conversations.records import Conversation
from core.conversations.transcript import Entry
from core.store import Db


def transcript_text(db: Db, conversation: Conversation) -> str:
    """Not masked: do that to the whole, since a secret may span the rows of a streamed reply."""
    facts = [conversation.id, conversation.repo, conversation.branch, conversation.agent]
    parts = [f"# {conversation.title}", " · ".join(filter(None, facts))]
    if inherited := inherited_exchanges(db, conversation.id):
        parts += _exchanges(inherited)
        parts += ["---", f"*Forked here from `{FORK.require(conversation)['of']}`.*"]
    parts += _exchanges(own_exchanges(db, conversation.id).values())
    return "\n\n".join(parts) + "\n"


def _exchanges(exchanges: Iterable[Exchange]) -> Iterator[str]:
    for exchange in exchanges:
        if not exchange.author_name:
            yield from _written(exchange.entries)
            continue
        when = datetime.fromtimestamp(exchange.started_at, UTC)
        yield from (f"## {exchange.author_name}, {when:%Y-%m-%d %H:%M} UTC", exchange.text)
        yield from ("## The agent", *_written(exchange.entries), exchange.ending)


def _written(entries: list[Entry]) -> Iterator[str]:
    for kind, of_kind in groupby(entries, lambda entry: entry.kind):
        if kind == "tool":
            yield "\n".join(f"- {entry.text} ({entry.status})" for entry in of_kind)
        elif kind == "todo":
            items = (item for entry in of_kind for item in json.loads(entry.text))
            yield "\n".join(f"- [{' x'[state == 'completed']}] {text}" for text, state in items)
        else:
            for _, message in groupby(of_kind, lambda entry: entry.ref):
                yield "".join(entry.text for entry in message)
