"""Orders to browse the active registry, and to add, choose and remove registries."""

import re

from bot.features.agents.cards import listing_notes, registries_card, registry_card
from bot.features.agents.order import Order
from bot.framework.words import count
from core.agents.fetching import fetch_active_registry, fetch_registry, shown_url
from core.agents.installed import PUBLIC, InstalledAgents
from core.agents.states import entries_by_name, list_statuses
from core.delivery.cards import Card, Note, Text
from core.errors import Refusal, code_list

_MOST_REGISTRIES = 20
_USAGE = "Send `!agents registry`, with `add NAME URL`, `use NAME` or `remove NAME`."


async def browse(order: Order) -> Card:
    catalog = order.app.catalog
    listing = await fetch_active_registry(catalog.installed)
    listed = entries_by_name(catalog, listing)
    statuses = list_statuses(catalog, listing, order.app.fleet.doing(), everything=True)
    page = int(order.text) if re.fullmatch("[0-9]{1,6}", order.text) else 1
    statuses = [status for status in statuses if status.name in listed]
    return registry_card(catalog.installed.active_registry, statuses, listing, page)


async def registry(order: Order) -> Card:
    installed, words = order.app.catalog.installed, order.words
    match [word.lower() for word in words[:2]] + words[2:]:
        case []:
            shown = {name: shown_url(url) for name, url in installed.registries.items()}
            return registries_card(shown, installed.active_registry)
        case ["add", name, url]:
            return await add_registry(order, name, url)
        case ["use", name]:
            await installed.set_registries(installed.registries, _known(installed, name))
        case ["remove", name] if name == PUBLIC:
            raise Refusal("The public registry is built in, and stays.", fix="Use another instead.")
        case ["remove", name]:
            active = PUBLIC if installed.active_registry == name else installed.active_registry
            left = {
                key: url
                for key, url in installed.registries.items()
                if key != _known(installed, name)
            }
            await installed.set_registries(left, active)
        case _:
            raise Refusal("That is not something to do with a registry.", fix=_USAGE)
    await order.record(order.text)
    return Card(blocks=(Text(f"The active registry is `{installed.active_registry}`."),))


async def add_registry(order: Order, name: str, url: str) -> Card:
    """It is fetched first, so that a wrong address is not kept. It becomes the active one."""
    installed = order.app.catalog.installed
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,29}", name):
        raise Refusal("That cannot name a registry.", fix="Use up to 30 letters, digits and `-`.")
    if installed.registries.get(name, url) != url or len(installed.registries) >= _MOST_REGISTRIES:
        why = (
            f"is a registry `{name}`" if name in installed.registries else "are too many registries"
        )
        raise Refusal(f"There {why} already.", fix="Choose another name, or remove one first.")
    listing = await fetch_registry(installed, url)
    await installed.set_registries({**installed.registries, name: url}, name)
    await order.record(f"add {name} {shown_url(url)}")
    said = f"`{name}` lists {count(len(listing.entries), 'agent')}, and is now the active registry."
    return Card(blocks=(Text(said), *map(Note, listing_notes(listing))))


def _known(installed: InstalledAgents, name: str) -> str:
    if name not in installed.registries:
        listed = code_list(installed.registries)
        raise Refusal(f"There is no registry `{name}`.", fix=f"Choose from {listed}.")
    return name
