"""What has to hold after any run of faults. Each check yields the breaches that it finds."""

import re
from collections import Counter

import psutil

from tests.faults.agent import WORDS
from tests.faults.world import HISTORY
from tests.support.repos import git


async def breaches_in_threads(world):
    daemon, people = world.daemon, world.people
    done = Counter(world.ledger.read_text().splitlines())
    turns = daemon.query("SELECT text, origin, outcome FROM turns ORDER BY id")
    requests = daemon.query("SELECT body, state, answer FROM requests")
    for number, chat in people.jobs.items():
        thread = chat.thread
        own = [(origin, end) for text, origin, end in turns if f"[[job {number} " in text]
        first = [end for origin, end in own if origin == "person"]
        if len(first) != 1:
            others = [each for each, its_chat in people.jobs.items() if its_chat is chat]
            where = f"{chat.platform.name}{' DM' if chat.is_direct else ''}, among jobs {others}"
            yield f"job {number} became {len(first)} turns (on {where})"
            continue
        text, ran, acted = await thread.text(), done[f"ran {number}"], done[f"acted {number}"]
        whole = first[0] in ("done", "waiting")
        if ran > 1 or (whole and not ran):
            yield f"job {number} ran {ran} times, and ended {first}"
        if not whole and not await thread.find(button="Continue") + await thread.find(
            button="Retry"
        ):
            yield f"job {number} was cut off in silence"
        words = [int(word) for word in re.findall(rf"w{number}x(\d)", text)]
        if words != list(range(WORDS if whole else len(words))):
            yield f"job {number} shows the words {words}, and ended {first}"
        if acted > (number in people.allowed):
            yield f"job {number} acted {acted} times; allowed: {number in people.allowed}"
        asked = [(state, answer) for body, state, answer in requests if f"job{number}x" in body]
        granted = any("Allow once" in (answer or "") for _, answer in asked)
        if granted and own[-1][1] == "done" and not acted:
            yield f"job {number} was allowed, and did not act"
        cards = await thread.find(f"deploy job{number}x")
        live = [card for card in cards if "Allow once" in card.buttons]
        if len(cards) > len(asked) or len(live) != sum(state == "open" for state, _ in asked):
            yield f"job {number} has {len(cards)} cards, {len(live)} of them live, for {asked}"


def breaches_of_privacy(world):
    """Seeing its own file, and one that only git's objects hold, shows that an agent did look."""
    jobs = world.people.jobs
    looks = re.findall(r"^looked (\d+) (.*)", world.ledger.read_text(), re.M)
    if world.people.may_look and not looks:
        yield "no agent looked"
    for looker, seen in looks:
        number, marks = int(looker), set(map(int, seen.split()))
        if not {number, HISTORY} <= marks:
            yield f"job {number} looked, and missed its own file or the base's history: {marks}"
        if others := [each for each in marks - {HISTORY} if jobs.get(each) is not jobs[number]]:
            yield f"job {number} could read the files of the jobs {sorted(others)}"


def breaches_on_the_machine(daemon):
    """For a daemon that has stopped."""
    for process in psutil.process_iter(["cwd", "cmdline", "status"]):
        inside = (process.info["cwd"] or "").startswith(str(daemon.folder))
        if inside and process.info["status"] != psutil.STATUS_ZOMBIE:
            yield f"{process.info['cmdline']} is still running"
    listed = git(daemon.repo, "worktree", "list", "--porcelain")
    folders = set(re.findall("^worktree (.*)", listed, re.M)) - {str(daemon.repo)}
    known = {row[0] for row in daemon.query("SELECT folder FROM listed_conversations")}
    for folder in folders - known:
        yield f"the worktree {folder} belongs to no conversation"
    for lock in daemon.repo.rglob("*.lock"):
        yield f"{lock} is left"
    for entry in re.findall(r"^(.*)\nTraceback", daemon.log, re.M):
        if "Attempting a reconnect" not in entry:  # discord.py logs a cut socket in this way.
            yield f"the daemon logged a bug: {entry}"
    if (verdict := daemon.query("PRAGMA integrity_check")) != [("ok",)]:
        yield f"the store is damaged: {verdict}"
    if orphans := daemon.query("PRAGMA foreign_key_check"):
        yield f"rows point at nothing: {orphans}"
