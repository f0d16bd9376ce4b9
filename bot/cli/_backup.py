"""Copying the store while the daemon runs, and putting a copy back.

Each ends in one rename, so after a kill at any point there is a whole store and no half backup.
"""

import fcntl
import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bot.daemon import only_daemon
from core.backups.copies import check_whole, copy_store, fold_log_in, prepare_to_run
from core.errors import Refusal

_DRAFT = ".threadhand-draft-"


def make_backup(data_dir: Path, target: Path) -> None:
    store = data_dir / "threadhand.db"
    if not store.exists():
        raise Refusal(f"There is no store in {data_dir} yet.", fix="Check `--config`.")
    if target.exists():
        raise Refusal(f"{target} exists already.", fix="Name a new file, or a folder.")
    with _draft_beside(target) as draft:
        copy_store(store, draft)
        _put_in_place(draft, target)


def restore_backup(data_dir: Path, backup: Path) -> Path | None:
    """Returns the folder in which the store that it replaced is kept."""
    store = data_dir / "threadhand.db"
    with only_daemon(data_dir), _draft_beside(store) as draft:
        shutil.copyfile(backup, draft)
        check_whole(draft, backup)
        prepare_to_run(draft, time.time())
        kept = _keep_copy(store, draft.parent)
        fold_log_in(store)
        _put_in_place(draft, store)
    return kept


def _keep_copy(store: Path, scratch: Path) -> Path | None:
    """Byte for byte, since a damaged store may still be worth something."""
    parts = list(store.parent.glob(f"{store.name}*"))
    if not parts:
        return None
    copies = Path(tempfile.mkdtemp(prefix="replaced-", dir=scratch))
    for part in parts:
        shutil.copy2(part, copies)
        _sync(copies / part.name)
    _put_in_place(copies, store.with_name(copies.name))
    return store.with_name(copies.name)


def _put_in_place(draft: Path, target: Path) -> None:
    _sync(draft)
    draft.replace(target)
    with suppress(OSError):  # Some network file systems cannot sync a folder.
        _sync(target.parent)


def _sync(path: Path) -> None:
    opened = os.open(path, os.O_RDONLY)
    try:
        os.fsync(opened)
    finally:
        os.close(opened)


@contextmanager
def _draft_beside(target: Path) -> Iterator[Path]:
    """An empty file that only its owner can read, in a folder of its own."""
    try:
        _remove_dead_drafts(target.parent)
        with (
            tempfile.TemporaryDirectory(prefix=_DRAFT, dir=target.parent) as folder,
            open(Path(folder, "lock"), "w") as lock,
        ):
            with suppress(OSError):
                fcntl.flock(lock, fcntl.LOCK_EX)
            draft = Path(folder, "draft")
            draft.touch(mode=0o600)
            yield draft
    except (OSError, sqlite3.Error) as error:
        why = getattr(error, "strerror", None) or error
        raise Refusal(
            f"{target} was not written: {why}.", fix="Check the paths and the free space."
        ) from None


def _remove_dead_drafts(folder: Path) -> None:
    """Those of a backup or a restore that was killed. A live one holds its lock."""
    for draft in folder.glob(f"{_DRAFT}*/draft"):
        with suppress(OSError), open(draft.with_name("lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(draft.parent)
