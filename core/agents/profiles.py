"""What differs between agents, as data. An agent without a profile works on the protocol alone."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

MCP_SERVER = "threadhand"
"""The name under which agents know the bot's own tools."""


@dataclass(frozen=True)
class Profile:
    label: str
    command: tuple[str, ...] = ()
    site: str = ""
    registry_id: str = ""
    """What the public registry calls it, if not by its name here."""
    shares_well: bool = False
    """A further session in one process costs little, so sharing is recommended."""
    moves: bool = False
    """A session that is reloaded or forked in another folder is known to work there."""
    variables: tuple[str, ...] = ()
    """Patterns of the variables that it reads, passed on by default."""
    state: tuple[str, ...] = ()
    """Its files and folders under HOME."""
    resume: str = ""
    """Resumes the session `{id}` in a terminal."""
    asking_mode: str | None = None
    """The mode in which a person, not another model, grants permission."""
    asking_env: Mapping[str, str] = field(default_factory=dict)
    asking_meta: Mapping[str, Any] = field(default_factory=dict)
    plan_option: str | None = None
    """The option that is set to `plan` for plan mode, where that is not a mode."""
    command_in_title: bool = False
    noise: str | None = None
    """A pattern of reply text that is really a status line."""


PROFILES = {
    "claude": Profile(
        "Claude",
        ("claude-agent-acp",),
        site="https://code.claude.com/docs",
        registry_id="claude-acp",
        moves=True,
        variables=("ANTHROPIC_*", "CLAUDE_*"),
        state=(".claude", ".claude.json"),
        resume="claude --resume {id}",
        asking_mode="default",
        asking_env={"CLAUDE_CODE_ENABLE_TODO_TOOLS": "1"},
        # A worktree's own settings could stop it asking, and in plan mode a model would judge.
        asking_meta={
            "claudeCode": {
                "options": {
                    "settingSources": ["user"],
                    "settings": {"useAutoModeDuringPlan": False},
                }
            }
        },
    ),
    "codex": Profile(
        "Codex",
        ("codex-acp",),
        site="https://developers.openai.com/codex",
        registry_id="codex-acp",
        moves=True,
        shares_well=True,
        variables=("OPENAI_*", "CODEX_*"),
        state=(".codex",),
        resume="codex resume {id}",
        asking_mode="workspace-write",
        plan_option="collaboration_mode",
    ),
    "gemini": Profile(
        "Gemini",
        ("gemini", "--acp"),
        site="https://geminicli.com/docs",
        variables=("GEMINI_*", "GOOGLE_*"),
        state=(".gemini",),
        resume="gemini --resume {id}",
        asking_mode="default",
        command_in_title=True,
        noise=r"\[MODE_UPDATE\] \w+",
    ),
    "opencode": Profile(
        "OpenCode",
        ("opencode", "acp"),
        site="https://opencode.ai/docs",
        shares_well=True,
        variables=("OPENCODE_*", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY"),
        state=(".config/opencode", ".local/share/opencode", ".local/state/opencode"),
        resume="opencode --session {id}",
        asking_mode="build",
        asking_env={
            "OPENCODE_PERMISSION": json.dumps({"*": "ask"}),
            "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
            # Asking for everything would turn plan mode's ban on edits into a question.
            "OPENCODE_CONFIG_CONTENT": json.dumps(
                {"agent": {"plan": {"permission": {"edit": "deny"}}}}
            ),
        },
    ),
    "copilot": Profile(
        "Copilot", ("copilot", "--acp"), registry_id="github-copilot-cli", variables=("COPILOT_*",)
    ),
    "cursor": Profile("Cursor", ("cursor-agent", "acp"), variables=("CURSOR_*",)),
    "goose": Profile("Goose", ("goose", "acp"), variables=("GOOSE_*",)),
    "qwen": Profile(
        "Qwen", ("qwen", "--acp"), registry_id="qwen-code", variables=("QWEN_*", "DASHSCOPE_*")
    ),
    "kimi": Profile("Kimi", ("kimi", "acp"), variables=("KIMI_*",)),
    "kiro": Profile("Kiro", ("kiro-cli", "acp"), variables=("KIRO_*",)),
    "junie": Profile("Junie", ("junie", "--acp=true"), variables=("JUNIE_*",)),
}
