"""Orders to turn an agent on or off, and to change its `meta` and its kind of process."""

import asyncio
from typing import Any

from bot.features.agents.cards import settings_card
from bot.features.agents.order import Order, Outcome, Started
from bot.framework.app import App
from core.agents.fetching import read_cached_registry
from core.agents.installed import ProcessKind, Setup
from core.agents.meta import parse_meta
from core.agents.states import AgentStatus, list_statuses
from core.config import Config
from core.delivery.cards import Card
from core.delivery.notices import note_card
from core.errors import Refusal
from core.exports.protocol_log import redacted


async def fetch_statuses(app: App) -> list[AgentStatus]:
    """From the cached registry: nothing is asked of the network until an admin asks for it."""
    listing = await asyncio.to_thread(read_cached_registry, app.catalog.installed)
    return await asyncio.to_thread(list_statuses, app.catalog, listing, app.fleet.doing())


async def show(order: Order) -> Card:
    app, name = order.app, order.present_name
    status = next(each for each in await fetch_statuses(app) if each.name == name)
    settings, pending = app.catalog.settings_of(name), app.catalog.installed.get(name).pending
    now = Setup(meta=redacted(settings.meta, app.mask), process=settings.process)
    pending = pending and Setup(meta=redacted(pending.meta, app.mask), process=pending.process)
    could_share = settings.process != "shared" and app.config.default_isolation == "host"
    recommended = could_share and app.catalog.profile_of(name).shares_well
    advice = "A shared process is recommended: further sessions in one cost little memory."
    return settings_card(status, now, pending, advice * recommended)


async def switch(order: Order) -> Card:
    app, name, off = order.app, order.present_name, order.verb == "disable"
    await app.catalog.installed.change(name, disabled=off)
    await order.record(name)
    if not off:
        return note_card(f"`{name}` is enabled.")
    app.fleet.replace_agents(name)
    return note_card(f"`{name}` is off. Running turns finish, and no new one starts.")


async def check(order: Order) -> Outcome:
    return Started(await order.app.fleet.check(order.present_name))


async def meta(order: Order) -> Card:
    typed = order.text.split(maxsplit=1)[1:]
    return await propose(order, meta=parse_meta(typed[0])) if typed else await show(order)


async def process(order: Order) -> Card:
    if not (typed := "-".join(order.words[1:])):
        return await show(order)
    return await propose(order, process=parse_process(order.app.config, order.name, typed))


def parse_process(config: Config, name: str, typed: str) -> ProcessKind:
    kinds: dict[str, ProcessKind] = {"per-session": "per-session", "shared": "shared"}
    if not (kind := kinds.get(typed.lower().rstrip("."))):
        raise Refusal(f"`{typed}` is no kind of process.", fix="Choose `per-session` or `shared`.")
    if kind == "shared" and config.default_isolation != "host":
        raise Refusal(
            f"`{name}` cannot have a shared process: one process cannot be in every"
            f" conversation's {config.default_isolation}.",
            fix='Use `process = "per-session"`, or `isolation = "host"`.',
        )
    return kind


async def propose(order: Order, **changes: Any) -> Card:
    name, installed = order.present_name, order.app.catalog.installed
    await installed.change(
        name, pending=(installed.get(name).pending or Setup()).model_copy(update=changes)
    )
    return await show(order)


async def apply(order: Order) -> Card:
    app, name = order.app, order.present_name
    kept = app.catalog.installed.get(name)
    if not kept.pending:
        raise Refusal(f"No change waits for `{name}`.", fix=f"Try `!agents meta {name} {{…}}`.")
    if order.verb == "discard":
        await app.catalog.installed.change(name, pending=None)
        return note_card(f"The change to `{name}` was discarded.")
    changes = {key: value for key, value in vars(kept.pending).items() if value is not None}
    await app.catalog.installed.change(
        name, applied=kept.applied.model_copy(update=changes), pending=None
    )
    await order.record(f"{name} {' '.join(changes)}")
    app.fleet.replace_agents(name, own_processes_too=False)
    return note_card(
        f"Applied to `{name}`. A shared process restarts as its turns end; a conversation's own"
        " process keeps the old value until it ends."
    )


async def reset(order: Order) -> Card:
    app, name = order.app, order.present_name
    await app.catalog.installed.change(name, applied=Setup(), pending=None)
    await order.record(name)
    app.fleet.replace_agents(name, own_processes_too=False)
    return note_card(f"`{name}` has the config's `meta` and `process` again.")
