"""A major version of an agent that was never tried is not assumed to ask."""

import json

import pytest


def pose_as_claude(daemon, version):
    greeting = {"protocolVersion": 1, "agentInfo": {"name": "claude", "version": version}}
    daemon.script_agent(results={"initialize": greeting})
    agents = {"claude": daemon.config["agents"].pop("scripted")}
    return {"default_agent": "claude", "agents": agents}


@pytest.mark.parametrize(("version", "warnings"), [("0.200.0", 0), ("7.0.0", 2)])
async def test_doctor_doubts_it_and_its_rules(platform, daemon, version, warnings):
    rules = [{"action": "deny", "command": "rm"}]
    daemon.configure(repos={"shop": {"rules": rules}}, **pose_as_claude(daemon, version))
    _, said = await daemon.cli("doctor", "--json")
    findings = [each for each in json.loads(said) if each["topic"] in ("claude", "rules")]
    texts = [each["text"] for each in findings if each["verdict"] == "warn"]
    assert len(texts) == warnings, said
    if warnings:
        assert "Claude 7.0.0 may act without asking" in texts[0] and "may not hold" in texts[1]


async def test_the_thread_is_told_once(platform, daemon):
    await daemon.start(**pose_as_claude(daemon, "7.0.0"))
    mina = platform.person("mina")
    thread = await mina.mention("[[say One.]]")
    await mina.reply(thread, "[[say Two.]]")
    await thread.wait_for("No files changed", count=2)
    assert len(await thread.find("Claude 7.0.0 may act without asking")) == 1
