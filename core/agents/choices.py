"""The models, efforts and modes that an agent offers, however it words them."""

from dataclasses import dataclass

from core.agents.traffic import Json
from core.errors import Refusal

_CATEGORIES = {"model": "model", "thought_level": "effort", "mode": "mode"}


@dataclass(frozen=True)
class Offer:
    current: str
    values: dict[str, str]
    """Each value's label."""
    method: str
    params: Json
    """Sent to `method`, with the session and with the value under `key`."""
    key: str


class NotOffered(Refusal):
    """The agent does not have the value that was chosen for `option`."""

    def __init__(self, reason: str, *, option: str, fix: str) -> None:
        super().__init__(reason, fix=fix)
        self.option = option


def read_offers(body: Json) -> dict[str, Offer]:
    """From a session's response. Keyed `model`, `effort`, `mode`, or by the option's own id."""
    offers = {}
    if models := body.get("models"):
        # Gemini's way, which is not in the schema.
        values = {each["modelId"]: each["name"] for each in models["availableModels"]}
        offers["model"] = Offer(
            models["currentModelId"], values, "session/set_model", {}, "modelId"
        )
    if modes := body.get("modes"):
        values = {each["id"]: each["name"] for each in modes["availableModes"]}
        offers["mode"] = Offer(modes["currentModeId"], values, "session/set_mode", {}, "modeId")
    for option in body.get("configOptions") or ():
        if option.get("type") == "select":
            flat = [each for item in option["options"] for each in item.get("options", [item])]
            offers[_CATEGORIES.get(option.get("category"), option["id"])] = Offer(
                option["currentValue"],
                {each["value"]: each["name"] for each in flat},
                "session/set_config_option",
                {"configId": option["id"]},
                "value",
            )
    return offers


def match_value(values: dict[str, str], typed: str) -> str | None:
    """The value that a person means by its id or its label, in any case."""
    wanted = typed.casefold()
    meant = (v for v, label in values.items() if wanted in (v.casefold(), label.casefold()))
    return typed if typed in values else next(meant, None)
