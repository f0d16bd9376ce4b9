"""What an operator does: watch the daemon, back it up and examine it."""

import json
import resource

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from tests.support.chat import eventually
from tests.support.daemon import SCRIPTED_AGENT
from tests.support.discord.driver import Driver as Discord
from tests.support.real_agents import use_real_agent

TOKEN = "a-token-for-the-scraper"


async def test_logs_metrics_and_health(platform, daemon):
    await daemon.start(web={"enabled": True, "metrics_token": TOKEN}, log={"format": "json"})
    mina = platform.person("mina")
    done = await mina.mention("Private words [[say Hello.]]")
    await done.wait_for("Completed")
    await (await mina.mention("[[run touch marker.txt]]")).wait_for("marker.txt", "Allow once")

    async with aiohttp.ClientSession(daemon.console_url) as web:
        bearer = {"Authorization": f"Bearer {TOKEN}"}
        for path, headers in [("/metrics", {"Authorization": "Bearer é"}), ("/", bearer)]:
            assert (await web.get(path, headers=headers)).status == 401
        assert (await web.get("/metrics")).status == 401
        assert (await web.get("/healthz")).status == 200

        async def scrape():
            text = await (await web.get("/metrics", headers=bearer | {"Host": "bot:1"})).text()
            samples = (s for family in text_string_to_metric_families(text) for s in family.samples)
            return {" ".join([s.name, *s.labels.values()]): s.value for s in samples}

        assert (await scrape()).items() >= {
            "threadhand_platform_up slack": 1,
            "threadhand_conversations completed": 1,
            "threadhand_conversations approval": 1,
            "threadhand_open_requests": 1,
            "threadhand_processes agent": 2,
            "threadhand_turns_total done": 1,
            "threadhand_turn_seconds_count": 1,
        }.items()

        async def is_down():
            return (await web.get("/healthz")).status == 503

        conversation_id, pid = await daemon.id_of(done), daemon.process.pid
        _, most = usual = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (2**14, most))  # Room for the log alone.
        await mina.reply(done, "[[say Nothing was lost.]]")
        await eventually(is_down)
        assert (await scrape())["threadhand_disk_full"] == 1
        code, said = await daemon.cli("doctor")
        assert code == 1 and "no room to write its store" in said
        resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)
        await done.wait_for("Nothing was lost.")
        assert not await is_down()

        await platform.server.close()
        await eventually(is_down)
        assert (await scrape())["threadhand_platform_up slack"] == 0

    lines = [json.loads(line) for line in daemon.log.splitlines()]
    ended = next(line for line in lines if line["message"] == "Turn ended")
    assert (ended["conversation"], ended["outcome"]) == (conversation_id, "done")
    assert "Private words" not in daemon.log


async def test_a_backup_made_while_running_restores_and_repeats_nothing(platform, daemon):
    await daemon.start()
    mina, backup = platform.person("mina"), daemon.folder / "copy.db"
    thread = await mina.mention("Remember the pebble [[run echo once >> count.txt]]")
    card = await thread.wait_for("count.txt", "Allow once")
    await mina.reply(thread, "[[unasked echo queued >> count.txt]]")
    await thread.wait_for("Queued")
    assert await daemon.cli("backup", backup) == (0, f"{backup}\n")
    assert backup.stat().st_mode & 0o077 == 0

    await mina.click(card, "Allow once")
    await mina.reply(thread, "[[unasked echo later >> count.txt; echo Counted.]]")
    await thread.wait_for("Counted.")
    await mina.reply(thread, "[[run touch stale.txt]]")
    stale = await thread.wait_for("stale.txt", "Allow once")
    assert "Another daemon" in (await daemon.cli("backup", "--restore", backup))[1]
    await daemon.stop()
    (daemon.data_dir / "threadhand.db").write_text("The disk failed.")
    assert (await daemon.cli("backup", "--restore", backup))[0] == 0

    await daemon.start()
    await mina.reply(thread, "[[recall]] [[run touch fresh.txt]]")
    await thread.wait_for("Earlier: From mina:\nRemember the pebble")
    fresh = await thread.wait_for("touch fresh.txt", "Allow once")
    await mina.click(stale, "Allow once")
    await mina.click(fresh, "Reject")
    await thread.wait_for("Not allowed")
    worktree = await daemon.worktree_of(thread)
    assert (worktree / "count.txt").read_text() == "once\nqueued\nlater\n"


async def test_doctor_names_each_fault_with_its_fix(platform, daemon, model_url):
    discord = Discord()
    await discord.start()
    daemon.configure(isolation="sandbox", **discord.config())
    daemon.configure(**use_real_agent(daemon, "claude", model_url))
    (daemon.data_dir / "agents").mkdir(parents=True)
    off = {name: {"disabled": True} for name in ("codex", "gemini", "opencode")}
    (daemon.data_dir / "agents/agents.json").write_text(json.dumps({"agents": off}))
    code, said = await daemon.cli("doctor")
    assert code == 0 and "ok    slack" in said and "ok    discord" in said, said
    assert "scripted starts and opens a session" in said and "starts and is signed in" in said

    platform.server.scopes.remove("files:read")
    discord.server.message_content = False
    key, signed_out = "a-key-that-stays-secret", {"SCRIPT": '{"errors": {"session/new": -32000}}'}
    daemon.configure(
        agents={
            "claude": {"env": {"ANTHROPIC_API_KEY": None}},
            "out": {"command": SCRIPTED_AGENT, "env": signed_out},
            "broken": {"command": ["sh", "-c", "echo bad $KEY >&2"], "env": {"KEY": key}},
        },
        repos={"shop": {"rules": [{"action": "deny", "command": "rm"}]}},
        container={"engine": "absent-engine", "images": ["one"]},
    )
    code, said = await daemon.cli("doctor", "--json")
    await discord.close()
    findings = json.loads(said)
    faults = {each["topic"]: each for each in findings if each["verdict"] == "fault"}
    assert code == 1 and set(faults) == {"slack", "discord", "claude", "out", "broken", "isolation"}
    assert all("not signed in" in faults[name]["text"] for name in ("claude", "out"))
    assert "bad" in faults["broken"]["output"]
    assert any(each["topic"] == "rules" for each in findings)
    assert all(each["fix"] for each in findings if each["verdict"] != "ok")
    settings = daemon.config["slack"] | daemon.config["discord"]
    tokens = [value for name, value in settings.items() if "token" in name]
    assert not any(secret in said for secret in (key, *tokens))
