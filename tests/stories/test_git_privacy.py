"""A conversation's files and commits reach no other conversation through git."""

from tests.support.chat import in_chat
from tests.support.repos import git

LOOK = "git cat-file --batch-all-objects --batch | grep -a 'let g[o]'; git branch -a; echo Looked."
WORK = (
    "[[unasked echo 'let go in March' > plan.md; git add .; git commit -qm Plan;"
    " echo 'let go in May' > draft.md]]"
)


async def delete(person, thread):
    await person.click(await thread.wait_for(button="Delete"), "Delete")
    await person.click(await person.private.wait_for("transcript", "Delete"), "Delete")
    await thread.wait_for("deleted this conversation")


@in_chat
async def test_nothing_of_a_direct_message_is_readable_elsewhere(platform, daemon):
    await daemon.start(isolation="sandbox")
    mina, noor = platform.person("mina"), platform.person("noor")
    secret = await mina.direct_message(f"name=reorganise {WORK}")
    await secret.wait_for("2 files changed")
    assert git(daemon.repo, "show", "reorganise:plan.md") == "let go in March"

    async def look():
        thread = await noor.mention(f"[[unasked {LOOK}]]")
        said = (await thread.wait_for("main\nLooked.")).text
        assert "let go in" not in said and "reorganise" not in said

    await look()
    await delete(mina, secret)
    await look()


async def test_an_unpublished_branch_is_a_base_only_for_those_who_may_read_it(platform, daemon):
    await daemon.start()
    mina, noor = platform.person("mina"), platform.person("noor")
    secret = await mina.direct_message(f"name=reorganise {WORK}")
    await secret.wait_for("2 files changed")
    refused = await noor.mention("branch=reorganise [[unasked cat plan.md]]")
    await refused.wait_for("is not a branch of shop that you can use")

    await delete(mina, secret)
    refused = await noor.mention("on=reorganise [[unasked cat plan.md]]")
    await refused.wait_for("is not a branch of shop that you can use")
    allowed = await mina.direct_message("on=reorganise [[unasked cat plan.md]]")
    await allowed.wait_for("let go in March")
