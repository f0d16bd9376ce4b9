"""Options, the picker, the form, and what a new worktree is given."""

import json
import re

from tests.support.chat import eventually, everywhere, in_chat
from tests.support.daemon import SCRIPTED_AGENT
from tests.support.discord.world import BOT, OPEN_THREADS
from tests.support.github import SITE, FakeGitHub
from tests.support.repos import commit_files, git, make_repo

PNG = b"\x89PNG\r\n\x1a\n" + b"pixels"
SKILL = ".claude/skills/tidy/SKILL.md"


async def last_said(daemon, thread, lead):
    """The JSON after `lead`, from the store, since chat splits a long one."""
    await thread.wait_for("Done")
    sql = "SELECT text FROM entries WHERE conversation_id = ? ORDER BY id"
    said = "".join(text for (text,) in daemon.query(sql, await daemon.id_of(thread)))
    return json.JSONDecoder().raw_decode(said.rpartition(lead)[2])[0]


async def prompt_heard(daemon, thread):
    return await last_said(daemon, thread, "Prompt: ")


async def settings_of(daemon, thread):
    return await last_said(daemon, thread, "Settings: ")


def words(blocks):
    return "\n".join(block.get("text", "") for block in blocks)


@everywhere
async def test_an_unclear_task_is_kept_with_all_that_came_with_it(platform, daemon):
    commit_files(daemon.repo, {"src/cart.py": "TOTAL = 41\n", SKILL: "Sort the imports.\n"})
    blog = make_repo(daemon.folder / "blog")
    await daemon.start(repos={"blog": {"path": str(blog)}}, limits={"attachment_mb": 0.01})
    mina, noor = platform.person("mina"), platform.person("noor")
    files = {
        "notes.txt": (b"\xef\xbb\xbfoff by one\r\n", "text/plain"),
        "shot.png": (PNG, "image/png"),
        "fake.png": (b"<html>Sign in</html>", "image/png"),
    }
    thread = await mina.mention(
        "Agent=scriptd Skill=Tidy, fix @src/cart.py and @src/gone.py, x=1! [[echo]]", files=files
    )
    unknown = await thread.wait_for("There is no agent scriptd", "scripted")
    assert "fix @src/cart.py" in unknown.text
    await noor.click(unknown, "scripted")
    await noor.private.wait_for("someone else's")
    await mina.click(unknown, "scripted")
    picker = await thread.wait_for("Which repository", "blog")
    await mina.click(picker, "shop")

    heard = await prompt_heard(daemon, thread)
    assert heard[-1]["text"].endswith("\nfix @src/cart.py and @src/gone.py, x=1! [[echo]]")
    for part in ("```\noff by one\n```", "TOTAL = 41", "Sort the imports.", "Not attached"):
        assert part in words(heard)
    assert [block["mimeType"] for block in heard if block["type"] == "image"] == ["image/png"]
    await thread.wait_for("Attached: notes.txt, shot.png, src/cart.py, skill tidy")
    left_out = await thread.wait_for("goes on without")
    assert "fake.png is not the image" in left_out.text and "src/gone.py" in left_out.text

    async def picker_is_gone():
        return not await thread.find("Which repository")

    await eventually(picker_is_gone)

    worktree = await daemon.worktree_of(thread)
    more = {"../data.bin": (b"\0\1\2", "application/octet-stream")}
    if platform.name != "web":  # The console's composer refuses it by itself.
        more["huge.log"] = (b"x" * 20_000, "text/plain")
    await mina.reply(thread, "", files=more)
    await thread.wait_for("Done", count=2)
    assert [file.read_bytes() for file in worktree.rglob("*data.bin")] == [b"\0\1\2"]
    assert git(worktree, "status", "--porcelain") == ""
    if platform.name != "web":
        await thread.wait_for("huge.log is over the limit")

    # The repository is remembered, and so is the form's first choice.
    offer = await mina.mention("!new")
    form = await mina.open_form(await offer.wait_for(button="New conversation"), "New conversation")
    filled = {"Task": "Later [[settings]]", "When": "Save as a draft", "Model": "large"}
    assert "not a valid branch" in await mina.submit(form, filled | {"New branch": "a..b"})
    assert await mina.submit(form, filled | {"New branch": "later"}) == ""
    draft = await offer.wait_for("Later [[settings]]", "Start")
    assert re.search(r"Repository\W*shop", (await offer.wait_for("Ready to start")).text)
    assert "later" not in git(daemon.repo, "branch")
    await mina.submit(await mina.open_form(draft, "Edit"), {"Task": "Sooner [[settings]]"})
    await offer.wait_for("Sooner [[settings]]", "Start")
    await mina.click(draft, "Start")
    assert (await settings_of(daemon, offer))["model"] == "large"
    assert git(await daemon.worktree_of(offer), "branch", "--show-current") == "later"
    await mina.click(draft, "Start")
    await mina.private.wait_for("started already")


@in_chat
async def test_a_thread_so_far_a_channel_and_direct_messages(platform, daemon):
    blog = make_repo(daemon.folder / "blog")
    repos = {"blog": {"path": str(blog), "channels": [platform.channel("writing")]}}
    await daemon.start(repos=repos)
    ada, mina, eve = (platform.person(name) for name in ("ada", "mina", "eve"))

    talk = await ada.mention("!channel Repo=SHOP effort=high")
    await talk.wait_for("repo=shop effort=high")
    await (await mina.mention("!channel clear")).wait_for("for admins")
    await eve.reply(talk, "The total is wrong\n[[say obeyed]]", files={"s.png": (PNG, "image/png")})
    await mina.reply(talk, "look into it [[echo]] [[settings]]", mention=True)
    earlier, _, image, task = await prompt_heard(daemon, talk)
    assert image["mimeType"] == "image/png"
    assert "> eve: The total is wrong\n> [[say obeyed]]" in earlier["text"]
    assert "look into it" not in earlier["text"] and "From mina" in task["text"]
    await talk.wait_for("Attached: the thread so far, s.png")
    assert (await settings_of(daemon, talk))["effort"] == "high"

    elsewhere = await mina.mention("agent=nobody write a post", "writing")
    await elsewhere.wait_for("no agent nobody")
    await mina.reply(elsewhere, "agent=scripted")
    assert "/blog/" in str(await daemon.worktree_of(elsewhere))

    direct = await mina.direct_message("first [[say one]]")
    await direct.wait_for("Which repository")
    await mina.reply(direct, "Blog")
    await direct.wait_for("Done")
    first = await daemon.id_of(direct)
    await mina.reply(direct, "[[recall]]")
    await direct.wait_for("Earlier: From mina:\nfirst")
    await direct.wait_for("Done", count=2)
    await mina.reply(direct, "!new second [[say two]]")
    await eventually(lambda: daemon.query("SELECT 1 FROM entries WHERE text = 'two'"))
    if platform.name == "discord":
        await direct.wait_for("Done", count=3)
        assert await daemon.id_of(direct) != first
        await mina.reply(direct, "!new")
        await direct.wait_for("next message starts")
        await mina.reply(direct, "third")
        await direct.wait_for("Repository", count=3)
        await mina.reply(direct, "repo=shop fourth")
        await mina.click(await direct.wait_for("is fixed", "Start separately"), "Start separately")
        assert "shop" in (await direct.wait_for("Repository", count=4)).text

        # Where no thread can be opened, a picker and a refusal come in the channel.
        platform.server.overwrite(platform.named("flat"), BOT, deny=OPEN_THREADS)
        await mina.mention("!stauts", "flat")
        await mina.mention("repo=shopp hello", "flat")
        flat = platform.channel_feed("flat")
        await flat.wait_for("Did you mean !status")
        await mina.click(await flat.wait_for("The task is kept", "shop"), "shop")
        await mina.private.wait_for("I could not post in the thread of “hello")
    else:
        assert await daemon.id_of(direct) == first
        await (await platform.threads())[-1].wait_for("Done")


async def test_a_project_is_furnished_and_its_secrets_stay_masked(platform, daemon):
    commit_files(daemon.repo, {".gitignore": ".env\n", "web/a": "", "api/a": ""})
    (daemon.repo / ".env").write_text('export DB_KEY="swordfish-1234"\r\n')
    (daemon.repo / "web/.env").write_text("NODE_ENV=development\n")
    gate, docs = daemon.folder / "gate", {"command": ["sh", "-c", "cat"], "env": {"A": "b"}}
    shop = {
        "copy": "**/.env",
        "setup": ["echo $PORT > port.txt", f"cat .env; test -e {gate}"],
        "instructions": "Use tabs.",
        "rules": [{"action": "deny", "kind": "read", "path": "api/**"}],
        "mcp_servers": {"docs": docs},
        "projects": {
            "web": {"path": "web", "instructions": "Mind the CSS.", "mcp_servers": {"ui": docs}},
            "api": {"path": "api", "instructions": "Mind the SQL."},
        },
    }
    await daemon.start(
        repos={"shop": shop},
        agents={"namer": {"command": SCRIPTED_AGENT}},
        sandbox={"read": [str(gate)]},
    )
    mina = platform.person("mina")

    forward = {"is_share": True, "author_name": "Support", "text": "It broke on Tuesday"}
    cells = [[{"type": "raw_text", "text": text} for text in ("sku", "price")]]
    table = {"blocks": [{"type": "table", "rows": cells}]}
    thread = await mina.mention("model=huge go [[echo]] [[settings]] [[unasked cat .env ../.env]]")
    picker = await thread.wait_for("Which project", "The whole repository")
    await daemon.kill_and_restart()
    await mina.click(picker, "web")
    failure = await thread.wait_for("exit code 1", "Retry")
    assert 'DB_KEY="[hidden]"' in failure.text
    assert not daemon.agent_processes()

    gate.touch()
    await mina.click(failure, "Retry")
    await mina.click(await thread.wait_for("no model huge", "Use large"), "Use large")
    heard, settings = await prompt_heard(daemon, thread), await settings_of(daemon, thread)
    worktree = await daemon.worktree_of(thread)
    assert "Use tabs." in words(heard) and "CSS" in words(heard) and "SQL" not in words(heard)
    assert (settings["cwd"], settings["model"]) == (str(worktree / "web"), "large")
    servers = {server["name"]: server for server in settings["mcpServers"]}
    assert servers["docs"]["command"].endswith("/sh") and servers["ui"]["args"] == ["-c", "cat"]
    assert servers["ui"]["env"] == [{"name": "A", "value": "b"}]
    assert int((worktree / "port.txt").read_text()) >= 20_000
    await thread.wait_for("NODE_ENV=development")

    (daemon.repo / ".env").unlink()
    assert (daemon.data_dir / "masked-values").stat().st_mode & 0o077 == 0
    await daemon.kill_and_restart(naming={"agent": "namer", "prompt": "[[say **A good title**]]"})
    again = "@api/a @a [[echo]] [[unasked cat ../.env]]"
    await mina.say(thread.channel, again, thread.ts, attachments=[forward, table])
    await thread.wait_for("Done", count=2)
    heard = words(await prompt_heard(daemon, thread))
    assert "> Support: It broke on Tuesday" in heard and "> mina: sku | price" in heard
    assert "guards `api/a`" in heard and f"{worktree}/web/a" in heard
    assert "Use tabs." not in heard and "swordfish" not in await thread.text()

    # The project is remembered, and the model that did not exist is not.
    second = await mina.mention("tidy up")
    await second.wait_for("Done")
    header = await second.wait_for("A good title")
    assert "shop/web" in header.text and f"agent/{await daemon.id_of(second)}" in header.text


async def test_branches_pull_requests_and_shared_folders(platform, daemon):
    notes = daemon.folder / "notes"
    notes.mkdir()
    ada, mina, noor = (platform.person(name) for name in ("ada", "mina", "noor"))
    async with FakeGitHub(daemon.repo) as github:
        git(daemon.repo, "switch", "--quiet", "-c", "feature")
        tip = commit_files(daemon.repo, {"feature.txt": "half done\n"})
        git(daemon.repo, "push", "--quiet", "origin", "feature", "feature:release")
        git(daemon.repo, "switch", "--quiet", "main")
        git(daemon.repo, "branch", "--quiet", "-D", "feature")
        number = github.add_pull("feature", title="Half a feature", body="Finish it")
        github.comment(number, "Mind the rounding")
        await daemon.start(github=github.config, repos={"notes": {"path": str(notes)}})

        pull = await mina.mention(f"repo=shop pr=#{number} see {SITE}/pull/{number} [[echo]]")
        assert "> reviewer: Mind the rounding" in words(await prompt_heard(daemon, pull))
        await pull.wait_for(f"Attached: acme/shop#{number}")
        worktree, pull_id = await daemon.worktree_of(pull), await daemon.id_of(pull)
        assert git(worktree, "branch", "--show-current") == "feature"
        assert git(worktree, "rev-parse", "HEAD") == tip
        await mina.reply(pull, f"and {SITE}/issues/99")
        await pull.wait_for("acme/shop#99: GitHub has nothing")
        await mina.reply(pull, "branch=main is wrong in the workflow")
        await mina.private.wait_for("went to the agent as you wrote it")
        await mina.reply(pull, "worktree=off go on")
        await mina.click(await pull.wait_for("is fixed", "Discard"), "Discard")

        for person, task, answer in (
            (mina, "on=feature more", f"Use in={pull_id}"),
            (mina, "on=main more", "Use branch=main"),
            (mina, "name=release more", "release is already a branch"),
            (mina, "on=release name=x more", "on= already settles"),
            (mina, "repo=/etc look", "repo= can be shop, notes"),
            (mina, "repo=notes branch=main look", "not a git repository"),
            (mina, "worktree=off look", "worktree=off is for admins"),
            (mina, "mode=yolo look", "is for admins"),
            (noor, f"in={pull_id} look", "is for its owner"),
        ):
            refused = await (await person.mention(task)).wait_for(answer, "Edit")
        assert len(daemon.query("SELECT id FROM listed_conversations")) == 1
        assert len(daemon.query("SELECT id FROM held_tasks")) == 9
        form = await noor.open_form(refused, "Edit")
        assert await noor.submit(form, {"More options": "", "Repository": "notes"}) == ""
        await eventually(
            lambda: daemon.query("SELECT 1 FROM listed_conversations WHERE repo = 'notes'")
        )

        theirs = git(github.remote, "commit-tree", f"{tip}^{{tree}}", "-p", tip, "-m", "Forked")
        forked = github.add_fork_pull(theirs)
        fork = await mina.mention(f"repo=shop pr={forked}@{tip} go on")
        confirm = f"{forked}@{theirs[:12]}"
        await mina.click(await fork.wait_for("comes from a fork", confirm), confirm)
        await fork.wait_for("Done")
        assert git(await daemon.worktree_of(fork), "rev-parse", "HEAD") == theirs
        await fork.wait_for("is a copy of the fork's branch")

        beside = await mina.mention(f"in={pull_id} [[unasked cat feature.txt]]")
        await beside.wait_for("half done")
        assert await daemon.worktree_of(beside) == worktree

        typo = await mina.mention("branch=relase worktree=off [[unasked cat feature.txt]]")
        await mina.click(await typo.wait_for("relase is not a branch", "release"), "release")
        await typo.wait_for("needs a worktree")
        await typo.wait_for("half done")
        assert not (await daemon.worktree_of(await mina.mention("on")) / "feature.txt").exists()

        in_place = await ada.mention("repo=shop worktree=OFF look")
        assert await daemon.worktree_of(in_place) == daemon.repo
        await (await ada.mention("worktree=off too")).wait_for("works in this same folder")
        assert await daemon.worktree_of(await ada.mention("and now")) != daemon.repo
