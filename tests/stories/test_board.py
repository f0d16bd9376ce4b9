"""Three people look at the board, and each sees what they may."""

import json
import re
import shutil

from tests.support.chat import eventually, everywhere, in_chat
from tests.support.discord.driver import ChannelFeed
from tests.support.discord.world import PRIVATE_THREAD
from tests.support.repos import git
from tests.support.seeding import DAY, seed, seed_daemon

UNPLACED = "SELECT 1 FROM conversations WHERE known_audience IS NULL"


class Boards:
    """Asks for people's boards in one thread, and follows the private card that answers."""

    def __init__(self):
        self.thread = None

    async def ask(self, person, words=""):
        before = {seen.id for seen in await person.private.messages()}
        if self.thread:
            await person.reply(self.thread, f"!board {words}", mention=True)
        else:
            self.thread = await person.mention(f"!board {words}")

        async def answer():
            return [seen for seen in await person.private.find("Board:") if seen.id not in before]

        return (await eventually(answer, lambda: person.private._describe("a board")))[-1]

    async def until(self, person, text, words=""):
        async def look():
            board = await self.ask(person, words)
            return text in board.text and board

        return await eventually(look, lambda: person.private._describe(text))


async def after(person, change):
    """The private card that a click or a form leads to."""
    before = [(seen.id, seen.text) for seen in await person.private.messages()]
    await change

    async def changed():
        return [s for s in await person.private.messages() if (s.id, s.text) not in before]

    return (await eventually(changed, lambda: person.private._describe("a change")))[-1]


async def press(person, card, label, row=None):
    return await after(person, person.click(card, label, row))


async def fill(person, card, label, values, row=None):
    return await after(person, person.submit(await person.open_form(card, label, row), values))


@everywhere
async def test_one_look_shows_what_runs_and_what_waits_and_rows_can_be_tended(platform, daemon):
    await daemon.start()
    mina, noor, boards = platform.person("mina"), platform.person("noor"), Boards()
    done = await mina.mention("Fix totals\n[[say Use banker’s rounding.]] [[unasked echo a > a]]")
    await done.wait_for("1 file changed")
    await (await noor.mention("Long job\n[[say Working.]] [[wait never]]")).wait_for("Working.")
    asks = await mina.mention("Ship it\n[[run touch shipped]]")
    await asks.wait_for("touch shipped", "Allow once")

    board = await boards.ask(mina)
    assert "1 running, 1 needs an answer" in board.text
    assert re.search(r"Completed, new · mina · .* · shop · agent/\w+ · \+1 −0", board.text)
    assert "In progress · noor" in board.text and "touch shipped" in board.text
    board = await press(mina, board, "Allow once", "Ship it")
    assert "0 need an answer" in board.text
    await asks.wait_for("mina: Allow once")
    await asks.wait_for("1 file changed")

    async def act(person, board, row, label, values=None):
        card = await press(person, board, "More", row)
        return await (fill(person, card, label, values) if values else press(person, card, label))

    board = await act(mina, board, "Fix totals", "Rename…", {"Title": "  Cart\ttotals "})
    await done.wait_for("Cart totals")
    board = await act(mina, board, "Cart totals", "Tag green")
    board = await act(mina, board, "Cart totals", "Mark read")
    board = await act(mina, board, "Cart totals", "Move to group…", {"New group": "Launch"})
    assert re.search(r"Launch \(1\)\s+\S*\s*🟩 Cart totals\nCompleted · mina", board.text)
    assert "Ask noor" in (await act(mina, board, "Long job", "Archive")).text

    # Marks and groups are one person's. Tags are everyone's.
    other = await boards.ask(noor)
    assert "🟩 Cart totals\nCompleted, new" in other.text and "Launch" not in other.text
    assert "new" not in (await press(noor, other, "Mark all read")).text

    found = await boards.until(mina, "Cart totals", "“banker's ROUND")
    assert "banker’s rounding" in found.text and "Ship it" not in found.text
    nothing = await fill(mina, found, "Search", {"Search for": '* -" ('})
    assert "3 conversations are hidden by this search" in nothing.text
    board = await press(mina, await press(mina, nothing, "Clear the search"), "Mine")
    assert "Long job" not in board.text and "1 running" in board.text

    pinned = await act(mina, board, "Cart totals", "Pin")
    board = await press(mina, pinned, "Back to the board")
    assert "Pinned (1)" in board.text
    await mina.click(await press(mina, board, "More", "Cart totals"), "End the agent")
    await done.wait_for("mina ended the agent")

    board = await boards.ask(mina)
    stakes = await act(mina, board, "Ship it", "Archive and delete the worktree…")
    assert "shipped" in stakes.text and (await daemon.worktree_of(asks)).exists()
    assert "Released" in (await press(mina, stakes, "Release")).text
    board = await boards.ask(mina)
    assert "Ship it" not in board.text and "Long job" not in board.text
    board = await press(mina, board, "Show archived")
    assert "archived · mina" in board.text and "worktree released" in board.text


@in_chat
async def test_nobody_sees_what_they_cannot_read_and_a_long_board_pages(platform, daemon):
    general, mina = platform.channel("general"), platform.person("mina")
    ada, noor, boards = platform.person("ada"), platform.person("noor"), Boards()
    platform.channel("secret", ["ada", "mina"])
    mine = {"owner": mina.key, "place": f"{general}:"}
    old = range(1, 21)
    seed_daemon(daemon, lambda db: [seed(db, f"Old {n}.", age=DAY * (8 + n), **mine) for n in old])
    await daemon.start()
    secret = await mina.mention("Merger\n[[say Codename walrus.]] [[run touch x]]", "secret")
    await secret.wait_for("touch x", "Allow once")
    await (await noor.direct_message("Private notes\n[[say Noted.]]")).wait_for("Noted.")
    if platform.name == "discord":
        parent = platform.named("general")
        hidden = platform.server.add_thread(parent, "Side", kind=PRIVATE_THREAD, members=[ada.id])
        side = ChannelFeed(platform.server, hidden.id)
        await ada.reply(side, "Merger terms\n[[say Agreed.]]", mention=True)
        await side.wait_for("Agreed.")
        await eventually(lambda: not daemon.query(UNPLACED))
        assert "Merger terms" in (await boards.ask(ada)).text

    assert "walrus" in (await boards.until(mina, "Merger", "walrus")).text
    assert "Private" not in (await boards.ask(ada)).text
    board = await boards.ask(noor)
    assert "0 need an answer" in board.text and "Private notes" in board.text
    assert "Merger" not in board.text
    assert "21 conversations are hidden" in (await boards.ask(noor, "walrus")).text

    # A posted board follows what happens, and shows only what everyone there may see.
    channel, inside = platform.channel_feed("general"), platform.channel_feed("secret")
    await mina.mention("!board here")
    await mina.mention("!board here", "secret")
    await channel.wait_for("20 conversations are hidden")
    await mina.mention("Open work\n[[say Working.]] [[wait never]]")
    posted = await channel.wait_for("1 running, 0 need an answer")
    assert "Open work" in posted.text and "Merger" not in posted.text
    assert len(await channel.find("Board:")) == 1
    posted = await inside.wait_for("1 running, 1 needs an answer")
    assert "Private" not in posted.text

    board = await boards.ask(mina)
    carried = await mina.direct_message(f"!continue {await daemon.id_of(secret)}")
    await carried.wait_for("see what is said here")
    platform.leave("mina", "secret")
    assert "Merger" not in (await boards.until(mina, "0 need an answer")).text
    await ada.click(posted, "Allow once", "Merger")
    await inside.wait_for("0 need an answer")
    await carried.wait_for("no longer goes on here")
    assert "no conversation" in (await press(mina, board, "More", "Merger")).text
    await ada.reply(secret, "[[say After she left.]]")
    await secret.wait_for("Done", count=2)
    assert "After she left" not in await carried.text()
    await mina.mention("!board off")
    await channel.wait_for("This board was ended")

    board = first = await boards.ask(mina, "All")
    titles = re.findall(r"Old (\d+)\.", board.text)
    while "Next" in board.buttons:
        last, board = board, await press(mina, board, "Next")
        titles += re.findall(r"Old (\d+)\.", board.text)
    assert titles == [str(n) for n in old] and board is not first
    reached = re.search(r"to \d+ of 21", last.text)[0]
    assert reached in (await press(mina, board, "Previous")).text


async def test_the_home_tab_and_the_command_line_follow_the_folders(platform, daemon):
    await daemon.start()
    mina = platform.person("mina")
    platform.channel("secret", ["mina"])
    thread = await mina.mention("Tidy up\n[[say Done.]]", "secret")
    await thread.wait_for("Completed")
    worktree = await daemon.worktree_of(thread)
    home = await mina.open_home()

    await mina.click(await home.wait_for("Tidy up"), "By time")
    board = await home.wait_for("Today (1)")
    form = await mina.open_form(board, "New group…")
    assert "1 to 40" in await mina.submit(form, {"Name": "x" * 41})
    await mina.submit(form, {"Name": "Later"})
    form = await mina.open_form(await home.wait_for("Later (0)"), "New here…", "Later")
    await mina.submit(form, {"Task": "Some day\n[[say Begun.]]", "When": "Save as a draft"})
    await mina.open_home()
    board = await home.wait_for("Ready to start")
    assert "Later (1)" in board.text
    await mina.click(board, "Start", "Some day")
    await mina.private.wait_for("Begun.")

    git(worktree, "switch", "--quiet", "--create", "elsewhere")
    (worktree / "README.md").write_text("one\ntwo\n")
    await daemon.kill_and_restart()
    await mina.open_home()
    await home.wait_for("Later (1)")
    await eventually(lambda: daemon.query("SELECT 1 FROM conversations WHERE added"))

    code, output = await daemon.cli("board", "tidy", "--json")
    (row,) = json.loads(output)["conversations"]
    assert (code, row["branch"], row["added"], row["removed"]) == (0, "elsewhere", 2, 1)
    shutil.rmtree(worktree)
    _, output = await daemon.cli("board")
    assert re.search(r"Completed +Tidy up +mina .* elsewhere \(missing\) +new", output), output
    await mina.open_home()
    await home.wait_for("worktree missing")
