"""What a conversation's agent advertised, kept so that people can choose while it is released."""

from collections.abc import Mapping

from core.agents.choices import Offer
from core.agents.profiles import Profile
from core.conversations.records import Conversation
from core.store import Db
from core.store.settings import Setting


def _offers_with(model: str) -> Setting[dict[str, dict[str, str]]]:
    """By option, the label of each value."""
    return Setting(f"offers {model}")


def remember_offers(
    db: Db, conversation: Conversation, profile: Profile, offers: Mapping[str, Offer]
) -> None:
    values = {name: offers[name].values for name in ("model", "effort", "mode") if name in offers}
    if profile.plan_option in offers:
        values["mode"] = {**values.get("mode", {}), "plan": "Plan"}
    for model in {"", conversation.choices.get("model", "")}:
        _offers_with(model).set(db, f"agent:{conversation.agent}", values)


def get_offered(db: Db, conversation: Conversation, name: str) -> dict[str, str] | None:
    """Each value's label. None: this agent has never started."""
    for model in (conversation.choices.get("model", ""), ""):
        offers = _offers_with(model).get(db, f"agent:{conversation.agent}")
        if offers is not None:
            return dict(offers.get(name, {}))
    return None
