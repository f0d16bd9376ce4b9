"""Work that has to outlast the faults, and what a person does to see that it has."""

import re
import time
from functools import partial

from tests.faults.agent import mark
from tests.faults.machine import DAY
from tests.support.chat import eventually


async def leave_work_behind(world):
    """Before the faults: a schedule, and two direct messages, one released and one deleted."""
    daemon, people = world.daemon, world.people
    noor, ada = world.slack.person("noor"), world.discord.person("ada")
    (kept, kept_job), (_, deleted_job) = people.new_job("plain"), people.new_job("committing")
    released, deleted = await noor.direct_message(kept_job), await ada.direct_message(deleted_job)
    schedule = await noor.mention("!schedule @daily [[say Good morning.]]")

    await released.wait_for("1 file changed")
    await noor.reply(released, "!release")
    await noor.click(await released.wait_for(f"job{kept}.txt", "Release"), "Release")
    await deleted.wait_for("1 file changed")
    await ada.click(await deleted.wait_for("Repository", "Delete"), "Delete")
    await ada.click(await ada.private.wait_for("deleted for good", "Delete"), "Delete")
    await deleted.wait_for("ada deleted this conversation")
    await released.wait_for("released by noor")
    await schedule.wait_for("Next run")
    # Discord lists no direct channels for a bot, so it can only catch up on one that it knows.
    await people.write_directly(world.discord)
    await people.chats[-1].thread.wait_for("Repository")

    async def released_work_comes_back():
        await noor.reply(released, "[[say Back.]]")
        await released.wait_for("No files changed")
        assert (await daemon.worktree_of(released) / f"job{kept}.txt").read_text() == mark(kept)

    async def the_schedule_is_due_within_a_day():
        def is_due():
            [[next_at]] = daemon.query("SELECT next_at FROM schedules")
            return next_at and 0 < next_at - time.time() <= DAY

        await eventually(is_due, schedule.text)

    world.afterwards += [released_work_comes_back, the_schedule_is_due_within_a_day]


def checks_of_files(world):
    return [partial(no_file_is_lost_and_undo_works, world, chat) for chat in world.people.chats]


async def no_file_is_lost_and_undo_works(world, chat):
    """Undoing the oldest turn needs the checkpoint that has been through the most faults."""
    mina, thread = chat.platform.person("mina"), chat.thread
    written = map(int, re.findall(r"^wrote (\d+)", world.ledger.read_text(), re.M))
    own = {number for number in written if world.people.jobs.get(number) is chat}
    if not own:
        return
    folder = await world.daemon.worktree_of(thread)

    def whole():
        files = {number: folder / f"job{number}.txt" for number in own}
        return {n for n, file in files.items() if file.exists() and file.read_text() == mark(n)}

    assert whole() == own, f"{folder} has lost the files of {own - whole()}"
    results = [card for card in await thread.find(button="Undo") if ".txt" in card.text]
    if not results:
        return
    await mina.click(results[0], "Undo")
    undone = await thread.wait_for("Undone by mina", "Redo")
    listed = set(map(int, re.findall(r"job(\d+)\.txt", results[0].text)))
    assert not whole() & listed, f"Undo left the files of {whole() & listed} in {folder}"
    await mina.click(undone, "Redo")
    await thread.wait_for("Redone by mina")
    assert whole() == own, f"Redo did not bring the files of {own - whole()} back to {folder}"
