"""Approvals, plans and questions, as the people in a thread meet them."""

import asyncio
import json

import pytest

from tests.support.chat import eventually, everywhere
from tests.support.looking import shell
from tests.support.repos import git


def elicit(message, *required, **properties):
    schema = {"type": "object", "properties": properties, "required": required}
    return (
        f"[[elicit {json.dumps({'mode': 'form', 'message': message, 'requestedSchema': schema})} ]]"
    )


def one_of(*values, **more):
    return {"type": "string", "enum": values, **more}


async def no_agent_is_left(daemon):
    await eventually(lambda: not daemon.agent_processes())


@everywhere
async def test_approvals_plans_and_questions(platform, daemon):
    mina, noor, ada = (platform.person(name) for name in ("mina", "noor", "ada"))
    rules = [
        {"action": "allow", "command": "echo *"},
        {"action": "deny", "command": "rm"},
        {"action": "second_person", "command": "git tag"},
    ]
    daemon.script_agent(steering=True)
    await daemon.start(repos={"shop": {"rules": rules}})

    # A plan: changes by a reply, then approval. The reply of an agent that cannot ask is a plan.
    thread = await mina.mention("mode=plan Tidy up [[plan Step one: **sweep**.]]")
    first = await thread.wait_for("sweep", "Request changes")
    assert first.buttons == ["Approve", "Request changes"]
    await mina.reply(thread, "Mop too [[say Sweep, then mop.]]")
    assert (await thread.wait_for("mina: Request changes")).buttons == []
    await mina.click(await thread.wait_for("Sweep, then mop.", "Approve"), "Approve")
    await thread.wait_for("Done")

    # Rules pass an edit and a command, deny one, and leave the rest to people.
    await mina.reply(
        thread,
        "[[write a.txt hi]] [[run echo fine]] [[run echo a; rm -r dist]]"
        " [[run touch b]] [[run touch b]] [[run touch c]] [[run touch never]]",
    )
    card = await thread.wait_for("touch b", "Allow for this conversation")
    assert card.buttons == [
        "Allow once",
        "Allow for this conversation",
        "Reject",
        "Reject with a note",
    ]
    await thread.wait_for("repos.shop.rules[1] denied: echo a; rm -r dist")
    await thread.wait_for("Not allowed: q.")
    await mina.reply(thread, "yes, go ahead")
    await thread.wait_for("Queued")
    worktree = await daemon.worktree_of(thread)
    assert (worktree / "a.txt").exists() and not (worktree / "b").exists()
    await mina.click(card, "Allow for this conversation")
    form = await mina.open_form(await thread.wait_for("touch c", "Reject"), "Reject with a note")
    await mina.submit(form, {"What should it do instead?": "Tag it [[run git tag v1]]"})

    card = await thread.wait_for("someone other than who asked", "Allow once")
    assert "Allow for this conversation" not in card.buttons
    await mina.click(card, "Allow once")
    await mina.private.wait_for("needs someone other than who asked")
    await ada.click(card, "Allow once")
    await thread.wait_for("ada: Allow once")
    assert await shell(mina, thread, "git tag") == "v1"
    assert not (worktree / "c").exists() and not (worktree / "never").exists()

    # Whoever steers the turn has asked too.
    await mina.reply(thread, "[[say Steer me.]] [[say Go on.]] [[steered]] [[run git tag v2]]")
    await thread.wait_for("Steer me.Go on.")
    await ada.reply(thread, "!steer Tag it again")
    card = await thread.wait_for("git tag v2", "Allow once")
    await ada.click(card, "Allow once")
    await ada.private.wait_for("needs someone other than who asked")
    await ada.click(card, "Reject")
    await thread.wait_for("ada: Reject")

    # Questions: one click, a typed reply, a form whose fields keep their own choices, and a link.
    link = {
        "mode": "url",
        "message": "Sign in",
        "url": "https://example.com/in",
        "elicitationId": "e",
    }
    await mina.reply(
        thread,
        elicit("Which colour?", colour=one_of("red", "blue"), other={"type": "string"})
        + elicit("How many?", "n", n={"type": "integer", "title": "Count", "maximum": 9})
        + elicit(
            "Your order",
            "size",
            size=one_of("S", "L", title="Size"),
            base=one_of("thin", "deep", title="Base"),
            tops={"type": "array", "title": "Tops", "items": one_of("egg", "ham", "fig")},
            hot={"type": "boolean", "title": "Hot"},
            mail={"type": "string", "title": "Mail", "format": "email"},
        )
        + f"[[elicit {json.dumps(link)}]]",
    )
    card = await thread.wait_for("Which colour?", "blue")
    await thread.wait_for("Waiting on your answer")
    await noor.click(card, "red")
    await noor.private.wait_for("owner")
    await mina.click(card, "blue")
    await thread.wait_for('"content": {"colour": "blue"}')
    await thread.wait_for("How many?", "Answer")
    await mina.reply(thread, "12")
    await thread.wait_for("Count needs a whole number, at most 9")
    await mina.reply(thread, "7")
    await thread.wait_for('"content": {"n": 7}')
    form = await mina.open_form(await thread.wait_for("Your order", "Answer"), "Answer")
    assert (form.fields["Size"], form.fields["Base"]) == (["S", "L"], ["thin", "deep"])
    order = {"Size": "L", "Base": "thin", "Tops": ["egg", "fig"], "Hot": "No"}
    assert "Mail needs an email address" in await mina.submit(form, order | {"Mail": "nowhere"})
    assert await mina.submit(form, order | {"Mail": "a@example.com"}) == ""
    await thread.wait_for('{"size": "L", "base": "thin", "tops": ["egg", "fig"], "hot": false,')
    card = await thread.wait_for("Sign in", "I have opened it")
    assert card.links == {"Open the link": "https://example.com/in"}
    await mina.click(card, "I have opened it")
    await thread.wait_for('Answer: {"action": "accept"}')


async def test_requests_wait_without_an_agent(platform, daemon):
    mina, noor, eve = (platform.person(name) for name in ("mina", "noor", "eve"))
    platform.space.groups["S1"] = [eve.key.partition(":")[2]]
    await daemon.start(
        limits={"waiting_seconds": 0.2, "conversation_budget": 2},
        repos={"shop": {"approvers": ["slack:group:S1"]}},
    )
    thread = await mina.mention("[[run echo 1 >> n]] [[run echo 2 >> n]]")
    card = await thread.wait_for("echo 1", "Allow once")
    await no_agent_is_left(daemon)
    await thread.wait_for("Awaiting approval")
    await noor.click(card, "Allow once")
    await asyncio.gather(mina.click(card, "Allow once"), eve.click(card, "Allow once"))
    card = await thread.wait_for("echo 2", "Allow once")
    assert (await daemon.worktree_of(thread) / "n").read_text() == "1\n"

    async def losers():
        told = await mina.private.text() + await eve.private.text()
        return told.count("has already answered: Allow once")

    assert await eventually(losers) == 1

    await mina.reply(thread, "stop")
    await thread.wait_for("Withdrawn")
    await mina.click(card, "Allow once")
    await mina.private.wait_for("withdrawn")
    await thread.wait_for("Stopped by mina")

    # `ask_person` returns at once, and its answer is a prompt.
    asking = json.dumps({"question": "Tea or coffee?", "choices": ["Tea", "Coffee"]})
    await mina.reply(thread, f"[[tool ask_person {{}}]] [[tool ask_person {asking} ]]")
    await thread.wait_for("Tool error: question: Field required")
    await thread.wait_for("They have been asked")
    await daemon.kill_and_restart()
    code, listed = await daemon.cli("answer", "--json")
    (request,) = json.loads(listed)
    assert request["answers"] == ["Tea", "Coffee", "Something else", "Decline"]
    assert await daemon.cli("answer", request["conversation"], "tea") == (0, "Answered: Tea\n")
    await thread.wait_for("Operator: Tea")
    await thread.wait_for("OK")

    # A spent budget holds the next message back, whole.
    usage = {"sessionUpdate": "usage_update", "used": 1, "size": 9}
    usage["cost"] = {"amount": 2.5, "currency": "USD"}
    await mina.reply(thread, f"[[update {json.dumps(usage)}]] [[say Spent.]]")
    await mina.reply(thread, "[[say Onward.]] [[recall]]")
    card = await thread.wait_for("$2.50 of $2.00", "Continue")
    assert not await thread.find("Onward.Earlier")
    await eve.click(card, "Continue")
    assert "Operator answered: Tea" in (await thread.wait_for("Onward.Earlier")).text

    code, audit = await daemon.cli("audit", request["conversation"])
    assert code == 0 and "Allow once (an earlier answer)  echo 1 >> n" in audit
    assert "local:operator  Tea  Tea or coffee?" in audit


async def test_awkward_requests_still_reach_a_person(platform, daemon):
    await daemon.start()
    mina, ada, slack = platform.person("mina"), platform.person("ada"), platform.server
    calls = [{"kind": kind, "title": f"Try {kind}"} for kind in ("other", "fetch", "switch_mode")]
    long = "echo " + "x" * 20_000 + " the end"
    thread = await mina.mention(
        f"[[wait go]] {elicit('Ready?')}"
        + "".join(f"[[call {json.dumps(call)}]]" for call in calls)
        + f"[[run {long}]] [[write ../outside.txt hi]] [[say Waiting.]] [[wait on]]"
        + elicit("Still there?")
        + "[[write late hi]]"
    )
    await thread.wait_for("In progress")
    worktree = await daemon.worktree_of(thread)
    slack.fail("chat.postMessage", 503, times=2)
    (worktree / "go").touch()
    await mina.click(await thread.wait_for("Ready?", "Yes"), "Yes")
    for call in calls:
        await mina.click(await thread.wait_for(call["title"], "Reject"), "Reject")
    assert (await thread.wait_for_file("command.sh")).decode() == long
    await mina.click(await thread.wait_for("only the start", "Reject"), "Reject")
    await mina.click(await thread.wait_for("leads to", "Reject"), "Reject")
    await thread.wait_for("Waiting.")
    assert len(await thread.find("A question from")) == 1
    assert "cancelled" not in await thread.text()

    # The thread stops taking posts, so the card comes as a direct message.
    slack.fail("chat.postMessage", "is_archived")
    (worktree / "on").touch()
    await mina.private.wait_for(f"(shop, {await daemon.id_of(thread)})")
    await mina.click(await mina.private.wait_for("Still there?", "Yes"), "Yes")
    await eventually((worktree / "late").exists)
    assert not (worktree.parent / "outside.txt").exists()

    # A plan made in the main checkout moves to a worktree of its own.
    await (await mina.mention("mode=yolo go wild")).wait_for("for admins")
    thread = await ada.mention("worktree=off mode=plan [[say 1. Add it]]")
    await thread.wait_for("1. Add it")
    card = await thread.wait_for("Add it", "Implement in a separate worktree")
    await ada.click(card, "Implement in a separate worktree")
    await thread.wait_for("OK")
    await ada.reply(thread, "[[write new.txt hi]] [[recall]] [[settings]]")
    said = (await thread.wait_for('"mode": "default"')).text
    assert "Earlier: ada approved your plan. You are now in a new worktree" in said
    assert (await daemon.worktree_of(thread) / "new.txt").exists()
    assert git(daemon.repo, "status", "--porcelain") == ""


@pytest.mark.parametrize("platform", ["web"], indirect=True)
async def test_the_demo_plans_asks_edits_and_runs_across_a_restart(platform, daemon):
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention("agent=demo Buy milk")
    await mina.click(await thread.wait_for("Buy milk", "Approve"), "Approve")
    card = await thread.wait_for("How shall I write it?", "As a to-do")
    await daemon.kill_and_restart()
    await mina.click(card, "As a to-do")
    await mina.click(await thread.wait_for("wc -l NOTES.md", "Allow once"), "Allow once")
    await thread.wait_for("1 file changed")
    assert (
        await daemon.worktree_of(thread) / "NOTES.md"
    ).read_text() == "# Notes\n\n- [ ] Buy milk\n"
    assert len(daemon.query("SELECT id FROM requests")) == 3
