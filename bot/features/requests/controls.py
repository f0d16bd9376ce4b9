"""What `threadhand answer` and `threadhand audit` ask of the daemon."""

import time
from dataclasses import asdict
from datetime import datetime
from typing import Any

from bot.framework.app import App
from bot.framework.feature import Feature
from core.access.audit import list_audit
from core.access.people import OPERATOR, identify
from core.access.zones import zone_of
from core.delivery.plain import card_text
from core.errors import Refusal
from core.requests.answers import NOTE, answer_in_words, answer_request, find_request
from core.requests.choices import choices_for
from core.requests.rows import Request, open_requests, requests_in_state, visible
from core.store import Db


async def list_requests(app: App, args: dict[str, Any]) -> list[dict[str, Any]]:
    def describe(db: Db, request: Request) -> dict[str, Any]:
        card = app.draw(db, request.key)
        assert card
        return {
            "id": request.id,
            "conversation": request.conversation_id,
            "kind": request.kind,
            "title": app.mask.text(request.title),
            "text": visible(card_text(card)),
            "answers": [visible(choice.label) for choice in choices_for(request)],
            "created_at": request.created_at,
        }

    def gather(db: Db) -> list[dict[str, Any]]:
        requests = _named(db, args["request"]) if args["request"] else open_requests(db)
        return [describe(db, request) for request in requests]

    return await app.store.run(gather)


def _named(db: Db, name: str) -> list[Request]:
    """A conversation's open requests, or the one with this number."""
    name = name.strip("#` ").lower()
    return requests_in_state(db, name, "open") or [find_request(db, name)]


async def answer_as_operator(app: App, args: dict[str, Any]) -> str:
    config, person = app.config, identify(app.config, OPERATOR)
    wanted = (args["choice"] or "").strip().casefold()

    def answer(db: Db) -> str:
        request, *others = _named(db, args["request"])
        if others:
            numbers = ", ".join(str(each.id) for each in (request, *others))
            raise Refusal("Several requests are open there.", fix=f"Name one of {numbers}.")
        if not wanted:
            return answer_in_words(db, config, person, request.id, args["text"], time.time()).label
        choices = choices_for(request)
        names = {"allow": choices[0]} if request.kind == "approval" and choices[0].agrees else {}
        names |= {"reject": next(each for each in choices if not each.agrees)}
        names = {each.id: each for each in choices if not each.id.isdecimal()} | names
        names |= {each.label.casefold(): each for each in choices}
        if not (choice := names.get(wanted)) or (args["text"] and choice.needs != "note"):
            listed = ", ".join(f'"{each.label}"' for each in choices)
            raise Refusal(
                f"Its answers are {listed}.",
                fix="Name one; `--text` goes alone, or with an answer that takes a note.",
            )
        typed = {NOTE: args["text"] or ""}
        return answer_request(db, config, person, request.id, choice.id, typed, time.time()).label

    return await app.store.run(answer)


async def audit(app: App, args: dict[str, Any]) -> list[dict[str, Any]]:
    conversation_id = args["conversation"] and args["conversation"].strip("#` ").lower()
    entries = await app.store.run(list_audit, conversation_id, args["limit"])
    zone = await app.store.run(zone_of, app.config, OPERATOR.key)
    return [
        asdict(entry)
        | {"local_time": datetime.fromtimestamp(entry.at, zone).isoformat(timespec="seconds")}
        | {name: app.mask.text(getattr(entry, name)) for name in ("decision", "subject")}
        for entry in entries
    ]


FEATURE = Feature(
    controls={"requests": list_requests, "answer": answer_as_operator, "audit": audit}
)
