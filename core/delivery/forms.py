"""Forms: fields that a person fills in at once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from core.delivery.cards import Action
from core.errors import Refusal

_FORM_CHARS = 3000
"""The most that Slack takes in a field."""

Values = Mapping[str, str | list[str]]
"""By field name: a list for `choices`, else a string. A field left blank is absent."""
FieldKind = Literal["line", "text", "choice", "choices"]


@dataclass(frozen=True)
class Choice:
    value: str
    label: str
    description: str = ""


@dataclass(frozen=True)
class FormField:
    """Names are short and of letters, digits and `_`; a choice's value is at most 75 characters.

    An adapter only collects text. The handler converts and checks it.
    """

    name: str
    label: str
    kind: FieldKind = "line"
    choices: tuple[Choice, ...] = ()
    required: bool = False
    default: str | tuple[str, ...] = ""
    hint: str = ""


@dataclass(frozen=True)
class Form:
    title: str
    action: Action
    """Comes back in a `Click`, with the values."""
    fields: tuple[FormField, ...]
    submit: str = "Send"
    intro: str = ""


@dataclass(frozen=True)
class FormErrors:
    """Keeps a submitted form open with what was typed, and says what is wrong with each field."""

    form: Form
    errors: Mapping[str, str]


def rewording_form(title: str, action: Action, label: str, text: str) -> Form:
    """Its one field is `text`."""
    if len(text) > _FORM_CHARS:
        raise Refusal(
            f"That has over {_FORM_CHARS:,} characters, which is too long for a form.",
            fix="Send the change as a reply.",
        )
    field = FormField("text", label, "text", required=True, default=text)
    return Form(title, action, (field,), "Save")
