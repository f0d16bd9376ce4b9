"""An admin installs, upgrades, sets up and removes agents."""

import asyncio
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.chat import eventually, everywhere
from tests.support.model_server.profiles import PROFILES
from tests.support.real_agents import require, use_real_agent
from tests.support.registry import BROKEN, WORKS, serve_registry, tarball, zipped


@pytest.fixture
async def registry():
    async with serve_registry() as served:
        yield served


def installs(daemon):
    return sorted(found.name[:-7] for found in daemon.data_dir.glob("agents/installs/*"))


async def listed(daemon, *args):
    code, output = await daemon.cli("agents", "--json", *args)
    assert code == 0, output
    return {agent["name"]: agent for agent in json.loads(output[output.index("[\n") :])}


@everywhere
async def test_from_an_install_to_an_uninstall(platform, daemon, registry):
    registry.publish("otter", "1.0.0", tarball({"bin/agent": WORKS}), env={"BUILD": "one"})
    registry.publish("elk", "2.0.0", b"MZ", ".zip", platform="windows-x86_64")
    registry.entries["torn"] = {"id": "torn", "version": 3}
    await daemon.start()
    ada, mina = platform.person("ada"), platform.person("mina")
    desk = await ada.mention(f"!agents registry add Team {registry.url}")
    assert "'torn'" in (await desk.wait_for("team lists 2 agents")).text
    await ada.reply(desk, "!agents all", mention=True)
    offers = await desk.wait_for("unsupported on this platform", "Install")
    await mina.click(offers, "Install", row="otter")
    await mina.private.wait_for("for admins")

    go_on = asyncio.Event()
    registry.halfway = go_on.wait
    await ada.click(offers, "Install", row="otter")
    await desk.wait_for("Downloading…")
    go_on.set()
    await desk.wait_for("Installed otter 1.0.0")
    thread = await mina.mention("agent=Otter Remember the kettle [[unasked echo Build $BUILD.]]")
    await thread.wait_for("Build one.")

    registry.publish("otter", "1.1.0", zipped({"bin/agent": WORKS}), ".zip", env={"BUILD": "two"})
    await ada.reply(desk, "!Agents Upgrade `otter`", mention=True)
    await ada.click(await desk.wait_for("affects 1 conversation, 1 with", "Upgrade"), "Upgrade")
    await desk.wait_for("Upgraded to otter 1.1.0")
    await mina.reply(thread, "[[recall]] [[unasked echo Build $BUILD.]]")
    assert "Remember the kettle" in (await thread.wait_for("Build two.")).text

    await ada.reply(desk, "!agents pin otter 1.0.0", mention=True)
    await desk.wait_for("Switched to otter 1.0.0")
    await ada.reply(desk, "!agents upgrade otter", mention=True)
    await desk.wait_for("is pinned to 1.0.0")
    await mina.reply(desk, "!agents", mention=True)
    agents = await desk.wait_for("1.0.0 (pinned) · 1.1.0 in the registry")
    await ada.click(agents, "Disable", row="otter")
    await ada.private.wait_for("otter is off")
    await mina.reply(thread, "[[unasked echo Build $BUILD again.]]")
    refused = await thread.wait_for("is turned off", "Retry")
    await ada.reply(desk, "!agents enable otter", mention=True)
    await desk.wait_for("otter is enabled")
    await mina.click(refused, "Retry")
    await thread.wait_for("Build one again.")

    await ada.click(agents, "Settings", row="otter")
    form = await ada.open_form(await ada.private.wait_for("Agent otter", "Edit"), "Edit")
    assert "line 2, column 2" in await ada.submit(form, {"Meta": '{"a": 1,\n oops}'})
    assert await ada.submit(form, {"Meta": "{“tone”: “dry”}"}) == ""
    await ada.click(await ada.private.wait_for("Waiting for Apply", "Apply"), "Apply")
    await ada.private.wait_for("Applied to otter")
    await mina.reply(thread, "[[settings]]")
    assert "tone" not in (await thread.wait_for("Settings:")).text
    await mina.click(await thread.wait_for("Repository"), "Restart the agent")
    await thread.wait_for("mina restarted the agent")
    await mina.reply(thread, "[[settings]]")
    await thread.wait_for('"_meta": {"tone": "dry"}')

    await ada.reply(desk, "!agents uninstall otter", mention=True)
    await ada.click(await desk.wait_for("Uninstall otter?", "Uninstall"), "Uninstall")
    await ada.private.wait_for("Uninstalled otter 1.0.0, 1.1.0")
    assert installs(daemon) == []


@pytest.mark.parametrize("platform", ["web"], indirect=True)
async def test_a_first_agent_is_offered_and_bad_downloads_change_nothing(
    platform, daemon, registry
):
    good = tarball({"bin/agent": WORKS})
    registry.publish("gemini", "1.0.0", good, env={"SCRIPT": '{"errors": {"session/new": -32000}}'})
    (npm := daemon.home / "npm").write_text("#!/bin/sh\nenv > ~/npm-env; exit 1\n")
    npm.chmod(0o755)
    daemon.env |= {"PATH": f"{daemon.home}:/usr/bin:/bin", "npm_config_loglevel": "warn"}
    holders = ("THREADHAND_GITHUB__TOKEN", "NPM_CONFIG_COPY", "GEMINI_API_KEY")
    daemon.env |= dict.fromkeys(holders, "a-token-of-the-bot")
    await daemon.start(default_agent=None, agents=None)
    ada = platform.person("ada")
    assert (await daemon.cli("agents", "registry", "add", "team", registry.url))[0] == 0
    home = await ada.home()
    assert "No coding agent was found" in home.text and "Demo (scripted)" in home.text
    await ada.click(home, "Try the demo")
    await eventually(lambda: daemon.query("SELECT 1 FROM conversations WHERE agent = 'demo'"))
    await ada.click(home, "Install", row="Codex")
    assert "has no usable agent codex" in (await ada.home()).text
    await ada.click(home, "Install", row="Gemini")

    async def offer_has_gone():
        return "No coding agent" not in (await ada.home()).text

    await eventually(offer_has_gone)
    desk = await ada.mention("!agents check gemini")
    unready = await desk.wait_for("Gemini is not signed in", "Retry")
    assert unready.links["The agent's site"] == "https://geminicli.com/docs"

    registry.list("otter", "1.0.0", npx={"package": "otter@1.0.0"})
    await ada.reply(desk, "!agents install otter")
    await desk.wait_for("Nothing was installed")
    given = (daemon.home / "npm-env").read_text()
    assert "npm_config_loglevel=warn" in given and "a-token" not in given

    async def drop():
        return False

    for why, data, halfway, extra in (
        ("does not match the registry's checksum", good, None, {"sha256": "0" * 64}),
        ("was cut off", good, drop, {"sha256": None}),
        ("leaves the agent's folder", tarball({"bin/agent": WORKS, "../../x": b""}), None, {}),
    ):
        registry.publish("gemini", "2.0.0", data, **extra)
        registry.halfway = halfway
        await ada.reply(desk, "!agents upgrade gemini")
        await ada.click(await desk.wait_for("from 1.0.0 to 2.0.0", "Upgrade"), "Upgrade")
        assert "version 1.0.0 stays in use" in (await desk.wait_for(why, "Retry")).text
        assert installs(daemon) == ["gemini-1.0.0"]

    code, output = await daemon.cli("agents", "upgrade", "gemini")
    assert code == 1 and "--yes" in output
    stalled = asyncio.Event()

    async def stall():
        await stalled.wait()
        return False

    registry.halfway = stall
    await ada.click(await desk.wait_for("from 1.0.0 to 2.0.0", "Upgrade"), "Upgrade")
    await eventually(lambda: len(installs(daemon)) == 2)
    await daemon.kill()
    stalled.set()
    registry.is_down = True
    assert (await listed(daemon, "--all"))["gemini"]["available"] == "2.0.0"
    await daemon.start()
    await desk.wait_for("restarted before this had ended", "Retry")
    await eventually(lambda: installs(daemon) == ["gemini-1.0.0"])
    await ada.reply(desk, "!agents all")
    await desk.wait_for("answered 503. This is the copy from")
    for order, answer in {
        "remove public": "built in, and stays",
        "use public": "The active registry is public",
        "use team": "The active registry is team",
    }.items():
        await ada.reply(desk, f"!agents registry {order}")
        await desk.wait_for(answer)
    await ada.reply(desk, "!agents registry remove team")
    await desk.wait_for("The active registry is public", count=2)


async def test_a_real_agent_from_npm_outlives_a_broken_upgrade(
    platform, daemon, registry, model_url
):
    cache = os.environ.get("THREADHAND_TEST_NPM_CACHE")
    require(cache and Path(cache).is_dir(), "No npm cache: run `make agents`.")
    config = use_real_agent(daemon, "gemini", model_url)
    folders = daemon.env["PATH"].split(os.pathsep)
    path = os.pathsep.join(each for each in folders if not shutil.which("gemini", path=each))
    daemon.env["PATH"] = config["agents"]["gemini"]["env"]["PATH"] = path
    # The cache is looked up under the address that filled it.
    asked = subprocess.check_output(["npm", "config", "get", "registry"], text=True).strip()
    daemon.env |= {"npm_config_cache": cache, "npm_config_registry": asked}
    daemon.env["npm_config_offline"] = "true"
    gemini = PROFILES["gemini"]
    registry.list(
        "gemini",
        gemini.version,
        npx={"package": f"{gemini.package}@{gemini.version}", "args": ["--acp"]},
    )
    await daemon.start(**config, isolation="sandbox")
    ada, mina = platform.person("ada"), platform.person("mina")
    desk = await ada.mention(f"!agents registry add team {registry.url}")
    await ada.reply(desk, "!agents install gemini", mention=True)
    await eventually(lambda: desk.find(f"Installed gemini {gemini.version}"), desk.text, 120)
    thread = await mina.mention("Remember the kettle [[say Noted.]]")
    await thread.wait_for("Completed")

    registry.publish("gemini", "9.9.9", tarball({"bin/agent": BROKEN}))
    await ada.reply(desk, "!agents upgrade gemini", mention=True)
    await ada.click(await desk.wait_for("affects 1 conversation", "Upgrade"), "Upgrade")
    failed = await desk.wait_for(f"Rolled back: version {gemini.version} stays in use")
    assert "undefined symbol" in failed.text
    assert (await listed(daemon))["gemini"]["state"] == "running"

    await mina.click(await thread.wait_for("Repository"), "End the agent")
    await thread.wait_for("mina ended the agent")
    await mina.reply(thread, "[[recall]]")
    await thread.wait_for("Earlier: From mina:\nRemember the kettle")
    assert installs(daemon) == [f"gemini-{gemini.version}"]
