"""`kill -9` inside an operation. When the faults are over, asking again has to finish it, once."""

import asyncio
import secrets
import sqlite3
import sys
from contextlib import closing, suppress

from tests.support.chat import eventually
from tests.support.registry import WORKS, tarball
from tests.support.repos import commit_files, git

_MOST_GIT_CALLS = 30


async def _kill_between_git_calls(world, prepare, command):
    """`prepare` gives a person and a thread. If the command ends first, it is tried on another."""
    daemon, trap, most = world.daemon, world.git_trap, _MOST_GIT_CALLS
    while True:
        person, thread = await prepare()
        trap.set(await daemon.id_of(thread), world.chance.randint(1, most))
        try:
            await person.reply(thread, command)
            await _until_sprung_or_ended(trap, thread)
            if trap.has_sprung:
                await daemon.kill()
                break
            most = trap.calls
        finally:
            trap.open()
    await daemon.start()


async def _until_sprung_or_ended(trap, thread):
    async def look():
        return trap.has_sprung or await thread.find("Synced") or await thread.find("Pull request #")

    await eventually(look, thread.text)


async def _ask_again(person, thread, command, *answers):
    async def answered():
        return sum([len(await thread.find(answer)) for answer in answers])

    async def is_done():
        return await answered() > before

    before = await answered()
    await person.reply(thread, command)
    await eventually(is_done, lambda: thread._describe(f"the answer to {command}"))


async def kill_in_sync(world):
    async def prepare():
        mina, thread = await world.start_work("[[unasked echo mine > mine.txt]]")
        theirs = _push_to_the_base(world)

        async def the_base_is_merged():
            await _ask_again(mina, thread, "!sync", "Synced", "already has all")
            folder = await world.daemon.worktree_of(thread)
            assert git(folder, "status", "--porcelain") == "?? mine.txt"
            assert (folder / theirs).exists() and (folder / "mine.txt").read_text() == "mine\n"

        world.afterwards.append(the_base_is_merged)
        return mina, thread

    await _kill_between_git_calls(world, prepare, "!sync")


def _push_to_the_base(world):
    colleague, name = world.daemon.folder / "colleague", f"theirs-{secrets.token_hex(4)}.txt"
    if not colleague.exists():
        git(world.daemon.folder, "clone", "--quiet", world.github.remote, colleague)
    commit_files(colleague, {name: "A colleague's work\n"})
    git(colleague, "push", "--quiet")
    return name


async def kill_in_pull_request(world):
    async def prepare():
        mina, thread = await world.start_work("Add a cart\n[[unasked echo apples > cart.txt]]")

        async def one_pull_request_has_the_work():
            await _ask_again(mina, thread, "!pr", " opened", "is up to date", " updated")
            branch, github = f"agent/{await world.daemon.id_of(thread)}", world.github
            assert [pull["head"]["ref"] for pull in github.pulls.values()].count(branch) == 1
            assert git(github.remote, "show", f"{branch}:cart.txt") == "apples"
            assert git(github.remote, "rev-list", "--count", f"main..{branch}") == "1"

        world.afterwards.append(one_pull_request_has_the_work)
        return mina, thread

    await _kill_between_git_calls(world, prepare, "!pr")


def _rivals(world, title):
    sql = (
        "SELECT id, kept_by FROM rivals JOIN conversations ON id = conversation_id"
        " WHERE title = ? ORDER BY number"
    )
    return world.daemon.query(sql, title)


async def kill_in_race(world):
    """While the rivals' threads are opened, or just after."""
    platform, title = world.any_platform(), f"Race {secrets.token_hex(4)}"
    channel = platform.channel_feed("general")
    platform.server.delay = 0.1
    thread = await platform.person("mina").mention(f"agent=scripted:3 {title}\n[[say Off.]]")
    await channel.wait_for(f"{title} (race, {world.chance.choice([2, 3])}.")
    await asyncio.sleep(world.chance.choice([0, 0.1, 0.3]))
    await world.daemon.kill()
    platform.server.delay = 0
    await world.daemon.start()

    async def each_rival_has_one_thread():
        await thread.wait_for("3 of 3 finished")
        assert len(_rivals(world, title)) == 3
        assert len(await channel.find(f"{title} (race")) == 2

    world.afterwards.append(each_rival_has_one_thread)


async def kill_in_keep(world):
    mina, title = world.any_platform().person("mina"), f"Keep {secrets.token_hex(4)}"
    task = "[[unasked touch entry]] [[slow 2 5]]"
    thread = await mina.mention(f"agent=scripted:2 {title}\n{task}")
    card = await thread.wait_for("of 2 finished", "Keep this one")
    await thread.wait_for("Did it")
    clicking = asyncio.create_task(mina.click(card, "Keep this one", row="2. "))
    await asyncio.sleep(world.chance.uniform(0, 0.05))
    await world.daemon.kill()
    clicking.cancel()
    with suppress(asyncio.CancelledError, AssertionError):
        await clicking
    await world.daemon.start()

    async def one_is_kept_and_no_work_is_gone():
        await mina.click(card, "Keep this one", row="2. ")
        await thread.wait_for("mina kept 2. ")
        assert [kept_by for _, kept_by in _rivals(world, title)] == [None, "mina"]
        await thread.wait_for("so this one is out")
        assert (await world.daemon.worktree_of(thread) / "entry").exists()

    world.afterwards.append(one_is_kept_and_no_work_is_gone)


async def kill_in_backup(world):
    daemon, folder = world.daemon, world.daemon.folder / f"backups-{secrets.token_hex(4)}"
    folder.mkdir()
    target = folder / "backup.db"
    backup = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "bot", "backup", target, "--config", daemon.config_file),
        env=daemon.env,
        stdout=asyncio.subprocess.DEVNULL,
    )
    while backup.returncode is None and not any(folder.iterdir()):
        await asyncio.sleep(0.001)
    await asyncio.sleep(world.chance.uniform(0, 0.005))
    with suppress(ProcessLookupError):
        backup.kill()
    await backup.wait()

    async def the_backup_is_whole_and_alone():
        if not target.exists():
            code, output = await daemon.cli("backup", target)
            assert code == 0, output
            files = [file for file in folder.rglob("*") if file.is_file() and file.stat().st_size]
            assert files == [target]
        with closing(sqlite3.connect(target)) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert db.execute("SELECT 1 FROM conversations").fetchone()

    world.afterwards.append(the_backup_is_whole_and_alone)


async def kill_in_install(world):
    """Halfway through the download, or after it."""
    daemon, registry, name = world.daemon, world.registry, f"otter{secrets.token_hex(3)}"
    ada, halfway, killed = world.any_platform().person("ada"), asyncio.Event(), asyncio.Event()
    finishes = world.chance.random() < 0.5

    async def pause():
        halfway.set()
        return finishes or not await killed.wait()

    registry.publish(name, "1.0.0", tarball({"bin/agent": WORKS}))
    registry.halfway = pause
    thread = await ada.mention(f"!agents registry add {name} {registry.url}")
    await thread.wait_for(f"{name} lists")
    await ada.reply(thread, f"!agents install {name}", mention=True)
    await eventually(halfway.is_set, thread.text)
    await asyncio.sleep(world.chance.uniform(0, 0.1))
    await daemon.kill()
    killed.set()
    registry.halfway = None
    await daemon.start()

    async def it_is_installed_once():
        shelf = daemon.data_dir / "agents"
        await ada.reply(thread, f"!agents install {name}", mention=True)
        await thread.wait_for(f"Installed {name} 1.0.0")
        assert len(list(shelf.glob(f"installs/{name}-*"))) == 1
        await (await ada.mention(f"agent={name} [[say At work.]]")).wait_for("Completed")

    world.afterwards.append(it_is_installed_once)


FAULTS = (
    kill_in_sync,
    kill_in_pull_request,
    kill_in_race,
    kill_in_keep,
    kill_in_backup,
    kill_in_install,
)
