"""Reaching the daemon quickly: checking the whole config takes longer than the answer does."""

import contextlib
import os
import tomllib
from pathlib import Path
from typing import Any

import platformdirs

from bot.control import NoDaemon, ask_daemon


def ask(config_path: Path | None, name: str, /, **args: Any) -> Any:
    if data_dir := _plain_data_dir(config_path):
        with contextlib.suppress(NoDaemon):
            return ask_daemon(data_dir, name, **args)
    from core.config.loading import load_config

    return ask_daemon(load_config(config_path).data_dir, name, **args)


def _plain_data_dir(config_path: Path | None) -> Path | None:
    """None unless the file alone settles it."""
    try:
        default = platformdirs.user_config_path("threadhand") / "config.toml"
        file = (config_path or default).expanduser().absolute()
        secrets = Path(os.environ.get("THREADHAND_SECRETS_DIR") or file.parent / "secrets")
        elsewhere = [*os.environ, *(os.listdir(secrets) if secrets.is_dir() else ())]
        if any(name.upper().endswith("DATA_DIR") for name in elsewhere):
            return None
        values = tomllib.loads(file.read_text("utf-8-sig")) if config_path or file.exists() else {}
        named = values.get("data_dir", platformdirs.user_data_path("threadhand"))
        return file.parent / Path(named).expanduser()
    except (OSError, ValueError, TypeError, RuntimeError):
        return None
