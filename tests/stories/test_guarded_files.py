"""A file of keys that a turn wrote, or one that a rule guards, leaves by no way out."""

import json
import re

from tests.support.chat import everywhere
from tests.support.github import FakeGitHub
from tests.support.repos import add_remote, commit_files, git
from tests.support.web.client import Client

PRIVATE = {"shop": {"rules": [{"action": "deny", "kind": "read", "path": "private/**"}]}}
WRITES = (
    "[[unasked for name in .env private/pay; do echo sword''fish >> $name; done;"
    " echo fill-me-in > .env.example; echo engine-strict >> .npmrc]]"
)
"""Only the guarded files hold `swordfish`; the prompt does not."""


async def start_with_guarded_changes(platform, daemon):
    commit_files(daemon.repo, {".npmrc": "fund=false\n", "private/pay": "1\n"})
    remote = add_remote(daemon.repo)
    await daemon.start(repos=PRIVATE)
    thread = await platform.person("mina").mention(WRITES)
    await thread.wait_for("4 files changed")
    return thread, remote


@everywhere
async def test_a_diff_only_names_a_guarded_file(platform, daemon):
    daemon.configure(web={"enabled": True})
    thread, _ = await start_with_guarded_changes(platform, daemon)
    await platform.person("mina").reply(thread, "!diff")
    diff = await thread.wait_for("Whole branch against")
    assert diff.text.count("guarded, so not shown") == 2
    await thread.wait_for("+fill-me-in")
    assert "+engine-strict" in await thread.text() and "swordfish" not in await thread.text()

    guest = Client(link := diff.links["Open the review page"])
    page = await (await guest.get(link)).text()
    for address in re.findall('data-address="([^"]+)', page):
        page += await (await guest.get(f"{daemon.console_url}{address}&as=whole")).text()
    await guest.close()
    assert "fund=false" in page and "This file is guarded" in page and "swordfish" not in page


async def test_no_other_way_shows_a_guarded_file(platform, daemon):
    thread, _ = await start_with_guarded_changes(platform, daemon)
    mina = platform.person("mina")
    await mina.reply(thread, '@.env [[echo]] [[tool post_file {"path": ".env"}]]')
    await thread.wait_for("may hold keys, so it was not posted")
    await thread.wait_for("may hold keys, so it is not attached")
    await mina.reply(thread, "!show .env.example")
    await thread.wait_for("fill-me-in")
    await mina.reply(thread, "!show .npmrc")
    await thread.wait_for("fund=false")
    assert "swordfish" not in await thread.text()


async def test_the_protocol_log_leaves_out_what_is_written_to_a_guarded_file(platform, daemon):
    await daemon.start()
    mina = platform.person("mina")
    named = {"sessionUpdate": "tool_call", "toolCallId": "1", "title": "Read"}
    result = {"sessionUpdate": "tool_call_update", "toolCallId": "1", "rawOutput": "swordfish"}
    updates = [json.dumps(named | {"rawInput": {"file_path": ".env"}}), json.dumps(result)]
    script = " ".join(f"[[update {update}]]" for update in updates)
    thread = await mina.mention(script.replace("swordfish", r"sword\u0066ish"))
    await thread.wait_for("Done")
    await mina.reply(thread, "!export protocol")
    log = await thread.wait_for_file(f"protocol-{await daemon.id_of(thread)}.jsonl")
    assert b'"rawOutput": "[hidden]"' in log and b"swordfish" not in log


async def test_an_approval_does_not_show_what_is_written_to_a_file_of_keys(platform, daemon):
    await daemon.start(repos={"shop": {"rules": [{"action": "second_person", "kind": "edit"}]}})
    thread = await platform.person("mina").mention("Set it up\n[[write .env A=swordfish]]")
    approval = await thread.wait_for("is guarded, so what is written there is not shown")
    assert ".env" in approval.text and "swordfish" not in await thread.text()
    await platform.person("ada").click(approval, "Allow once")
    await thread.wait_for("1 file changed")


@everywhere
async def test_a_commit_leaves_guarded_files_out_and_says_so(platform, daemon):
    thread, remote = await start_with_guarded_changes(platform, daemon)
    mina, worktree = platform.person("mina"), await daemon.worktree_of(thread)
    await mina.reply(thread, "!commit")
    committed = await thread.wait_for("Committed")
    assert "Left out, as guarded" in committed.text and "private/pay" in committed.text
    assert "unguarded" in committed.text
    await mina.reply(thread, "!commit")
    await thread.wait_for("There is nothing to commit")
    await mina.reply(thread, "!push")
    assert "Not committed" not in (await thread.wait_for("Pushed")).text

    pushed = git(remote, "diff", "--name-only", "main", f"agent/{await daemon.id_of(thread)}")
    assert pushed.split() == [".env.example", ".npmrc"]
    assert (worktree / ".env").read_text() == "swordfish\n"
    assert (worktree / "private/pay").read_text() == "1\nswordfish\n"


async def test_a_push_does_not_publish_what_the_agent_committed_of_them(platform, daemon):
    commit_files(daemon.repo, {"old/test.pem": "Shared on purpose\n"})
    remote = add_remote(daemon.repo)
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention(
        "[[unasked echo A=1 > .env; git mv old new; git add .env; git commit -qm One;"
        " git rm -q --cached .env; git commit -qm Two; touch a.key; git add a.key; git reset -q"
        " $(git commit-tree -p HEAD -p HEAD~2 -m Merge $(git write-tree))]]"
    )
    await thread.wait_for("Done")
    await mina.reply(thread, "!push")
    refused = await thread.wait_for("so nothing was pushed")
    assert ".env\na.key" in refused.text and "test.pem" not in refused.text
    assert "unguarded" in refused.text
    assert git(remote, "branch", "--list", "agent/*") == ""

    await mina.reply(thread, "[[unasked git reset HEAD~3; git add old new; git commit -m Move]]")
    await thread.wait_for("Done", count=2)
    await mina.reply(thread, "!push")
    await thread.wait_for("Pushed")


async def test_a_pull_request_leaves_a_guarded_file_out_and_waits_while_a_commit_has_one(
    platform, daemon
):
    async with FakeGitHub(daemon.repo) as github:
        await daemon.start(github=github.config)
        mina = platform.person("mina")
        thread = await mina.mention("name=cart [[write .env A=1]]")
        await thread.wait_for("1 file changed")
        await mina.reply(thread, "!pr")
        assert ".env" in (await thread.wait_for("but for guarded files")).text

        await mina.reply(thread, "[[write cart.txt one]]")
        await thread.wait_for("1 file changed", count=2)
        await mina.reply(thread, "!pr")
        assert "Left out, as guarded" in (await thread.wait_for("#1 opened")).text

        await mina.reply(thread, "[[unasked git add .env; git commit -qm Keys]]")
        await thread.wait_for("Done", count=3)
        await mina.reply(thread, "!pr")
        await thread.wait_for("so nothing was pushed")
        assert git(daemon.repo, "diff", "--name-only", "main", "origin/cart") == "cart.txt"
        await daemon.stop()


async def test_a_reviewer_gets_no_guarded_file(platform, daemon):
    thread, _ = await start_with_guarded_changes(platform, daemon)
    await platform.person("mina").reply(thread, "!review [[echo]] [[unasked cat .env private/pay]]")
    await thread.wait_for("Review by")
    said = await (await platform.threads())[-1].text()
    assert "+fill-me-in" in said and "swordfish" not in said


async def test_a_file_that_a_branch_already_published_is_not_withheld_there(platform, daemon):
    remote = add_remote(daemon.repo)
    git(daemon.repo, "switch", "-c", "feature")
    commit_files(daemon.repo, {".npmrc": "fund=false\n"})
    git(daemon.repo, "push", "origin", "feature")
    commit_files(daemon.repo, {"draft.env": "A=1\n"})
    git(daemon.repo, "switch", "main")
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention("on=feature [[unasked echo audit=false >> .npmrc]]")
    await thread.wait_for("1 file changed")

    await mina.reply(thread, "!commit")
    assert "guarded" not in (await thread.wait_for("Committed to")).text
    await mina.reply(thread, "!push")
    refused = await thread.wait_for("so nothing was pushed")
    assert "draft.env" in refused.text and ".npmrc" not in refused.text
    assert git(remote, "show", "feature:.npmrc") == "fund=false"
