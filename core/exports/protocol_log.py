"""Keeping what passes between each conversation and its agent, redacted before it is stored."""

import asyncio
import json
import logging
import sqlite3
import time
from typing import Any

from core.agents.traffic import Json
from core.delivery.masking import MASK, Masker
from core.delivery.secret_values import is_secret_name
from core.store import Db, Store
from core.store.ages import age_cutoff

log = logging.getLogger(__name__)
KEPT_LINES = 2000
KEPT_DAYS = 30
_STRING_CHARS = 4000
_LINE_CHARS = 32_000
_ITEMS = 200
_DEPTH = 20
_FLUSH_SECONDS = 0.5
_MOST_WAITING = 10_000
"""While the store is held up, as by a full disk, further lines are not logged."""
_Line = tuple[str, float, Json]


def redacted(value: Any, mask: Masker, key: str = "", depth: int = 0) -> Any:
    """A copy without secrets, of bounded size."""
    if isinstance(value, str):
        if is_secret_name(key):
            return MASK
        # A secret that straddles the cut is masked whole first.
        shown = mask.text(value[: _STRING_CHARS * 3])[:_STRING_CHARS]
        return shown + f"… ({len(value):,} characters)" * (len(value) > _STRING_CHARS)
    if not isinstance(value, dict | list):
        return value
    if depth > _DEPTH:
        return "…"
    if key in ("env", "headers"):
        return MASK
    if isinstance(value, list):
        return [redacted(item, mask, key, depth + 1) for item in value[:_ITEMS]]
    pairs = list(value.items())[:_ITEMS]
    return {mask.text(k[:200]): redacted(v, mask, k[:200], depth + 1) for k, v in pairs}


class ProtocolLog:
    def __init__(self, store: Store, mask: Masker) -> None:
        self._store, self._mask = store, mask
        self._added = asyncio.Event()
        self._flushing = asyncio.Lock()
        self._waiting: list[_Line] = []
        self._chunks: dict[str, Json] = {}

    def add(self, conversation_id: str, outgoing: bool, message: Json) -> None:
        update = _params(message).get("update")
        kind = update.get("sessionUpdate") if isinstance(update, dict) else None
        streamed = isinstance(kind, str) and kind.endswith("_chunk")
        run = self._chunks.pop(conversation_id, None)
        line: Json = {"from": "bot" if outgoing else "agent", **message}
        if streamed:
            # Streamed text is only counted, since a secret split over chunks could not be masked.
            if run and run["streamed"] == kind:
                self._chunks[conversation_id] = run
                run["chunks"] += 1
                return
            line = self._chunks[conversation_id] = {"from": "agent", "streamed": kind, "chunks": 1}
        self._added.set()
        if len(self._waiting) < _MOST_WAITING:
            self._waiting.append((conversation_id, time.time(), line))

    async def flush(self) -> None:
        async with self._flushing:
            self._added.clear()
            lines, self._waiting, self._chunks = self._waiting, [], {}
            encoded = await asyncio.to_thread(self._encode, lines)
            try:
                await self._store.run(_store_lines, encoded)
            except sqlite3.Error as error:
                log.warning("Lost %d lines of the protocol log: %s", len(lines), error)

    async def keep_flushing(self) -> None:
        try:
            while await self._added.wait():
                await asyncio.sleep(_FLUSH_SECONDS)
                await self.flush()
        finally:
            await self.flush()

    def _encode(self, lines: list[_Line]) -> list[tuple[str, float, str]]:
        encoded = []
        for conversation_id, at, line in lines:
            text = json.dumps(redacted(line, self._mask))
            if len(text) > _LINE_CHARS:
                text = json.dumps({"from": line["from"], "cut": text[:_LINE_CHARS]})
            encoded.append((conversation_id, at, text))
        return encoded


class SessionFilter:
    """Picks one conversation's messages out of those of a shared process."""

    def __init__(self, cwd: str) -> None:
        self._cwd = cwd
        self._session_id: object = None
        self._calls: set[tuple[bool, str]] = set()

    def __call__(self, outgoing: bool, message: Json) -> bool:
        call_id = repr(message.get("id"))
        if "method" not in message:
            ours = (not outgoing, call_id) in self._calls
            self._calls.discard((not outgoing, call_id))
            if ours and isinstance(result := message.get("result"), dict):
                self._session_id = self._session_id or result.get("sessionId")
            return ours
        params = _params(message)
        if opens := outgoing and not self._session_id and params.get("cwd") == self._cwd:
            forks = message["method"] == "session/fork"
            self._session_id = None if forks else params.get("sessionId")
        ours = opens or bool(self._session_id and params.get("sessionId") == self._session_id)
        if ours and "id" in message:
            self._calls.add((outgoing, call_id))
        return ours


def _params(message: Json) -> Json:
    return params if isinstance(params := message.get("params"), dict) else {}


def _store_lines(db: Db, lines: list[tuple[str, float, str]]) -> None:
    db.executemany(
        "INSERT INTO protocol_lines (conversation_id, at, line)"
        " SELECT id, ?2, ?3 FROM conversations WHERE id = ?1",
        lines,
    )
    db.executemany(
        "DELETE FROM protocol_lines WHERE conversation_id = ?1 AND id <= (SELECT id FROM"
        " protocol_lines WHERE conversation_id = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)",
        {(line[0], KEPT_LINES) for line in lines},
    )


def drop_old_lines(db: Db, now: float) -> None:
    db.change("DELETE FROM protocol_lines WHERE at < ?", age_cutoff(db, KEPT_DAYS * 86_400, now))


def protocol_text(db: Db, conversation_id: str) -> str:
    """JSON Lines, oldest first."""
    sql = "SELECT at, line FROM protocol_lines WHERE conversation_id = ? ORDER BY at, id"
    return "".join(f'{{"at": {at:.3f}, {line[1:]}\n' for at, line in db.all(sql, conversation_id))
