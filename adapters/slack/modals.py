"""Forms and private cards as modals."""

import json

from adapters.slack.api import Json
from adapters.slack.blocks import chunks, label, view_blocks
from adapters.slack.markup import rich_text, spans_of
from core.delivery.cards import Card, Text
from core.delivery.forms import Choice, Form, FormField

FIELDS_A_PAGE = 99
_INPUT_CHARS = 3_000
_VIEW_BYTES = 240_000
_VALUE_PREFIX = "="
"""Slack refuses an empty value, which a choice may have."""


def card_modal(card: Card, metadata: str) -> Json:
    return _modal("Threadhand", view_blocks(card), metadata)


def form_modal(form: Form, page: int, metadata: str) -> Json:
    fields = fields_on(form, page)
    intro = form.intro if len(form.title) <= 24 else f"{form.title}\n{form.intro}".strip()
    blocks = [rich_text(spans_of(intro))] if intro.strip() else []
    view = _modal(form.title, blocks + [_input(field) for field in fields], metadata)
    view["submit"] = label("Next" if fields_on(form, page + 1) else form.submit, 24)
    too_many = any(len(field.choices) > 10_000 for field in fields)
    if too_many or len(json.dumps(view)) > _VIEW_BYTES:
        why = Text("This form is larger than Slack allows (250 KB). Fill it in on the console.")
        return card_modal(Card(form.title, (why,)), metadata)
    return view


def fields_on(form: Form, page: int) -> tuple[FormField, ...]:
    return form.fields[page * FIELDS_A_PAGE : (page + 1) * FIELDS_A_PAGE]


def values_of(view: Json) -> dict[str, str | list[str]]:
    values: dict[str, str | list[str]] = {}
    for name, inputs in view["state"]["values"].items():
        state = inputs["value"]
        if chosen := state.get("selected_options"):
            values[name] = [option["value"].removeprefix(_VALUE_PREFIX) for option in chosen]
        elif option := state.get("selected_option"):
            values[name] = option["value"].removeprefix(_VALUE_PREFIX)
        elif (state.get("value") or "").strip():
            values[name] = state["value"]
    return values


def _modal(title: str, blocks: list[Json], metadata: str) -> Json:
    return {
        "type": "modal",
        "callback_id": "form",
        "title": label(title or "Threadhand", 24),
        "close": label("Close"),
        "private_metadata": metadata,
        "blocks": blocks or [rich_text(spans_of(title or "Done."))],
    }


def _input(field: FormField) -> Json:
    hint = field.hint
    if field.choices and field.kind in ("choice", "choices"):
        element = _chooser(field)
    else:
        element = {"type": "plain_text_input", "multiline": field.kind == "text"}
        if len(field.default) > _INPUT_CHARS:
            hint = f"The present text is over Slack's {_INPUT_CHARS:,} characters. {hint}"
        elif field.default and isinstance(field.default, str):
            element["initial_value"] = field.default
    block = {
        "type": "input",
        "block_id": field.name,
        "label": label(field.label, 2_000),
        "optional": not field.required,
        "element": element | {"action_id": "value"},
    }
    return block | {"hint": label(hint, 2_000)} if hint.strip() else block


def _chooser(field: FormField) -> Json:
    several = field.kind == "choices"
    options = {choice.value: _option(choice) for choice in field.choices}
    listed = list(options.values())
    element: Json = {"type": "multi_static_select" if several else "static_select"}
    # A radio button cannot be cleared again, so it suits only a choice that has to be made.
    if len(listed) <= 10 and (several or field.required):
        element["type"] = "checkboxes" if several else "radio_buttons"
    if len(listed) <= 100:
        element["options"] = listed
    else:
        element["option_groups"] = [
            {"label": label(f"From {some[0]['text']['text']}"), "options": some}
            for some in chunks(listed, 100)
        ]
    defaults = (field.default,) if isinstance(field.default, str) else field.default
    if chosen := [options[value] for value in defaults if value in options]:
        element |= {"initial_options": chosen} if several else {"initial_option": chosen[0]}
    return element


def _option(choice: Choice) -> Json:
    option = {"text": label(choice.label), "value": _VALUE_PREFIX + choice.value}
    return option | {"description": label(choice.description)} if choice.description else option
