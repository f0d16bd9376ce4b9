"""Numbered migrations. The store's `user_version` is the number of the last one applied."""

import sqlite3
from importlib.resources import files

from core.errors import Refusal
from core.names import by_name


def migrate(db: sqlite3.Connection) -> None:
    found = files("core.store").joinpath("migrations").iterdir()
    scripts = by_name("migrations", ((int(file.name.partition("_")[0]), file) for file in found))
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > max(scripts):
        raise Refusal(
            f"The store was written by a newer Threadhand (format {version}).",
            fix="Upgrade Threadhand, or restore a backup made by this version.",
        )
    for number in sorted(scripts):
        if number > version:
            script = scripts[number].read_text(encoding="utf-8")
            db.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")
