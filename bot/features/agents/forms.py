"""The forms for an agent's settings and for adding a registry."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from bot.features.agents.order import Order
from bot.features.agents.registries import add_registry
from bot.features.agents.settings import parse_process, propose
from bot.framework.calls import Press
from core.agents.meta import MOST_CHARS, parse_meta
from core.delivery.cards import act
from core.delivery.events import Reply
from core.delivery.forms import Choice, Form, FormErrors, FormField
from core.errors import Refusal


async def setup_form(press: Press) -> Reply:
    app, order = press.app, Order(press.app, press.person, "meta", press.args[0])
    name = order.present_name
    now, pending = app.catalog.settings_of(name), app.catalog.installed.get(name).pending
    meta = pending.meta if pending and pending.meta is not None else now.meta
    process = (pending and pending.process) or now.process or "per-session"
    written = json.dumps(meta, ensure_ascii=False)
    kinds = (Choice("per-session", "per-session"), Choice("shared", "shared"))
    hint = "A JSON object. Left blank, it stays as it is."
    fields = (
        FormField("meta", "Meta", "text", default=written * (len(written) < MOST_CHARS), hint=hint),
        FormField("process", "Process", "choice", kinds, default=process),
    )
    form = Form(f"Set up {name}", act("agents_setup_form", name), fields, "Save")
    if press.click.values is None:
        return form
    changes: dict[str, Any] = {}
    errors = {}
    readers: dict[str, Callable[[str], object]]
    readers = {"meta": parse_meta, "process": partial(parse_process, app.config, name)}
    for field, current in (("meta", meta), ("process", process)):
        try:
            if (typed := press.text(field)) and (value := readers[field](typed)) != current:
                changes[field] = value
        except Refusal as refusal:
            errors[field] = str(refusal)
    if errors:
        return FormErrors(form, errors)
    return await propose(order, **changes) if changes else None


async def registry_form(press: Press) -> Reply:
    fields = (
        FormField("name", "Name", required=True),
        FormField("url", "Address", required=True, hint="Of a registry.json that you trust."),
    )
    form = Form("Add a registry", act("agents_registry_form"), fields, "Add")
    if press.click.values is None:
        return form
    order = Order(press.app, press.person, "registry", "")
    return await add_registry(order, press.text("name").lower(), press.text("url"))
