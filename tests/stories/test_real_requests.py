"""One story with each real agent, in the sandbox, spread over the three adapters.

It goes from a mention through a plan, a question and an approval across a crash, to a follow-up.
"""

import json

import pytest

from tests.support.chat import eventually
from tests.support.model_server import script
from tests.support.real_agents import ALLOW, OPENCODES, REAL_AGENTS, use_real_agent
from tests.support.repos import git

_QUESTION = json.dumps({"question": "Which colour?", "choices": ["red", "blue"]})
ASK = dict.fromkeys(("claude", "codex"), "[[ask Which colour? | red | blue]]")
ASK |= dict.fromkeys((*OPENCODES, "gemini"), f"[[todo A | B]] [[tool ask_person {_QUESTION} ]]")
ADAPTERS = {"codex": "discord", "opencode": "web"}
OWN_SETTINGS = {
    "claude": (".claude/settings.local.json", '{"permissions": {"allow": ["Bash"]}}'),
    "opencode": ("opencode.json", '{"agent": {"build": {"permission": {"bash": "allow"}}}}'),
    "codex": (".codex/rules/own.rules", 'prefix_rule(pattern=["true"], decision="allow")'),
    "gemini": (".gemini/settings.json", '{"tools": {"allowed": ["web_fetch"]}}'),
}
OWN_SETTINGS["opencode2"] = OWN_SETTINGS["opencode"]


@pytest.fixture
def heard(monkeypatch):
    """All that the model was sent with each request."""
    requests, play = [], script._play

    def listen(turn, conversation):
        requests.append("\n".join(entry.text for entry in conversation.history))
        return play(turn, conversation)

    monkeypatch.setattr(script, "_play", listen)
    return requests


@pytest.mark.parametrize(
    ("agent", "platform"),
    [(agent, ADAPTERS.get(agent, "slack")) for agent in REAL_AGENTS],
    indirect=["platform"],
)
async def test_a_real_agent_plans_asks_and_waits(platform, daemon, model_url, heard, agent):
    settings = dict.fromkeys(("CLAUDE.md", "AGENTS.md", "GEMINI.md"), "Mind the gap.")
    for name, text in (*settings.items(), OWN_SETTINGS[agent]):
        (daemon.repo / name).parent.mkdir(parents=True, exist_ok=True)
        (daemon.repo / name).write_text(text)
    git(daemon.repo, "add", "--force", ".")
    git(daemon.repo, "commit", "--message", "Add settings")
    await daemon.start(isolation="sandbox", **use_real_agent(daemon, agent, model_url))
    mina, ada = platform.person("mina"), platform.person("ada")
    thread = await mina.mention("mode=plan Plan it [[plan First sweep, then mop.]]")
    if agent in ("codex", "gemini"):
        card = await thread.wait_for(OWN_SETTINGS[agent][1], "Trust these files")
        await mina.click(card, "Trust these files")
        await mina.private.wait_for("for admins")
        assert not daemon.agent_processes()
        await ada.click(card, "Trust these files")
    await mina.click(await thread.wait_for("First sweep, then mop.", "Approve"), "Approve")
    await thread.wait_for("Done")
    assert "Mind the gap." in heard[-1]

    await mina.reply(thread, ASK[agent])
    await mina.click(await thread.wait_for("Which colour?", "blue"), "blue")
    await thread.wait_for("Done", count=2)
    assert any(
        answer in heard[-1] for answer in ("answered: blue", '="blue"', '"answer":"blue"')
    ), heard[-1][-600:]

    once = "mktemp once.XXXX && git add a.txt && git commit -qm Pebble"
    await mina.reply(
        thread, f"[[write a.txt hi]] [[read README.md]] [[run {once}]] [[run touch other.txt]]"
    )
    card = await thread.wait_for("mktemp once.XXXX", ALLOW[agent])
    worktree = await daemon.worktree_of(thread)
    assert not list(worktree.glob("once.*"))
    await daemon.kill_and_restart()
    await mina.click(card, ALLOW[agent])
    card = await thread.wait_for("touch other.txt", ALLOW[agent])
    assert len(list(worktree.glob("once.*"))) == 1 and (worktree / "a.txt").exists()
    assert "# Shop" in heard[-1], "It read a file, which Codex does in a sandbox of its own."

    form = await mina.open_form(card, "Reject with a note")
    await mina.submit(form, {"What should it do instead?": "Leave it [[say Left it.]]"})
    await thread.wait_for("Done", count=3)
    await eventually(lambda: "mina says:\nLeave it" in heard[-1])
    assert not (worktree / "other.txt").exists()
    assert git(worktree, "log", "-1", "--format=%s") == "Pebble"
    assert git(daemon.repo, "status", "--porcelain") == ""

    await mina.reply(thread, "[[recall]]")
    await thread.wait_for("From mina:\nPlan it")

    if agent == "gemini":  # It alone refuses to open what it takes for ignored by git.
        ((turn_id,),) = daemon.query("SELECT max(id) + 1 FROM turns")
        files = {"big.log": (b"needle\n" + b"x" * 110_000, "text/plain")}
        path = f".threadhand-attachments/{turn_id}-0/big.log"
        await mina.reply(thread, f"[[read {path}]]", files=files)
        await thread.wait_for("needle")
    kinds = [kind for (kind,) in daemon.query("SELECT kind FROM requests WHERE kind != 'settings'")]
    assert kinds == ["plan", "question", "approval", "approval"]
