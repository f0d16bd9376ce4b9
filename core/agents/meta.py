"""Reading an agent's `meta` as a person types it."""

import json
import re
from typing import Any, NoReturn

from core.errors import Refusal

MOST_CHARS = 3000
"""What a form's field holds on every platform."""
_FENCE = re.compile(r"`+(?:json\b)?(.*?)`+", re.S | re.I)
_STRAIGHT = str.maketrans("“”„\u00a0", '""" ')
_STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\]|\\.)*"|(NaN|-?Infinity)')
_DEPTH = 20


def parse_meta(typed: str) -> dict[str, Any]:
    text = typed.strip(" \t\r\n\ufeff")
    if len(text) > MOST_CHARS:
        raise Refusal(
            f"That `meta` is longer than {MOST_CHARS:,} characters.", fix="Put it in the config."
        )
    text = fenced[1].strip() if (fenced := _FENCE.fullmatch(text)) else text
    try:
        try:
            value = _load(text)
        except json.JSONDecodeError:
            # Only now, since curly quotes inside a valid string are meant.
            value = _load(text.translate(_STRAIGHT))
    except json.JSONDecodeError as error:
        raise _refusal(error.msg.removesuffix(" at"), error.lineno, error.colno) from None
    except RecursionError:
        raise _too_deep() from None
    if not isinstance(value, dict):
        raise _refusal("Expecting `{`", 1, 1)
    _check(value, 1)
    return value


def _load(text: str) -> Any:
    def refuse_constant(name: str) -> NoReturn:
        at = next(found.start() for found in _STRING_OR_CONSTANT.finditer(text) if found[1])
        raise json.JSONDecodeError(f"JSON has no {name}", text, at)

    return json.loads(text, parse_constant=refuse_constant)


def _check(value: Any, depth: int) -> None:
    if isinstance(value, dict | list):
        if depth > _DEPTH:
            raise _too_deep()
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            _check(item, depth + 1)
    elif value in (float("inf"), float("-inf")):
        raise Refusal("A number in that `meta` is too large.", fix="Put it in quotes.")
    elif isinstance(value, str) and re.search("[\ud800-\udfff]", value):
        raise Refusal("That `meta` has half of a `\\u` pair.", fix="Type the character itself.")


def _too_deep() -> Refusal:
    return Refusal(f"That `meta` is nested more than {_DEPTH} deep.", fix="Flatten it.")


def _refusal(what: str, line: int, column: int) -> Refusal:
    return Refusal(
        f"`meta` must be a JSON object. {what} at line {line}, column {column}.",
        fix='Write it like `{"key": "value"}`. Nothing was changed.',
    )
