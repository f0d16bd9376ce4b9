"""A form as Discord's modals, which hold five things each."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from adapters.discord.drawing import LABEL, LIMITS, SELECT, TEXT, TEXT_INPUT, Json, label_text
from adapters.discord.markup import literal, with_code
from core.delivery.forms import Form, FormField, Values

WHOLE_FORM, ONE_PAGE = "form", "page"
"""How a modal's id starts: with the form's action, or with a draft and a page's number."""
_PER_PAGE = 5
_LABEL_CHARS, _HINT_CHARS = 45, 100


@dataclass
class Draft:
    """A form that is being filled in."""

    form: Form
    typed: dict[str, list[str]] = field(default_factory=dict)
    """By the id of the input, as a long list of choices takes several."""


def pages_of(draft: Draft) -> list[list[Json]]:
    form = draft.form
    pages: list[list[Json]] = [[_words(with_code(form.intro), 2000)] if form.intro.strip() else []]
    for form_field in form.fields:
        for group in _groups(form_field, draft):
            if len(pages[-1]) + len(group) > _PER_PAGE:
                pages.append([])
            pages[-1] += group
    return pages if pages[0] else [[_words(literal(label_text(form.title, 200)), 2000)]]


def modal(draft: Draft, draft_id: str, page: int) -> Json:
    """One modal that says all that its answer needs still works after a restart."""
    form, pages = draft.form, pages_of(draft)
    simple = len(pages) == 1 and all(len(f.choices) <= LIMITS.menu for f in form.fields)
    custom_id = (
        f"{WHOLE_FORM}:{form.action.encode()}" if simple else f"{ONE_PAGE}:{draft_id}:{page}"
    )
    count = f" ({page + 1}/{len(pages)})" if len(pages) > 1 else ""
    title = label_text(form.title, _LABEL_CHARS - len(count)) + count
    return {"custom_id": custom_id, "title": title, "components": pages[page]}


def _words(content: str, limit: int) -> Json:
    return {"type": TEXT, "content": content if len(content) <= limit else content[:limit] + "…"}


def _groups(form_field: FormField, draft: Draft) -> Iterator[list[Json]]:
    """Each input, after the words that its label has no room for."""
    inputs = list(_inputs(form_field, draft))
    label, hint = " ".join(form_field.label.split()), form_field.hint.strip()
    if not form_field.choices and len(form_field.default) > LIMITS.text:
        hint = f"The present text is too long to show here. {hint}"
    for number, component in enumerate(inputs, 1):
        count = f" ({number}/{len(inputs)})" if len(inputs) > 1 else ""
        shown = label_text(label, _LABEL_CHARS - len(count))
        labelled = {"type": LABEL, "label": shown + count, "component": component}
        if shown != label or (hint and label_text(hint, _HINT_CHARS) != hint):
            yield [_words(f"**{literal(label)}**\n{with_code(hint)}".strip(), 950), labelled]
        else:
            yield [labelled | {"description": hint} if hint else labelled]


def _inputs(form_field: FormField, draft: Draft) -> Iterator[Json]:
    default = form_field.default
    defaults = [default] if isinstance(default, str) else list(default)
    if form_field.kind in ("line", "text"):
        custom_id = f"{form_field.kind}:{form_field.name}:0"
        value = "".join(draft.typed.get(custom_id, defaults))
        yield {
            "type": TEXT_INPUT,
            "custom_id": custom_id,
            "style": 1 if form_field.kind == "line" else 2,
            "required": form_field.required,
            **({"value": value} if value.strip() and len(value) <= LIMITS.text else {}),
        }
        return
    required = form_field.required and len(form_field.choices) <= LIMITS.menu
    for at in range(0, len(form_field.choices), LIMITS.menu):
        custom_id = f"{form_field.kind}:{form_field.name}:{at}"
        chosen = draft.typed.get(custom_id, defaults)
        options = [
            # A choice's value may be empty, and an option's may not.
            {
                "label": label_text(c.label, 100),
                "value": f"={c.value}",
                "default": c.value in chosen,
            }
            | ({"description": label_text(c.description, 100)} if c.description else {})
            for c in form_field.choices[at : at + LIMITS.menu]
        ]
        yield {
            "type": SELECT,
            "custom_id": custom_id,
            "options": options,
            "required": required,
            "min_values": int(required),
            "max_values": len(options) if form_field.kind == "choices" else 1,
        }


def typed_in(submitted: Json) -> dict[str, list[str]]:
    typed = {}
    for part in submitted["components"]:
        if given := part.get("component"):
            words = [given["value"]] if (given.get("value") or "").strip() else []
            typed[given["custom_id"]] = words + [value[1:] for value in given.get("values") or ()]
    return typed


def values_of(typed: dict[str, list[str]]) -> tuple[Values, dict[str, str]]:
    """The values and their errors: a single choice spread over several lists can be made twice."""
    gathered: dict[tuple[str, str], list[str]] = {}
    for custom_id, given in typed.items():
        kind, name, _ = custom_id.split(":")
        if given:
            gathered.setdefault((kind, name), []).extend(given)
    values = {name: g if kind == "choices" else g[0] for (kind, name), g in gathered.items()}
    twice = [name for (kind, name), given in gathered.items() if kind == "choice" and given[1:]]
    return values, dict.fromkeys(twice, "Choose from only one of the lists.")
