"""Orders to install, upgrade, switch, pin and uninstall."""

import difflib

from bot.features.agents.order import Order, Outcome, Question, Started
from bot.framework.words import count
from core.agents.fetching import fetch_active_registry
from core.agents.installed import Install
from core.agents.installing import choose_way
from core.agents.registry import Entry
from core.agents.states import entries_by_name
from core.conversations.lookups import count_with_agent
from core.delivery.notices import note_card
from core.errors import Refusal, code_list


async def install(order: Order) -> Outcome:
    """Install the registry's version, or upgrade to it."""
    catalog, name = order.app.catalog, order.name
    order.app.fleet.require_idle(name)
    kept = catalog.installed.get(name)
    if catalog.settings_of(name).command:
        raise Refusal(
            f"`{name}` is started by `agents.{name}.command`, which an install would not replace.",
            fix="Take that key out of the config first.",
        )
    if kept.pinned:
        raise Refusal(
            f"`{name}` is pinned to {kept.version}.", fix=f"Send `!agents unpin {name}` first."
        )
    entry = await _fetch_entry(order)
    if order.words[1:] not in ([], [entry.version]):
        raise Refusal(
            f"The registry has one version of `{name}`, {entry.version}.",
            fix=f"Leave the version out. `!agents use {name} VERSION` picks an installed one.",
        )
    if entry.version == kept.version:
        return note_card(f"`{name}` is at {entry.version}, the registry's version.")
    await catalog.login.read()
    choose_way(entry)
    in_use = kept.version or ("the one on the PATH" if catalog.is_on_path(name) else None)
    if in_use and order.consent != entry.version:
        text = (
            f"Change `{name}` from {in_use} to {entry.version}? {await _affected(order)} Running"
            " agents finish their turns and come back on the new version, with their context."
            " If it will not start, nothing changes."
        )
        return Question(text, "Upgrade", ("upgrade", name), entry.version)
    await order.record(f"{name} {entry.version}")
    return Started(await order.app.fleet.install(name, entry))


async def _fetch_entry(order: Order) -> Entry:
    catalog, name = order.app.catalog, order.name
    listing = await fetch_active_registry(catalog.installed)
    entries = entries_by_name(catalog, listing)
    if entry := entries.get(name) or entries.get(name.lower()):
        return entry
    close = difflib.get_close_matches(name.lower(), entries, n=1)
    broken = [fault for fault in listing.faults if ascii(order.words[0]) in fault]
    raise Refusal(
        f"The registry `{catalog.installed.active_registry}` has no usable agent `{name}`.",
        fix=f"Did you mean `{close[0]}`?" if close else "`!agents all` lists what it has.",
        output="\n".join(broken[:1]),
    )


async def _affected(order: Order) -> str:
    total = await order.app.store.run(count_with_agent, order.name)
    keepers = order.app.engine.keepers_of(order.name)
    live = sum(bool(each.slot.agent) and each.standing != "spare" for each in keepers)
    return f"This affects {count(total, 'conversation')}, {live} with the agent running now."


def _installed(order: Order) -> Install:
    """The version that the order names, or else the one in use."""
    name = order.present_name
    order.app.fleet.require_idle(name)
    kept = order.app.catalog.installed.get(name)
    if not kept.install:
        raise Refusal(
            f"`{name}` was not installed by the bot, so its versions are not the bot's to manage.",
            fix=f"`!agents disable {name}` turns it off.",
        )
    typed = order.words[1].rstrip(".") if order.words[1:] else kept.install.version
    if found := kept.installs.get(typed) or kept.installs.get(typed.lstrip("vV")):
        return found
    listed = code_list(kept.installs)
    raise Refusal(f"`{name}` {typed} is not installed.", fix=f"Choose from {listed}.")


async def use(order: Order) -> Outcome:
    """Switch to an installed version. `pin` also keeps it from being upgraded."""
    wanted, name, installed = _installed(order), order.name, order.app.catalog.installed
    pins = order.verb == "pin" or installed.get(name).pinned
    await order.record(f"{name} {wanted.version}")
    if wanted.version != installed.get(name).version:
        return Started(await order.app.fleet.use(name, wanted, pin=pins))
    await installed.change(name, pinned=pins)
    return note_card(f"`{name}` is {'pinned to' if pins else 'at'} {wanted.version}.")


async def unpin(order: Order) -> Outcome:
    _installed(order)
    await order.app.catalog.installed.change(order.name, pinned=False)
    await order.record(order.name)
    return note_card(f"`{order.name}` can be upgraded again.")


async def uninstall(order: Order) -> Outcome:
    named, name = _installed(order).version, order.name
    kept = order.app.catalog.installed.get(name)
    versions = [named] if order.words[1:] else list(kept.installs)
    if kept.version in versions:
        if len(versions) < len(kept.installs):
            raise Refusal(
                f"{named} is the version in use.",
                fix=f"Switch with `!agents use {name} VERSION`, or leave out the version.",
            )
        if order.consent != kept.version:
            text = (
                f"Uninstall `{name}`? {await _affected(order)} Its running turns are cut off."
                " Their files and the agent's own sign-in and history stay."
            )
            return Question(text, "Uninstall", ("uninstall", name), kept.version or "")
    await order.record(f"{name} {' '.join(versions)}")
    await order.app.fleet.uninstall(name, versions)
    return note_card(f"Uninstalled `{name}` {', '.join(versions)}.")
