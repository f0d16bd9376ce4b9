from contextlib import closing

import pytest

from bot.backup import make_backup, restore_backup
from core.agents.shelf import Shelf, write_whole
from core.errors import Refusal
from core.store.store import connect


def test_nothing_is_overwritten_by_a_backup_or_by_a_bad_restore(tmp_path):
    data, backup = tmp_path / "data", tmp_path / "copy.db"
    with pytest.raises(Refusal, match="no store"):
        make_backup(data, backup)
    data.mkdir()
    connect(data / "threadhand.db").close()
    make_backup(data, backup)
    for target, reason in [(backup, "exists already"), (tmp_path / "no/copy.db", "not written")]:
        with pytest.raises(Refusal, match=reason):
            make_backup(data, target)

    whole, store = backup.read_bytes(), (data / "threadhand.db").read_bytes()
    for content in (b"", b"not a database" * 100, whole[: len(whole) // 2]):
        backup.write_bytes(content)
        with pytest.raises(Refusal, match="not a whole Threadhand backup"):
            restore_backup(data, backup)
    backup.write_bytes(whole)
    with closing(connect(backup)) as db:
        db.execute("PRAGMA user_version = 9999")
    with pytest.raises(Refusal, match="newer Threadhand"):
        restore_backup(data, backup)
    assert (data / "threadhand.db").read_bytes() == store

    backup.write_bytes(whole)
    write_whole(data / "agents/agents.json", b'{"agents": {"otter": {"disabled": true}}}')
    assert (restore_backup(data, backup) / "threadhand.db").read_bytes() == store
    assert restore_backup(tmp_path / "another machine", backup) is None
    assert Shelf(data).get("otter").disabled and not Shelf(tmp_path / "another machine").agents
