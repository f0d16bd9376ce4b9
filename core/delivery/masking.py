"""Hiding secrets in everything that is shown, in time that grows only with the text."""

import dataclasses
import json
import re
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from core.delivery.cards import Action, Card, File, Markdown
from core.delivery.secret_values import SHORTEST, looks_random
from core.delivery.token_shapes import Span, find_tokens, unfinished_token

MASK = "[hidden]"
_MOST_RECENT = 256
_HEAD = 6
"""A secret that stops short is known from this many bytes on."""
_CUT = re.compile("…(?:…)*".encode())
_WORD = re.compile(rb"[A-Z]?[a-z]+")


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _spellings(secret: str) -> set[bytes]:
    """The secret as it is, in JSON, in a URL, and as a file in UTF-16 prints it."""
    plain = _encode(secret)
    escaped = (json.dumps(secret, ensure_ascii=only)[1:-1] for only in (True, False))
    return {
        plain,
        *map(_encode, escaped),
        quote(plain, safe="").encode(),
        _encode("\0".join(secret)),
    }


class _Index:
    """Never changed once made, since several threads mask at once."""

    def __init__(self, spellings: Iterable[bytes]) -> None:
        self._sorted = sorted(spellings)
        self._longest = max(map(len, self._sorted), default=0)
        compact = Implementation.ContiguousNFA
        self._whole = BytesAhoCorasick(self._sorted, MatchKind.LeftmostLongest, compact)
        heads = {each[:_HEAD] for each in self._sorted}
        self._heads = BytesAhoCorasick(heads, implementation=compact)

    def find(self, data: bytes) -> list[Span]:
        return [(start, end) for _, start, end in self._whole.find_matches_as_indexes(data)]

    def unfinished(self, data: bytes) -> int | None:
        """Where a secret starts that `data` ends in the middle of."""
        tail = data[max(0, len(data) - self._longest) :]
        for _, start, _ in self._heads.find_matches_as_indexes(tail, overlapping=True):
            at = bisect_left(self._sorted, begun := tail[start:])
            if at < len(self._sorted) and self._sorted[at].startswith(begun):
                return len(data) - len(begun)
        return None


class Masker:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: set[str] = set()
        self._spellings: set[bytes] = set()
        self._recent: deque[str] = deque(maxlen=_MOST_RECENT)
        self._index = _Index(())
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        if new := self._unknown(secrets):
            self._secrets |= new
            self._spellings.update(*map(_spellings, new))
            self._index_again()

    def add_short_lived(self, secrets: Iterable[str]) -> None:
        """Such as a password that is made for one process. Only the newest are remembered."""
        if new := self._unknown(secrets).difference(self._recent):
            self._recent.extend(new)
            self._index_again()

    def _unknown(self, secrets: Iterable[str]) -> set[str]:
        return {secret for secret in secrets if len(secret) >= SHORTEST} - self._secrets

    def _index_again(self) -> None:
        self._index = _Index(self._spellings.union(*map(_spellings, self._recent)))

    def text(self, text: str) -> str:
        data = _encode(text)
        masked = self._hide(data)
        return text if masked is data else masked.decode(errors="surrogatepass")

    def within(self, value: Any) -> Any:
        """A copy of a card, a part of one or plain data, with every text in it masked."""
        if isinstance(value, str):
            return self.text(value) if len(value) > _HEAD else value
        if isinstance(value, tuple):
            return tuple(map(self.within, value))
        if isinstance(value, list):
            return list(map(self.within, value))
        if isinstance(value, dict):
            return {key: self.within(each) for key, each in value.items()}
        if isinstance(value, File):
            return File(self.text(value.name), self._hide(value.data), value.mime)
        if dataclasses.is_dataclass(value) and not isinstance(value, Action | type):
            return type(value)(*map(self.within, vars(value).values()))
        return value

    def __call__(self, card: Card) -> Card:
        masked: Card = self.within(card)
        if card.live and masked.blocks and isinstance(last := masked.blocks[-1], Markdown):
            held_back = Markdown(self._without_unfinished(last.text) or "…")
            return dataclasses.replace(masked, blocks=(*masked.blocks[:-1], held_back))
        return masked

    def _hide(self, data: bytes) -> bytes:
        spans = [*self._index.find(data), *find_tokens(data), *self._cut_short(data)]
        parts, done = [], 0
        for start, end in sorted(spans):
            if start >= done:
                is_wide = data[start + 1] == 0
                parts += [data[done:start], _encode("\0".join(MASK) if is_wide else MASK)]
            done = max(done, end)
        return b"".join([*parts, data[done:]]) if spans else data

    def _cut_short(self, data: bytes) -> Iterator[Span]:
        """What is left of secrets where a title or a label was shortened."""
        begin = 0
        for cut in _CUT.finditer(data):
            part = data[begin : cut.start()]
            start = self._index.unfinished(part)
            if start is not None and not _WORD.fullmatch(part, start):
                yield begin + start, cut.start()
            start = unfinished_token(part)
            if start is not None and looks_random(part[start:].decode()):
                yield begin + start, cut.start()
            begin = cut.end()

    def _without_unfinished(self, text: str) -> str:
        """Streamed text may end halfway through a secret."""
        data = _encode(text)
        starts = (self._index.unfinished(data), unfinished_token(data))
        cut = min((start for start in starts if start is not None), default=len(data))
        return data[:cut].decode(errors="surrogatepass")
