"""Each effect of shipping is in the audit, whatever becomes of the next step."""

from datetime import datetime
from zoneinfo import ZoneInfo

from tests.support.github import FakeGitHub
from tests.support.repos import add_remote, commit_files, git


def audited(daemon):
    sql = "SELECT subject FROM audit WHERE decision LIKE '%ship%' ORDER BY id"
    return [row[0] for row in daemon.query(sql)]


async def test_a_push_is_audited_when_github_then_refuses(platform, daemon):
    async with FakeGitHub(daemon.repo) as github:
        await daemon.start(github=github.config)
        mina = platform.person("mina")
        thread = await mina.mention("name=cart [[write cart.txt one]]")
        await thread.wait_for("1 file changed")
        github.lacks["/pulls"] = "pull_requests=write"

        await mina.reply(thread, "!pr")

        await thread.wait_for("is pushed, but no pull request was opened")
        asked, committed, pushed = audited(daemon)
        assert asked == "Committing and pushing" and committed.startswith("Committed ")
        assert pushed.startswith("Pushed cart to origin")
        await daemon.stop()


async def test_a_commit_is_audited_when_its_push_fails(platform, daemon):
    remote = add_remote(daemon.repo)
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention("name=cart [[write cart.txt one]]")
    await thread.wait_for("1 file changed")
    (remote / "hooks/pre-receive").write_text("#!/bin/sh\necho Closed today; exit 1\n")
    (remote / "hooks/pre-receive").chmod(0o755)

    await mina.reply(thread, "!pr")

    await thread.wait_for("Closed today")
    assert [subject.split()[0] for subject in audited(daemon)] == ["Committing", "Committed"]


async def test_a_merge_is_audited_at_the_operators_time(platform, daemon):
    add_remote(daemon.repo)
    await daemon.start(digest={"timezone": "Asia/Kolkata"})
    mina = platform.person("mina")
    thread = await mina.mention("name=cart [[say Ready.]]")
    await thread.wait_for("No files changed")
    commit_files(daemon.repo, {"news.txt": "one\n"})
    git(daemon.repo, "push")

    await mina.reply(thread, "!sync")

    await thread.wait_for("Synced")
    [[at]] = daemon.query("SELECT at FROM audit WHERE subject = 'Merged origin/main into cart'")
    there = datetime.fromtimestamp(at, ZoneInfo("Asia/Kolkata"))
    last = (await daemon.cli("audit"))[1].splitlines()[-1]
    assert last.startswith(f"{there:%Y-%m-%d %H:%M:%S}") and "Merged origin/main" in last
