"""Hiding secrets in everything that is shown."""

import dataclasses
import re
from collections.abc import Iterable
from typing import Any

from core.delivery.cards import Action, Card, File, Markdown

MASK = "[hidden]"
_SHORTEST = 8
"""A shorter value, such as `true` or `3000`, is more likely an ordinary word than a secret."""
_SHAPES = re.compile(
    r"\b(?:xox[abeprs]-[\w-]{10,}|xapp-[\w-]{10,}|gh[opsur]_\w{30,}|github_pat_\w{30,}"
    r"|glpat-[\w-]{20,}|sk-[\w-]{24,}|[sr]k_live_\w{16,}|(?:AKIA|ASIA)[0-9A-Z]{16}\b"
    r"|AIza[\w-]{35}|npm_\w{36}|lin_api_\w{30,}|sntry[su]_[\w+/=]{30,}|hf_[A-Za-z]{30,}"
    r"|[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}|eyJ[\w-]{10,2000}\.eyJ[\w-]{10,}\.[\w-]{10,})"
)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:\n-(?!----END)|[A-Za-z0-9+/=\s\\]){20,}+"
    r"(?:-----END [A-Z ]+-----)?"
)
_KEY_LINE = re.compile(r"(?<![A-Za-z0-9+/])(?![A-Za-z0-9+/]*///)[A-Za-z0-9+/]{24,}=*")
"""Only these are hidden in a key, so that its first line cannot hide a command from an approver."""
_LIKENESS = bytes(b"w"[0] * bool(re.match(rb"[\w.+/=-]", bytes([n]))) for n in range(256))
_LONG_WORD = re.compile(b"w" * 15 + b"w*")
"""Every shape is this long. Spelt out, it is found many times faster than the shapes are."""
_UNFINISHED_SHAPE = re.compile(
    r"\b(?:xox[abeprs]-|xapp-|gh[opsur]_|github_pat_|glpat-|sk-|[sr]k_live_|AKIA|AIza|eyJ)[\w.-]*$"
)


class Masker:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: tuple[str, ...] = ()
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        known = {*self._secrets, *(secret for secret in secrets if len(secret) >= _SHORTEST)}
        self._secrets = tuple(sorted(known, key=len, reverse=True))

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        text = _PRIVATE_KEY.sub(lambda key: _KEY_LINE.sub(MASK, key[0]), text)
        parts, done = [], 0
        for word in _LONG_WORD.finditer(text.encode("ascii", "replace").translate(_LIKENESS)):
            masked, found = _SHAPES.subn(MASK, text[word.start() : word.end()])
            if found:
                parts += [text[done : word.start()], masked]
                done = word.end()
        return "".join([*parts, text[done:]])

    def __call__(self, card: Card) -> Card:
        masked: Card = self._walk(card)
        if card.live and masked.blocks and isinstance(last := masked.blocks[-1], Markdown):
            held_back = Markdown(self._without_unfinished(last.text) or "…")
            return dataclasses.replace(masked, blocks=(*masked.blocks[:-1], held_back))
        return masked

    def _without_unfinished(self, text: str) -> str:
        """Streamed text may end halfway through a secret."""
        cut = found.start() if (found := _UNFINISHED_SHAPE.search(text, len(text) - 2200)) else None
        for secret in self._secrets:
            at = text.find(secret[:6], max(0, len(text) - len(secret)))
            if at >= 0 and secret.startswith(text[at:]):
                cut = at if cut is None else min(cut, at)
        return text[:cut]

    def _walk(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value) if len(value) >= _SHORTEST else value
        if isinstance(value, tuple):
            return tuple(map(self._walk, value))
        if isinstance(value, File):
            # Latin-1 maps bytes to characters one to one, so all but the secrets come back whole.
            data = self.text(value.data.decode("latin-1")).encode("latin-1")
            return File(self.text(value.name), data, value.mime)
        if dataclasses.is_dataclass(value) and not isinstance(value, Action | type):
            return type(value)(*map(self._walk, vars(value).values()))
        return value
