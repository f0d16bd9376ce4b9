"""A right is checked when it is used, against today's config."""

import json

from tests.support.chat import eventually, everywhere, in_chat
from tests.support.repos import add_remote, commit_files

BUSY, AT_WORK = "[[settings]] [[wait never]]", '"model"'


def only(platform, *names):
    return [platform.person(name).key for name in names]


def authors(daemon):
    return [row[0] for row in daemon.query("SELECT author_name FROM turns ORDER BY started_at")]


async def save_draft(person, task):
    thread = await person.mention("!new")
    form = await person.open_form(
        await thread.wait_for(button="New conversation"), "New conversation"
    )
    await person.submit(form, {"Task": task, "When": "Save as a draft"})
    return thread, await thread.wait_for(task, "Start")


@everywhere
async def test_the_queued_message_of_someone_since_removed_is_not_run(platform, daemon):
    await daemon.start()
    mina, noor = platform.person("mina"), platform.person("noor")
    thread = await mina.mention(BUSY)
    await thread.wait_for(AT_WORK)
    await noor.reply(thread, "[[write noor.txt hers]]")
    await thread.wait_for("Queued")

    await daemon.kill_and_restart(access={"members": only(platform, "mina")})

    refused = await thread.wait_for("noor no longer has access", "Retry")
    assert not (await daemon.worktree_of(thread) / "noor.txt").exists()
    await mina.click(refused, "Retry")
    await thread.wait_for("1 file changed")
    assert authors(daemon) == ["mina", "noor", "mina"]


async def test_a_queued_message_waits_while_its_authors_groups_are_unknown(platform, daemon):
    mina, eve = platform.person("mina"), platform.person("eve")
    platform.space.groups["S1"] = [eve.key.partition(":")[2]]
    await daemon.start(access={"members": [mina.key, "slack:group:S1"]})
    thread = await mina.mention(BUSY)
    await thread.wait_for(AT_WORK)
    await eve.reply(thread, "[[write eve.txt hers]]")
    await thread.wait_for("Queued")

    await daemon.kill()
    platform.server.fail("usergroups.list", 503)
    await daemon.start()

    await thread.wait_for("1 file changed")
    assert "no longer has access" not in await thread.text()


@in_chat
async def test_a_draft_runs_as_whoever_starts_it(platform, daemon):
    await daemon.start()
    mina, noor = platform.person("mina"), platform.person("noor")
    pressed, draft = await save_draft(mina, "First [[echo]]")
    await noor.click(draft, "Start")
    assert "From noor" in (await pressed.wait_for("Prompt:")).text

    answered, _ = await save_draft(mina, "Second [[echo]]")
    await noor.reply(answered, "go on")
    assert "From noor" in (await answered.wait_for("Prompt:")).text


@in_chat
async def test_what_a_former_approver_allowed_is_asked_again(platform, daemon):
    await daemon.start(repos={"shop": {"approvers": only(platform, "noor")}})
    mina, noor = platform.person("mina"), platform.person("noor")
    thread = await mina.mention("[[run touch marker]]")
    await noor.click(await thread.wait_for(button="Allow once"), "Allow for this conversation")
    await thread.wait_for("Done")
    await mina.reply(thread, "[[run touch marker]]")
    await thread.wait_for("Done", count=2)

    await daemon.kill_and_restart(repos={"shop": {"approvers": []}})
    await mina.reply(thread, "[[run touch marker]]")

    await thread.wait_for("touch marker", "Allow once")


async def test_a_removed_owners_request_goes_on_when_an_admin_allows_it(platform, daemon):
    await daemon.start()
    mina, ada = platform.person("mina"), platform.person("ada")
    thread = await mina.mention("[[run touch marker]] [[run touch other]]")
    approval = await thread.wait_for("touch marker", "Allow once")

    await daemon.kill_and_restart(access={"members": only(platform, "noor")})
    await ada.click(approval, "Allow once")

    assert (await thread.wait_for("touch other", "Allow once")).pinged == {"ada"}
    assert (await daemon.worktree_of(thread) / "marker").exists()


async def test_a_wider_mode_ends_with_the_right_of_whoever_chose_it(platform, daemon):
    await daemon.start()
    mina, ada = platform.person("mina"), platform.person("ada")
    thread = await mina.mention("[[say Ready.]]")
    await thread.wait_for("Done")
    await ada.reply(thread, "!mode yolo")
    await thread.wait_for("ada set the mode")

    await daemon.kill_and_restart(access={"admins": only(platform, "noor")})
    await mina.reply(thread, "[[settings]]")

    await thread.wait_for("has left the mode yolo")
    await thread.wait_for('"mode": "default"')


async def test_the_main_checkout_closes_to_a_member_with_the_config(platform, daemon):
    await daemon.start(repos={"shop": {"allow_worktree_off": True}})
    mina = platform.person("mina")
    thread = await mina.mention("worktree=off [[say Ready.]]")
    await thread.wait_for("Done")

    await daemon.kill_and_restart(repos={"shop": {"allow_worktree_off": False}})
    await mina.reply(thread, "[[write late.txt no]]")

    await thread.wait_for("main checkout of shop is for admins")
    assert not (daemon.repo / "late.txt").exists()


async def test_a_former_admins_queued_command_is_not_run(platform, daemon):
    commands = [{"name": "config", "description": "Settings"}]
    offer = json.dumps(
        {"sessionUpdate": "available_commands_update", "availableCommands": commands}
    )
    await daemon.start()
    ada = platform.person("ada")
    thread = await ada.mention(f"[[update {offer}]] {BUSY}")
    await thread.wait_for(AT_WORK)
    await ada.reply(thread, "!/config trust all")
    await eventually(lambda: len(authors(daemon)) == 2)

    await daemon.kill_and_restart(access={"admins": [], "members": only(platform, "ada")})

    await thread.wait_for("changes the agent itself, is for admins")


async def test_settings_that_a_former_admin_trusted_are_asked_about_again(platform, daemon):
    commit_files(daemon.repo, {".gemini/settings.json": "{}"})
    await daemon.start(agents={"gemini": daemon.config["agents"]["scripted"]})
    mina, ada = platform.person("mina"), platform.person("ada")
    thread = await mina.mention("agent=gemini [[say Ready.]]")
    await ada.click(await thread.wait_for(button="Trust these files"), "Trust these files")
    await thread.wait_for("Done")

    await daemon.kill_and_restart(access={"admins": only(platform, "noor")})
    await mina.reply(thread, "[[say Again.]]")

    assert (await thread.wait_for(button="Trust these files")).pinged == {"noor"}


async def test_a_commit_that_waited_is_refused_once_its_person_is_not_the_owner(platform, daemon):
    hook, go = add_remote(daemon.repo) / "hooks/pre-receive", daemon.folder / "go"
    hook.write_text(f"#!/bin/sh\nuntil [ -e {go} ]; do sleep 0.05; done\n")
    hook.chmod(0o755)
    await daemon.start()
    mina, noor = platform.person("mina"), platform.person("noor")
    thread = await mina.mention("[[write cart.txt one]]")
    await thread.wait_for("1 file changed")
    try:
        await mina.reply(thread, "!pr")
        await mina.reply(thread, "!commit")
        await thread.wait_for("Committing for mina")
        await mina.reply(thread, f"!owner {noor.mention_of()}")
        await thread.wait_for("handed this conversation to noor")
    finally:
        go.touch()

    await thread.wait_for("Only this conversation's owner")


async def test_admins_are_notified_while_the_owner_is_out_of_the_members_group(platform, daemon):
    mina, noor, ada = map(platform.person, ("mina", "noor", "ada"))
    platform.space.groups["S1"] = [mina.id, noor.id]
    await daemon.start(access={"members": ["slack:group:S1"]})
    thread = await mina.mention("Work\n[[run touch a]] [[run touch b]] [[run touch c]]")
    first = await thread.wait_for("touch a", "Allow once")

    await platform.space.set_group("S1", [noor.id])
    await ada.click(first, "Allow once")
    second = await thread.wait_for("touch b", "Allow once")
    await platform.space.set_group("S1", [mina.id, noor.id])
    await ada.click(second, "Allow once")
    third = await thread.wait_for("touch c", "Allow once")

    assert [card.pinged for card in (first, second, third)] == [{"mina"}, {"ada"}, {"mina"}]
