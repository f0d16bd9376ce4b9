"""What deleting, restoring and the passing of time leave on disk."""

import os
import time

from tests.support.chat import eventually, everywhere
from tests.support.clock import Clock


def files_with(folder, word):
    found = []
    for parent, _, names in os.walk(folder):
        for path in (os.path.join(parent, name) for name in names):
            try:
                with open(path, "rb") as file:
                    found += [path] if word in file.read() else []
            except OSError:  # A socket, or something that has just been removed.
                pass
    return found


async def delete(person, thread):
    await person.click(await thread.wait_for("Repository", "Delete"), "Delete")
    await person.click(await person.private.wait_for("transcript", "Delete"), "Delete")


@everywhere
async def test_a_deleted_conversation_leaves_no_word_on_disk_or_in_a_backup(platform, daemon):
    await daemon.start(isolation="sandbox")
    mina = platform.person("mina")
    files = {"notes.txt": (b"zqxjkvbwfile", "text/plain")}
    thread = await mina.mention("The key is zqxjkvbwtask [[say zqxjkvbwreply]]", files=files)
    await thread.wait_for("No files changed")
    await eventually(lambda: daemon.query("SELECT 1 FROM passages WHERE text LIKE '%vbwreply%'"))
    busy = await mina.mention("[[wait go]]")  # So that the store is not rewritten yet.
    await busy.wait_for("In progress")
    await delete(mina, thread)
    await eventually(lambda: len(daemon.query("SELECT 1 FROM listed_conversations")) == 1)
    assert (await daemon.cli("backup", daemon.folder / "copy.db"))[0] == 0
    assert b"jkvbw" not in (daemon.folder / "copy.db").read_bytes()

    await daemon.kill_and_restart()
    await eventually(lambda: not files_with(daemon.data_dir, b"jkvbw"))
    assert not files_with(daemon.folder / "worktrees", b"jkvbw")


async def test_a_restore_pauses_a_single_schedule_that_may_have_run(platform, daemon):
    clock = Clock(daemon, "2026-03-22T12:00+00:00")
    await daemon.start()
    thread = await platform.person("mina").mention("!schedule in 2 hours [[say Deployed.]]")
    await thread.wait_for("Next run")
    await daemon.cli("backup", daemon.folder / "copy.db")
    clock.set("2026-03-22T14:01+00:00")
    await eventually(lambda: daemon.query("SELECT 1 FROM turns WHERE state = 'ended'"))
    await daemon.stop()

    await daemon.cli("backup", "--restore", daemon.folder / "copy.db")
    await daemon.start()
    await thread.wait_for("may have run already. If it has not, !schedule resume 1")
    await thread.wait_for("Paused", "Resume")
    assert not daemon.query("SELECT 1 FROM turns")


async def test_a_home_that_the_store_does_not_know_stays(platform, daemon):
    homes = [daemon.data_dir / "homes" / name for name in ("k3m9qa", "naming-k3m9qa")]
    for home in homes:
        home.mkdir(parents=True)
        os.utime(home, (time.time() - 7200,) * 2)
    await daemon.start()
    await eventually(lambda: not homes[1].exists())
    await daemon.stop()
    assert homes[0].exists()
