"""What deleting, restoring and the passing of time leave on disk."""

import os
import re
import time
from datetime import UTC, datetime, timedelta

from tests.stories.test_moves import release
from tests.support.chat import eventually, everywhere
from tests.support.clock import Clock
from tests.support.repos import commit_files, git

AGED = {"conversations": "updated_at", "recoveries": "released_at", "expiry_warnings": "warned_at"}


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


async def test_a_restore_finds_what_was_released_after_the_backup(platform, daemon):
    commit_files(daemon.repo, {".gitignore": "*.db\n"})
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention("[[write draft.txt early]]")
    await thread.wait_for("1 file changed")
    await release(mina, thread)
    await daemon.cli("backup", daemon.folder / "copy.db")
    await mina.reply(thread, "[[unasked echo late > draft.txt; touch survey.db]]")
    await thread.wait_for("1 file changed", count=2)
    await release(mina, thread)
    await daemon.stop()
    await daemon.cli("backup", "--restore", daemon.folder / "copy.db")
    await daemon.start()

    await mina.reply(thread, "[[say Back.]]")
    told = (await thread.wait_for("a later release")).text
    assert str(next(daemon.folder.glob("worktrees/shop/.released/*/survey.db")).parent) in told
    [command] = re.findall(r"git stash apply \S+", told)
    await mina.reply(thread, f"[[unasked {command} -q; echo It is $(cat draft.txt)]]")
    await thread.wait_for("It is late")


async def test_a_home_that_the_store_does_not_know_stays(platform, daemon):
    homes = [daemon.data_dir / "homes" / name for name in ("k3m9qa", "naming-k3m9qa")]
    for home in homes:
        home.mkdir(parents=True)
        os.utime(home, (time.time() - 7200,) * 2)
    await daemon.start()
    await eventually(lambda: not homes[1].exists())
    await daemon.stop()
    assert homes[0].exists()


async def restart_after(daemon, days):
    """Everything is made that much older, since a clock that jumps ages nothing."""
    await daemon.stop()
    for table, column in AGED.items():
        daemon.query(f"UPDATE {table} SET {column} = {column} - ?", days * 86_400)
    daemon.query("DELETE FROM clock_spans")
    await daemon.start()


async def test_the_review_of_a_turn_that_has_expired_says_so(platform, daemon):
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention("[[write draft.txt early]]")
    result = await thread.wait_for("1 file changed", "Review")
    await release(mina, thread)
    await restart_after(daemon, 31)
    await eventually(lambda: daemon.query("SELECT 1 FROM recoveries WHERE ref IS NULL"))
    git(daemon.repo, "gc", "--quiet", "--prune=now")
    await mina.click(result, "Review")
    await mina.private.wait_for("That turn's checkpoints are no longer kept")


async def release_by_idling(daemon, mina):
    """Returns its thread, and the ignored file that was set aside."""
    commit_files(daemon.repo, {".gitignore": "*.db\n.env\n"})
    (daemon.repo / ".env").write_text("PORT=80\n")
    await daemon.start(repos={"shop": {"copy": [".env"]}})
    thread = await mina.mention("[[unasked echo results > survey.db]]")
    await thread.wait_for("No files changed")
    await restart_after(daemon, 15)
    await thread.wait_for("after 14 idle days")
    return thread, next(daemon.folder.glob("worktrees/shop/.released/*/survey.db"))


@everywhere
async def test_ignored_files_expire_only_a_week_after_a_warning(platform, daemon):
    mina = platform.person("mina")
    thread, survey = await release_by_idling(daemon, mina)
    await restart_after(daemon, 31)
    warning = await thread.wait_for("is deleted in 7 days", "Keep 30 more days")
    assert "survey.db" in warning.text and ".env" not in warning.text
    assert platform.name == "web" or warning.pinged == {"mina"}

    await mina.click(warning, "Keep 30 more days")
    await thread.wait_for("mina kept it for 30 more days")
    await restart_after(daemon, 24)
    await thread.wait_for("is deleted in 7 days", count=2)
    assert survey.exists()
    await restart_after(daemon, 8)
    await eventually(lambda: not survey.exists())
    await mina.reply(thread, "Go on")
    await thread.wait_for("The files that were set aside are gone")
    assert not await thread.find("is restored")


async def test_a_clock_that_is_400_days_ahead_releases_and_expires_nothing(platform, daemon):
    clock, mina = Clock(daemon, datetime.now(UTC).isoformat()), platform.person("mina")
    released, survey = await release_by_idling(daemon, mina)
    recent, old = await mina.mention("Hello"), await mina.mention("Hello")
    for thread in (recent, old):
        await thread.wait_for("No files changed")
    await daemon.stop()
    # Its release shows that a round of tidying has been made.
    sql = "UPDATE conversations SET updated_at = updated_at - 15 * 86400 WHERE id = ?"
    daemon.query(sql, await daemon.id_of(old))
    clock.set((datetime.now(UTC) + timedelta(400)).isoformat())
    await daemon.start()
    await old.wait_for("after 14 idle days")
    assert survey.exists() and not await released.find("is deleted in")
    assert (await daemon.worktree_of(recent)).exists()


async def test_a_run_that_changed_nothing_keeps_only_its_session(platform, daemon):
    clock, mina = Clock(daemon, "2026-03-22T12:30+00:00"), platform.person("mina")
    await daemon.start(isolation="sandbox")
    caches = "mkdir -p ~/.npm ~/go/pkg/mod; chmod 500 ~/go/pkg; touch ~/.npm/x ~/notes"
    for task in (f"Look [[unasked {caches}]]", "Write [[unasked touch report.txt]]"):
        await (await mina.mention(f"!schedule @hourly {task}")).wait_for("Next run")
    clock.set("2026-03-22T13:00+00:00")
    await eventually(lambda: len(daemon.query("SELECT 1 FROM turns WHERE state = 'ended'")) == 2)
    await restart_after(daemon, 31 / 1440)

    ids = daemon.query("SELECT id, folder FROM listed_conversations ORDER BY title")
    (looked, gone), (wrote, kept) = ids
    home = daemon.data_dir / "homes" / looked
    await eventually(lambda: not (home / ".npm").exists() and not (home / "go/pkg").exists())
    await eventually(lambda: not git(daemon.repo, "branch", "--list", f"agent/{looked}"))
    await eventually(lambda: not git(daemon.repo, "for-each-ref", f"refs/threadhand/*/{looked}*"))
    assert not os.path.exists(gone) and os.path.exists(f"{kept}/report.txt")
    assert (home / "notes").exists() and git(daemon.repo, "branch", "--list", f"agent/{wrote}")
    [run] = [each for each in await platform.threads() if await each.find(f"agent/{looked}")]
    await run.wait_for("released as this run changed nothing")
    await mina.reply(run, "!diff")
    await run.wait_for("No changes")
    await mina.reply(run, "[[recall]]")
    await run.wait_for("The worktree is restored.")
    await run.wait_for("Earlier: From mina:\nLook")
