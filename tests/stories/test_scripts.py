"""`threadhand task`, from a script."""

import asyncio
import json

from tests.support.chat import eventually


async def test_a_script_starts_continues_and_waits(platform, daemon):
    code, output = await daemon.cli("task", "anything")
    assert code == 1 and "threadhand run" in output
    channel, ada = platform.channel("general"), platform.person("ada")
    platform.named("general").shared = True
    await daemon.start(limits={"waiting_seconds": 0.1}, access={"shared_channels": [channel]})

    task = "\ufeffname=from-cron Tidy up\r\n[[run touch tidy.txt]]".encode()
    waiting = asyncio.create_task(
        daemon.cli("task", "-", "--channel", channel, "--wait", "--json", stdin=task)
    )
    (thread,) = await eventually(platform.threads)
    card = await thread.wait_for("touch tidy.txt", "Allow once")
    await eventually(lambda: daemon.query("SELECT 1 FROM turns WHERE outcome = 'waiting'"))
    await ada.click(card, "Allow once")
    code, output = await waiting
    result = json.loads(output[output.index("{") :])
    assert (code, result["branch"], result["files"]) == (0, "from-cron", ["tidy.txt"])

    code, output = await daemon.cli("task", "--to", result["id"], "--wait", "[[say Second.]]")
    assert code == 0 and output.endswith("Second.\n")
    await thread.wait_for("Second.")
    code, output = await daemon.cli("task", "--to", result["id"], "--wait", "[[error -32000]]")
    assert code == 1 and "is not signed in" in output

    async def is_listed_as_signed_out():
        return "is not signed in" in (await daemon.cli("agents"))[1]

    await eventually(is_listed_as_signed_out)

    platform.channel("partners")
    platform.named("partners").shared = True
    for args, why in (
        (("--channel", platform.channel("partners")), "outside the organisation"),
        (("--channel", "general"), "slack:C123"),
        (("--repo", "nope"), "`shop`"),
        (("--to", "nope"), "no conversation `nope`"),
    ):
        code, output = await daemon.cli("task", "Hello", *args)
        assert code == 1 and why in output
    assert len(daemon.query("SELECT id FROM listed_conversations")) == 1

    race = ("--agent", "scripted:2", "--channel", channel, "--wait", "--json", "[[say Ran.]]")
    code, output = await daemon.cli("task", *race)
    assert [each["reply"] for each in json.loads(output[output.index("[\n") :])] == ["Ran."] * 2
    await (await platform.threads())[1].wait_for("2 of 2 finished", "Keep this one")
