"""The table of what `!agents` can do."""

import difflib
from collections.abc import Awaitable, Callable

from bot.features.agents import registries, settings, versions
from bot.features.agents.cards import list_card
from bot.features.agents.order import Order, Outcome
from bot.framework.app import App
from core.access.people import Person, Role, require_role
from core.errors import Refusal, code_list

VERBS: dict[str, Callable[[Order], Awaitable[Outcome]]] = {
    "all": registries.browse,
    "registry": registries.registry,
    "install": versions.install,
    "upgrade": versions.install,
    "use": versions.use,
    "pin": versions.use,
    "unpin": versions.unpin,
    "uninstall": versions.uninstall,
    "enable": settings.switch,
    "disable": settings.switch,
    "check": settings.check,
    "show": settings.show,
    "meta": settings.meta,
    "process": settings.process,
    "apply": settings.apply,
    "discard": settings.apply,
    "reset": settings.reset,
}
_ALSO = {"list": "", "browse": "all", "registries": "registry", "update": "upgrade"}


async def carry_out(app: App, person: Person, text: str, consent: str = "") -> Outcome:
    """Members may see the list. All else is for admins."""
    first, rest = [*text.split(maxsplit=1), "", ""][:2]
    verb = first.lower().rstrip(".:")
    verb = _ALSO.get(verb, verb)
    if not verb:
        return list_card(await settings.fetch_statuses(app))
    require_role(person, Role.ADMIN, "Managing agents")
    if verb not in VERBS and not rest and app.catalog.name_of(first) in app.catalog.present():
        verb, rest = "show", first
    if verb not in VERBS:
        close = difflib.get_close_matches(verb, VERBS, n=1) or list(VERBS)
        listed = code_list(close)
        raise Refusal(
            f"`{first[:40]}` is neither an agent here nor something to do with one.",
            fix=f"Did you mean {listed}?" if len(close) == 1 else f"Choose from {listed}.",
        )
    return await VERBS[verb](Order(app, person, verb, rest.strip(), consent))
