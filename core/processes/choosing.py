"""Which isolation a new conversation gets."""

from typing import get_args

from core.config import Config
from core.config.isolation import Level
from core.errors import Refusal, code_list
from core.processes.container import Container
from core.processes.launch import Host, Isolation
from core.processes.sandbox import Sandbox

LEVELS: tuple[Level, ...] = get_args(Level)


def make_isolations(config: Config) -> dict[Level, Isolation]:
    return {"host": Host(), "sandbox": Sandbox(config), "container": Container(config)}


def allowed_levels(config: Config) -> tuple[Level, ...]:
    return LEVELS[LEVELS.index(config.default_isolation) :]


def still_allowed(config: Config, saved: str | None) -> str | None:
    """A level that was saved under another config gives way to a stronger default."""
    return saved if saved and saved.lower() in allowed_levels(config) else None


def default_image(config: Config, level: Level) -> str | None:
    return next(iter(config.container.images), None) if level == "container" else None


async def choose_isolation(
    config: Config, level: str | None, image: str | None
) -> tuple[Level, str | None]:
    """The level and image for a typed `isolation=` and `image=`. Start-up checked the default."""
    default, allowed = config.default_isolation, allowed_levels(config)
    typed = level.lower() if level else "container" if image else default
    chosen = next((each for each in allowed if each == typed), None)
    if not chosen:
        why = f"is weaker than `{default}`, the least" if typed in LEVELS else "is not a level"
        raise Refusal(
            f"`isolation={level}` {why} here, so nothing was started.",
            fix=f"Choose from {code_list(allowed)}.",
        )
    if image and chosen != "container":
        raise Refusal("`image=` needs `isolation=container`.", fix="Leave out one of the two.")
    image = _allowed_image(config, image) if image else default_image(config, chosen)
    if (chosen, image) != (default, default_image(config, default)):
        await make_isolations(config)[chosen].check(image)
    return chosen, image


def _allowed_image(config: Config, typed: str) -> str:
    images = config.container.images
    if found := [image for image in images if image.casefold() == typed.casefold()]:
        return typed if typed in found else found[0]
    choose = f"Choose from {code_list(images)}, or have" if images else "Have"
    raise Refusal(
        f"`{typed}` is not one of the allowed images, so nothing was started.",
        fix=f"{choose} an admin add it to `container.images`.",
    )
