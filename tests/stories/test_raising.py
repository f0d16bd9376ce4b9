"""When the config asks for a stronger isolation, conversations that exist get it too."""

import re

import pytest

from tests.support.chat import eventually, everywhere
from tests.support.containers import IMAGE, container_config
from tests.support.real_agents import use_real_agent
from tests.support.repos import commit_files, git, make_repo
from tests.support.sandbox import require_sandbox
from tests.support.web.client import Client

RAISED = "so this now runs under sandbox"


def look_at_notes(daemon):
    """A command that says `private` only on the host."""
    (notes := daemon.home / "notes").write_text("private")
    return f"echo Found $(cat {notes} 2>/dev/null || echo nothing)."


async def raise_level(daemon, isolation="sandbox", **changes):
    await daemon.stop()
    await daemon.start(isolation=isolation, **changes)


@everywhere
async def test_an_open_thread_is_raised_told_once_and_keeps_its_work(platform, daemon):
    await daemon.start(isolation="host")
    mina, look = platform.person("mina"), look_at_notes(daemon)
    thread = await mina.mention(f"[[write a.txt hi]] [[unasked {look}]]")
    await thread.wait_for("Found private.")
    await thread.wait_for("1 file changed")

    await raise_level(daemon)
    await eventually(lambda: says_sandbox(thread))
    await mina.reply(thread, f"[[unasked {look} $(cat a.txt)]] [[echo]]")
    await thread.wait_for("Found nothing. hi")
    await thread.wait_for("You are taking over")
    await thread.wait_for("No files changed")

    await raise_level(daemon, "host")
    await mina.reply(thread, f"[[unasked {look} Again]]")
    await thread.wait_for("Found nothing. Again")
    assert len(await thread.find(RAISED)) == len(await thread.find("from a recap")) == 1


async def says_sandbox(thread):
    return re.search(r"Isolation\W+sandbox", (await thread.wait_for("Repository")).text)


async def test_turning_chat_on_gives_members_no_agent_on_the_host(platform, daemon):
    require_sandbox()
    tokens, daemon.platforms = daemon.config.pop("slack"), ()
    await daemon.start(web={"enabled": True})
    operator = Client(daemon.console_url)
    await operator.sign_in(daemon.sign_in_link)
    await operator.send("0123456789abcdef", "[[say Hello.]]")
    await operator.close()
    done = "SELECT id, isolation FROM conversations WHERE state = 'completed'"
    [[early, level]] = await eventually(lambda: daemon.query(done))
    assert level == "host"

    await daemon.stop()
    daemon.platforms = (platform,)
    await daemon.start(slack=tokens)
    noor = platform.person("noor")
    thread = await noor.mention(f"!continue {early}")
    assert await says_sandbox(thread)
    await noor.reply(thread, f"[[unasked {look_at_notes(daemon)}]]")
    await thread.wait_for("Found nothing.")


async def test_commands_guests_forks_and_a_channels_level_are_raised(platform, daemon):
    await daemon.start(isolation="host")
    ada, look = platform.person("ada"), look_at_notes(daemon)
    await (await ada.mention("!channel isolation=host")).wait_for("Tasks here start with")
    thread = await ada.mention("[[say Hello.]]")
    await thread.wait_for("No files changed")

    await raise_level(daemon)
    for options in (f"in={await daemon.id_of(thread)}", ""):
        await (await ada.mention(f"{options} [[unasked {look}]]")).wait_for("Found nothing.")
    await ada.reply(thread, f"!sh {look}")
    await thread.wait_for("Found nothing.")
    await ada.reply(thread, "!fork")
    await thread.wait_for("forked this")
    assert daemon.query("SELECT DISTINCT isolation FROM conversations") == [("sandbox",)]


async def test_a_wider_mode_and_standing_grants_end(platform, daemon):
    await daemon.start(isolation="host")
    ada = platform.person("ada")
    thread = await ada.mention("mode=yolo [[run echo again]]")
    await ada.click(await thread.wait_for(button="Allow once"), "Allow for this conversation")
    await thread.wait_for("No files changed")

    await raise_level(daemon)
    await ada.reply(thread, "[[run echo again]]")
    await thread.wait_for("echo again", "Allow once")
    assert "The mode yolo has ended" in (await thread.wait_for(RAISED)).text
    assert "Mode" not in (await thread.wait_for("Repository")).text


@pytest.mark.parametrize(
    ("begin", "finish"),
    [
        ("git merge other", "git commit --no-edit"),
        ("git rebase other", "GIT_EDITOR=true git rebase --continue"),
    ],
)
async def test_what_was_under_way_in_git_can_be_finished(platform, daemon, begin, finish):
    git(daemon.repo, "switch", "--create", "other")
    theirs = commit_files(daemon.repo, {"README.md": "theirs\n"})
    git(daemon.repo, "switch", "main")
    await daemon.start(isolation="host")
    mina = platform.person("mina")
    work = (
        "git switch -c side; touch side.txt; git add .; git commit -m Aside; git switch -;"
        " echo stashed > README.md; git stash; echo ours > README.md; git commit -am Ours"
    )
    thread = await mina.mention(f"[[unasked {work}; {begin}]]")
    await thread.wait_for("Done")
    git(daemon.repo, "branch", "--delete", "--force", "other")

    await raise_level(daemon)
    look = "echo Kept $(git log -1 --format=%s side) $(git show stash:README.md)"
    await mina.reply(thread, f"[[unasked echo both > README.md; git add .; {finish}; {look}]]")
    await thread.wait_for("Kept Aside stashed")
    await thread.wait_for("Done", count=2)
    worktree, branch = await daemon.worktree_of(thread), f"agent/{await daemon.id_of(thread)}"
    assert git(worktree, "merge-base", branch, theirs) == theirs
    assert git(worktree, "show", f"{branch}:README.md") == "both"
    assert git(worktree, "status") == f"On branch {branch}\nnothing to commit, working tree clean"


async def test_its_side_branches_are_kept_from_other_conversations(platform, daemon):
    git(daemon.repo, "branch", "team")
    await daemon.start(isolation="host")
    mina, noor = platform.person("mina"), platform.person("noor")
    work = "for b in one two; do git switch -c $b; git commit --allow-empty -m Own$b; done"
    thread = await mina.direct_message(f"[[unasked {work}; git switch --detach team]]")
    await thread.wait_for("Done")

    await raise_level(daemon)
    look = "echo Sees $(git branch -l one two team) $(git log --all --format=%s | grep Own | sort)."
    await (await noor.mention(f"[[unasked {look}]]")).wait_for("Sees team .")
    await mina.reply(thread, f"[[unasked {look}]]")
    await thread.wait_for("Sees one team two Ownone Owntwo.")


async def test_a_submodule_that_was_checked_out_on_the_host_still_works(platform, daemon):
    library = make_repo(daemon.folder / "library", {"shared.txt": "a library\n"})
    await daemon.start(isolation="host")
    mina = platform.person("mina")
    add = f"git -c protocol.file.allow=always submodule add {library} lib"
    thread = await mina.mention(f"[[unasked {add}]]")
    await thread.wait_for("Done")

    await raise_level(daemon)
    await mina.reply(thread, "[[unasked echo Has $(git -C lib show HEAD:shared.txt)]]")
    await thread.wait_for("Has a library")


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
async def test_a_real_agent_keeps_its_session(platform, daemon, model_url, agent):
    config = use_real_agent(daemon, agent, model_url)
    await daemon.start(isolation="host", limits={"spares": 0}, **config)
    mina = platform.person("mina")
    thread = await mina.mention("Remember the heron [[say Noted.]]")
    await thread.wait_for("No files changed")

    await raise_level(daemon)
    await mina.reply(thread, "[[recall]]")
    await thread.wait_for("No files changed", count=2)
    assert "Remember the heron" in (await thread.wait_for("Earlier:")).text
    assert await thread.find(RAISED) and not await thread.find("from a recap")


async def test_an_image_that_is_no_longer_allowed_never_runs(platform, daemon):
    await daemon.start(limits={"spares": 0}, container=container_config())
    mina = platform.person("mina")
    thread = await mina.mention("isolation=container [[say Hello.]]")
    await thread.wait_for("No files changed")

    await raise_level(daemon, container={"images": []})
    await mina.reply(thread, "[[say Again.]]")
    await thread.wait_for(f"The image {IMAGE} is no longer allowed, so nothing was started.")

    await raise_level(daemon, container={"images": [f"{IMAGE}:latest"]})
    await mina.reply(thread, "[[say Third.]]")
    await thread.wait_for(f"so this now runs in {IMAGE}:latest")
    await thread.wait_for("No files changed", count=2)
