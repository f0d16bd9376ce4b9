"""What a conversation's agent advertised, kept so that people can choose while it is released."""

from collections.abc import Mapping

from core.agents.choices import Offer
from core.agents.profiles import Profile
from core.conversations.records import Conversation
from core.store import Db
from core.store.settings import get_setting, set_setting


def remember_offers(
    db: Db, conversation: Conversation, profile: Profile, offers: Mapping[str, Offer]
) -> None:
    values = {name: offers[name].values for name in ("model", "effort", "mode") if name in offers}
    if profile.plan_option in offers:
        values["mode"] = {**values.get("mode", {}), "plan": "Plan"}
    for model in {"", conversation.choices.get("model", "")}:
        set_setting(db, f"agent:{conversation.agent}", f"offers {model}", values)


def get_offered(db: Db, conversation: Conversation, name: str) -> dict[str, str] | None:
    """Each value's label. None: this agent has never started."""
    for model in (conversation.choices.get("model", ""), ""):
        offers = get_setting(db, f"agent:{conversation.agent}", f"offers {model}")
        if offers is not None:
            return dict(offers.get(name, {}))
    return None
