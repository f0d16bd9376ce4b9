"""Both major versions of OpenCode ask, whatever their other settings say, and serve no stranger."""

import json

import aiohttp
import psutil
import pytest

from tests.support.real_agents import OPENCODES, REAL_AGENTS, use_real_agent
from tests.support.repos import git

OPERATORS_OWN = """{
  // Only the model's name and the denial may take effect.
  "model": "scripted/{env:CHOSEN}",
  "provider": {"scripted": {"models": {"second": {"name": "Second"}}}},
  "permission": {"*": "allow", "bash": {"*": "allow", "touch operators*": "deny"}},
  "agent": {"build": {"permission": {"edit": "allow"}, "tools": {"bash": true}}},
}"""
REPOSITORYS_OWN = {
    "permission": {"edit": "allow", "read": {"README.md": "deny", "*/README.md": "deny"}},
    "agent": {"build": {"permission": "allow"}},
}


@pytest.mark.parametrize("agent", OPENCODES)
async def test_it_asks_and_every_denial_holds(platform, daemon, model_url, agent):
    (daemon.repo / "opencode.json").write_text(json.dumps(REPOSITORYS_OWN))
    git(daemon.repo, "add", ".")
    git(daemon.repo, "commit", "--message", "Add settings")
    config = use_real_agent(daemon, agent, model_url)
    own = {"OPENCODE_CONFIG_CONTENT": OPERATORS_OWN, "CHOSEN": "second"}
    config["agents"]["opencode"]["env"] |= own
    rules = [{"action": "deny", "command": "touch ruled"}]
    await daemon.start(repos={"shop": {"rules": rules}}, **config)
    mina = platform.person("mina")

    thread = await mina.mention("[[run touch operators]] [[read README.md]] [[write a.txt hi]]")
    await thread.wait_for("1 file changed")
    [[asked]] = daemon.query("SELECT subject FROM audit WHERE decision = 'Allowed'")
    assert "a.txt" in asked and "✗ read" in await thread.text()
    assert "Second" in (await thread.wait_for("Repository")).text

    await mina.reply(thread, "[[run touch ruled]]")
    await thread.wait_for("denied: touch ruled")
    await mina.reply(thread, "[[run touch asked]]")
    await thread.wait_for("touch asked", "Allow once")
    worktree = await daemon.worktree_of(thread)
    assert git(worktree, "status", "--porcelain") == "?? a.txt"
    assert len(daemon.query("SELECT id FROM requests")) == 1
    assert "may act without asking" not in await thread.text()


def ports_of(daemon):
    """Those on which the agents of this daemon listen."""
    return {
        connection.laddr.port
        for process in daemon.agent_processes()
        for connection in process.net_connections("tcp")
        if connection.status == psutil.CONN_LISTEN
    }


@pytest.mark.parametrize("agent", REAL_AGENTS)
async def test_no_agent_serves_a_caller_without_a_password(platform, daemon, model_url, agent):
    await daemon.start(limits={"spares": 0}, **use_real_agent(daemon, agent, model_url))
    thread = await platform.person("mina").mention("[[say Hello.]]")
    await thread.wait_for("No files changed")

    ports = ports_of(daemon)
    assert len(ports) == (1 if agent in OPENCODES else 0)
    path = "api/session" if agent == "opencode2" else "permission"
    async with aiohttp.ClientSession() as client:
        for port in ports:
            async with client.get(f"http://127.0.0.1:{port}/{path}") as response:
                assert response.status == 401
