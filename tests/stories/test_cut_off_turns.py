"""What a turn changed is on its card, whatever came between its start and its end."""

from tests.support.chat import everywhere


@everywhere
async def test_an_edit_from_before_a_restart_is_listed_after_reject(platform, daemon):
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention("Add notes\n[[write notes.txt one]] [[run touch marker]]")
    approval = await thread.wait_for("touch marker", "Reject")
    notes = await daemon.worktree_of(thread) / "notes.txt"

    await daemon.kill_and_restart()
    await mina.click(approval, "Reject")

    result = await thread.wait_for("Done · 1 file changed", "Undo")
    assert "notes.txt" in result.text and "No files changed" not in await thread.text()
    await mina.click(result, "Undo")
    await thread.wait_for("Undone by mina")
    assert not notes.exists()


async def test_a_turn_that_a_crash_cut_off_lists_its_files_and_so_does_its_end(platform, daemon):
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention("Add notes\n[[write notes.txt one]] [[settings]] [[wait go]]")
    await thread.wait_for('"model"')
    worktree = await daemon.worktree_of(thread)

    await daemon.kill_and_restart()

    cut_off = await thread.wait_for("Interrupted · 1 file changed", "Undo")
    await mina.click(cut_off, "Continue")
    await thread.wait_for('"model"', count=2)
    (worktree / "go").touch()
    assert "notes.txt" in (await thread.wait_for("Done · 2 files changed", "Undo")).text
