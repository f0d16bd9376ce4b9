"""Kinds of value that several sections share."""

import re
import shlex
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr

config_folder: ContextVar[Path] = ContextVar("config_folder", default=Path())
"""Where relative paths start: the folder of the file being read."""
people_names: ContextVar[set[str] | None] = ContextVar("people_names", default=None)
"""The names under `[people]` in the config being read."""


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


def _absolute(path: Path) -> Path:
    try:
        return (config_folder.get() / path.expanduser()).resolve()
    except RuntimeError:
        raise ValueError(f"{path} names an unknown user's home. Write the full path") from None


def _existing(path: Path) -> Path:
    if not path.is_dir():
        raise ValueError(f"{path} is not a folder. Create it, or correct the path")
    return path


def _matching(pattern: str, example: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text.strip()):
            raise ValueError(f"{text!r} is not of the right form. Write it like {example}")
        return text.strip()

    return AfterValidator(check)


def _known(who: str) -> str:
    if ":" not in who and (names := people_names.get()) is not None and who not in names:
        raise ValueError(
            f'{who!r} is not in [people]. For an account, write "slack:ID" or "discord:ID"'
        )
    return who


def _zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError(f'{name!r} is not a time zone. Write it like "Europe/Berlin"') from None


def _words(value: Any) -> Any:
    return shlex.split(value) if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _under_home(text: str) -> str:
    path = Path(text.strip().removeprefix("~/"))
    if path.is_absolute() or not path.parts or {"..", "~"} & set(path.parts):
        raise ValueError(f'{text!r} is not a path under HOME. Write it like ".config/my-agent"')
    return str(path)


Token = Annotated[
    SecretStr, AfterValidator(lambda token: SecretStr(token.get_secret_value().strip()))
]
UnderHome = Annotated[str, AfterValidator(_under_home)]
AnyPath = Annotated[Path, AfterValidator(_absolute)]
Folder = Annotated[AnyPath, AfterValidator(_existing)]
Name = Annotated[str, _matching(r"\w[\w.-]{0,39}", '"my-name": letters, digits, - and _')]
Url = Annotated[str, _matching(r"(https?|wss?)://\S+", '"https://example.com/"')]
Who = Annotated[
    str,
    _matching(
        r"slack:(group:)?[A-Z0-9]+|discord:(role:)?\d+|\w[\w.-]*",
        '"slack:U123", "slack:group:S123", "discord:123", "discord:role:123" or a [people] name',
    ),
    AfterValidator(_known),
]
AccountKey = Annotated[str, _matching(r"slack:[A-Z0-9]+|discord:\d+", '"slack:U123"')]
ChannelKey = Annotated[str, _matching(r"slack:[A-Z0-9]+|discord:\d+", '"slack:C123"')]
TimeZone = Annotated[str, AfterValidator(_zone)]
CommandLine = Annotated[list[str], BeforeValidator(_words), Field(min_length=1)]
Strings = Annotated[list[str], BeforeValidator(_listed)]
"""A list, or one string standing for a list of one."""
