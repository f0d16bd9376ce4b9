"""A question's fields, read from its schema, and checking what people put in them."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from pydantic_core import SchemaError, SchemaValidator, core_schema

from core.agents.traffic import Json
from core.delivery.plain import shorten

MOST_FIELDS = 100
MOST_CHOICES = 500
Typed = Mapping[str, str | list[str]]
"""By a field's `key`. A choice is given by its place in `options`."""

_FORMATS = {
    "email": "an email address",
    "uri": "a full address, such as https://example.com",
    "date": "a date, such as 2030-01-31",
    "date-time": "a date and time with its offset, such as 2030-01-31T09:00+01:00",
}
_YES_NO = {"y": "yes", "true": "yes", "n": "no", "false": "no"}


@dataclass(frozen=True)
class Option:
    value: str | bool
    label: str
    description: str = ""


@dataclass(frozen=True)
class Field:
    key: str
    """Safe in any platform's form, as the agent's own `name` may not be."""
    name: str
    label: str
    required: bool
    options: tuple[Option, ...]
    schema: Json

    @property
    def several(self) -> bool:
        return bool(self.options) and self.schema.get("type") == "array"

    @property
    def is_free_text(self) -> bool:
        return self.schema.get("type") == "string" and not self.options

    @property
    def is_secret(self) -> bool:
        return bool(((self.schema.get("_meta") or {}).get("codex") or {}).get("isSecret"))

    @property
    def expects(self) -> str:
        """What a valid answer is, where not everything is."""
        schema, kind = self.schema, self.schema.get("type")
        if self.several:
            return _within("", schema.get("minItems"), schema.get("maxItems"), " choices")
        if kind in ("number", "integer"):
            noun = "a whole number" if kind == "integer" else "a number"
            return _within(f"{noun}, ", schema.get("minimum"), schema.get("maximum"), "") or noun
        wishes = [
            _FORMATS.get(schema.get("format") or ""),
            _within("", schema.get("minLength"), schema.get("maxLength"), " characters"),
            schema.get("pattern") and f"text that matches `{schema['pattern']}`",
        ]
        return ", ".join(filter(None, wishes))

    def shown(self, value: Any) -> str:
        if self.is_secret:
            return "[hidden]"
        labels = {option.value: option.label for option in self.options}
        values = value if isinstance(value, list) else [value]
        return ", ".join(labels.get(each, str(each)) for each in values)


def fields_of(schema: Json) -> list[Field]:
    required = schema.get("required") or ()
    return [
        Field(f"f{at}", name, own.get("title") or name, name in required, _options(own), own)
        for at, (name, own) in enumerate((schema.get("properties") or {}).items())
    ]


def is_too_large(schema: Json) -> bool:
    fields = fields_of(schema)
    return len(fields) > MOST_FIELDS or any(len(f.options) > MOST_CHOICES for f in fields)


def main_choice(fields: list[Field]) -> Field | None:
    """The choice that is the whole question. Claude and Codex add optional text to theirs."""
    main = [field for field in fields if field.required or not field.is_free_text]
    return main[0] if len(main) == 1 and main[0].options else None


def check_answers(fields: list[Field], typed: Typed) -> tuple[Json, dict[str, str]]:
    """The values by the agent's names, and what is wrong by each field's key."""
    values, errors = {}, {}
    for field in fields:
        given = typed.get(field.key, "")
        given = given.replace("\r\n", "\n").strip() if isinstance(given, str) else given
        try:
            if given:
                values[field.name] = _convert(field, given)
            elif field.required:
                errors[field.key] = f"{shorten(field.label, 60)} needs an answer."
        except ValueError:
            listed = shorten(", ".join(option.label for option in field.options), 200)
            wish = f"{field.expects or 'one or more'} of {listed}" if field.several else ""
            wish = wish or (f"one of {listed}" if listed else field.expects or "text")
            errors[field.key] = f"{shorten(field.label, 60)} needs {wish}."
    return values, errors


def read_reply(fields: list[Field], text: str) -> Typed | None:
    """A typed reply as a filled-in form. None when it cannot be shared out among the fields."""
    main = main_choice(fields)
    free = next((field for field in fields if field.is_free_text), None)
    if len(fields) == 1:
        return {fields[0].key: as_typed(fields[0], text)}
    if main:
        chosen = {main.key: as_typed(main, text)}
        misses = check_answers([main], chosen)[1]
        return {free.key: text} if misses and free and not main.required else chosen
    by_name = {_plain(name): field for field in fields for name in (field.name, field.label)}
    lines = [line.partition(":") for line in text.splitlines() if line.strip()]
    if not fields or not all(_plain(name) in by_name for name, _, _ in lines):
        return None
    pairs = ((by_name[_plain(name)], value) for name, _, value in lines)
    return {field.key: as_typed(field, value) for field, value in pairs}


def as_typed(field: Field, text: str) -> str | list[str]:
    """Words for a field, with choices given by label, value or number turned into places."""
    if not field.options or not text.strip():
        return text
    places = {str(at + 1): str(at) for at in range(len(field.options))}
    for name in ("value", "label"):
        places |= {_plain(str(getattr(o, name))): str(at) for at, o in enumerate(field.options)}

    def place_of(words: str) -> str:
        plain = _plain(words)
        return places.get(plain) or places.get(_YES_NO.get(plain, plain), "?")

    if not field.several:
        return place_of(text)
    parts = [text] if _plain(text) in places else re.split(r"[,;\n]| and ", text)
    return [place_of(part) for part in parts if part.strip()]


def _plain(text: str) -> str:
    return " ".join(text.replace("’", "'").casefold().split()).strip("\"'“”‘`*").rstrip(".!")


def _options(schema: Json) -> tuple[Option, ...]:
    if schema.get("type") == "boolean":
        return Option(True, "Yes"), Option(False, "No")
    listed = schema.get("items") or schema
    titled = listed.get("oneOf") or listed.get("anyOf") or ()
    return tuple(
        Option(each["const"], each.get("title") or each["const"], each.get("description") or "")
        for each in titled or [{"const": value} for value in listed.get("enum") or ()]
    )


def _within(lead: str, least: float | None, most: float | None, unit: str) -> str:
    ends = (("at least", least), ("at most", most))
    limits = " and ".join(f"{word} {end:.15g}" for word, end in ends if end is not None)
    return f"{lead}{limits}{unit}" if limits else ""


def _require(holds: object) -> None:
    if not holds:
        raise ValueError


def _bound(size: float, least: float | None, most: float | None) -> None:
    _require((least is None or size >= least) and (most is None or size <= most))


def _convert(field: Field, given: str | Sequence[str]) -> Any:
    schema = field.schema
    if field.options:
        places = [given] if isinstance(given, str) else list(dict.fromkeys(given))
        _require(all(place.isdecimal() and int(place) < len(field.options) for place in places))
        chosen = [field.options[int(place)].value for place in places]
        if field.several:
            _bound(len(chosen), schema.get("minItems"), schema.get("maxItems"))
            return chosen
        _require(len(chosen) == 1)
        return chosen[0]
    if not isinstance(given, str):
        raise ValueError
    if schema.get("type") in ("number", "integer"):
        return _number(schema, given)
    if schema.get("type") == "array":
        return [part.strip() for part in given.split(",") if part.strip()]
    _bound(len(given), schema.get("minLength"), schema.get("maxLength"))
    _require(_fits(schema.get("pattern"), given))
    return _formatted(schema.get("format"), given)


def _number(schema: Json, text: str) -> float:
    text = text.replace("−", "-")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", text):
        text = text.replace(",", "")
    number = float(text)
    _require(math.isfinite(number) and (number.is_integer() or schema["type"] == "number"))
    _bound(number, schema.get("minimum"), schema.get("maximum"))
    if re.fullmatch(r"[-+]?\d+", text):
        return int(text)
    return int(number) if number.is_integer() else number


def _fits(pattern: str | None, text: str) -> bool:
    """Pydantic's engine takes linear time. What it cannot express is left to the agent."""
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python(text)
    except SchemaError:
        return True


def _formatted(kind: str | None, text: str) -> str:
    if kind == "email":
        _require(len(text) <= 254 and re.fullmatch(r"[^@\s]+@[^@\s]+\.[^@\s]+", text))
    elif kind == "uri":
        _require(re.fullmatch(r"[A-Za-z][A-Za-z0-9+.-]*:\S+", text))
    elif kind == "date":
        return date.fromisoformat(text).isoformat()
    elif kind == "date-time":
        moment = datetime.fromisoformat(text.upper())
        _require(moment.tzinfo)
        return moment.isoformat()
    return text
