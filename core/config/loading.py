"""Finding and reading the config, and reporting all of its faults at once."""

import difflib
import os
import re
import tomllib
import typing
from contextvars import copy_context
from pathlib import Path
from typing import Any

import platformdirs
from pydantic import BaseModel, ValidationError, model_validator
from pydantic_core import ErrorDetails
from pydantic_settings import (
    BaseSettings,
    NestedSecretsSettingsSource,
    PydanticBaseSettingsSource,
    SettingsError,
)

from core.config.fields import config_folder, people_names
from core.config.settings import Config
from core.errors import Refusal

_SLIPS = {
    "[“”‘’]": 'Replace its curly quotes with straight ones (").',
    r"[^\S \t]|[\u200b\ufeff]": "Retype that line: it holds a no-break space or the like.",
    r"^\s*```": "Remove the ``` lines that were copied with it.",
    r"^\s*[\w.-]+\s*:": 'Write `key = "value"`, with = in place of the colon.',
    r"=\s*(True|False|TRUE|FALSE|[Yy]es|[Nn]o)\s*(#|$)": "Write true or false, in lower case.",
    r"^[^=]+=[\s\[]*[A-Za-z~/][^\"']*$": 'Put text in quotes, as in `key = "value"`.',
    "": "Correct that line.",
}
"""Fixes for the line that TOML stops at. The line is not shown, because it may hold a token."""


def default_config_path() -> Path:
    return platformdirs.user_config_path("threadhand") / "config.toml"


def load_config(path: Path | None) -> Config:
    """Read `path`, else the user's own config, else none. The current folder is never tried."""
    file = (path or default_config_path()).expanduser().absolute()
    values = _read_toml(file) if path or file.exists() else {}
    secrets = Path(os.environ.get("THREADHAND_SECRETS_DIR") or file.parent / "secrets")

    class Loaded(Config):
        @classmethod
        def settings_customise_sources(
            cls,
            settings_cls: type[BaseSettings],
            init_settings: PydanticBaseSettingsSource,
            env_settings: PydanticBaseSettingsSource,
            dotenv_settings: PydanticBaseSettingsSource,
            file_secret_settings: PydanticBaseSettingsSource,
        ) -> tuple[PydanticBaseSettingsSource, ...]:
            from_folder = NestedSecretsSettingsSource(
                file_secret_settings, secrets_dir=secrets, secrets_dir_missing="ok"
            )
            return env_settings, from_folder, init_settings

        @model_validator(mode="before")
        @classmethod
        def _inform_the_fields(cls, merged: dict[str, Any]) -> dict[str, Any]:
            config_folder.set(file.parent)
            people = merged.get("people", {})
            people_names.set(set(people) if isinstance(people, dict) else None)
            return merged

    try:
        config = copy_context().run(lambda: Loaded(**values))
    except ValidationError as error:
        raise _faulty(file, [_describe(fault) for fault in error.errors()]) from None
    except SettingsError as error:
        fault = f"A THREADHAND_ variable or secret cannot be read: {error}. Write lists as JSON."
        raise _faulty(file, [fault]) from None
    config._sources = tuple(source.resolve() for source in (file, secrets) if source.exists())
    return config


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        text = file.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise Refusal(
            f"The config {file} cannot be read: {error.strerror}.", fix="Check `--config`."
        ) from None
    except UnicodeDecodeError:
        raise Refusal(f"The config {file} is not UTF-8 text.", fix="Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else ""
        fix = next(fix for slip, fix in _SLIPS.items() if re.search(slip, line))
        raise Refusal(f"The config {file} is not valid TOML: {error}.", fix=fix) from None


def _faulty(file: Path, faults: list[str]) -> Refusal:
    return Refusal("\n  ".join([f"The config {file} needs correcting:", *faults]))


def _describe(fault: ErrorDetails) -> str:
    location = [part for part in fault["loc"] if part != "[key]"]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location)[1:]
    if fault["type"] == "extra_forbidden":
        known = _keys_at(location[:-1])
        close = difflib.get_close_matches(str(location[-1]).lower(), known, n=1)
        fix = f"Did you mean {close[0]}?" if close else f"The keys here are {', '.join(known)}."
        if location[-1] in Config.model_fields:
            fix = "Move it to the top of the file, above the first [section]."
        return f"{key}: unknown key. {fix}"
    if fault["type"] in ("model_type", "dict_type"):
        return f"{key}: not a table. Write a line [{key}], with its keys on the lines below."
    if fault["type"] == "list_type":
        return f'{key}: not a list. Write it in brackets, like ["one", "two"].'
    if fault["type"] == "string_type":
        return f"{key}: not text. Write it as one value, in quotes."
    if fault["type"] == "missing":
        return f"{key}: missing. Add it."
    return f"{key}: {fault['msg'].removeprefix('Value error, ')}."


def _keys_at(location: list[int | str]) -> list[str]:
    kind: Any = Config
    for part in location:
        is_section = isinstance(kind, type) and issubclass(kind, BaseModel)
        kind = kind.model_fields[part].annotation if is_section else typing.get_args(kind)[-1]
    return [field.alias or name for name, field in kind.model_fields.items()]
