"""Which isolation a new conversation gets."""

from core.config import Config
from core.config.isolation import Level
from core.errors import Refusal


async def choose_isolation(
    config: Config, level: str | None, image: str | None
) -> tuple[Level, str | None]:
    """From `isolation=` and `image=` as they were typed."""
    if image or (level and level.lower() != "host"):
        raise Refusal(
            "Agents can only run on the host.", fix="Leave out `isolation=` and `image=`."
        )
    return config.default_isolation, None
