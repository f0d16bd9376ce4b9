"""What differs between agents, as data. An agent without a profile works on the protocol alone."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from core.agents import opencode
from core.processes.launch import Workspace

MCP_SERVER = "threadhand"
"""The name under which agents know the bot's own tools."""
CallShapes = tuple[Mapping[str, str], ...]
"""Each has patterns, by a dotted path into a tool call, that all have to match."""
ASK_PERSON_CALLS: CallShapes = (
    {"kind": "other|", "title": rf"(mcp_+)?{MCP_SERVER}(_+|: |/|\.)ask_person"},
)
_READS = "reads files in its folder unasked"
_LOOKS = "runs `ls`, `cat` and other commands that only read unasked"


@dataclass(frozen=True)
class Profile:
    label: str
    command: tuple[str, ...] = ()
    site: str = ""
    other_programs: tuple[str, ...] = ()
    """Further names under which its program is installed."""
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
    sign_in: tuple[str, ...] = ()
    """Files there that hold only its sign-in, which an isolated agent may renew."""
    resume: str = ""
    """Resumes the session `{id}` in a terminal."""
    database: tuple[str, str] | None = None
    """Where all its sessions are in one file: the variable that names it, and its path in HOME."""
    asking_mode: str | None = None
    """The mode in which a person, not another model, grants permission."""
    asking_env: Mapping[str, str] = field(default_factory=dict)
    make_asking_env: Callable[[Mapping[str, str], Workspace], Mapping[str, str]] | None = None
    """For variables that depend on its other ones, or on its folder."""
    asking_meta: Mapping[str, Any] = field(default_factory=dict)
    tried: tuple[int, ...] = ()
    """The major versions that have been seen to ask as this says."""
    plan_option: str | None = None
    """The option that is set to `plan` for plan mode, where that is not a mode."""
    submits_plans: bool = False
    """Whether its plan mode has an approval step."""
    plan_title: str | None = None
    """The pattern of a plan request's title, where that only names the plan's file."""
    plan_files: str = ""
    """Where under HOME it writes its plans."""
    reloads_elsewhere: bool = False
    """Whether a session can go on in another folder."""
    asks_questions: bool = False
    """If not, it is given `ask_person`."""
    harmless: CallShapes = ()
    """Its calls of `ask_person` and of its own to-do list."""
    obeyed: tuple[str, ...] = ()
    """Patterns of files in a worktree that can stop it asking, and that it cannot ignore."""
    instructions: tuple[str, ...] = ()
    """Files that it would read by itself, were it not told to ignore the worktree's settings."""
    unasked: Mapping[str, str] | None = None
    """What it does without asking in its asking mode, by tool kind. None: unknown.

    `look` stands for the commands that only read.
    """
    details_follow: bool = False
    """A call's input may come in an update just after the request for it."""
    command_in_title: bool = False
    cwd_in_text: str | None = None
    """The pattern by which a command's description begins with its folder."""
    noise: str | None = None
    """A pattern of reply text that is really a status line."""

    def doubt_about(self, version: str) -> str | None:
        """A sentence, if this says how the agent asks but may not hold for that version."""
        major = re.match(r"v?([0-9]+)\.", version)
        if not self.tried or (major and int(major[1]) in self.tried):
            return None
        tried = " and ".join(f"{each}.x" for each in self.tried)
        which = f"{self.label} {version}" if version else f"{self.label} gives no version, and"
        return f"{which} may act without asking: Threadhand has been tried only with {tried}."


PROFILES = {
    "claude": Profile(
        "Claude",
        ("claude-agent-acp",),
        site="https://code.claude.com/docs",
        registry_id="claude-acp",
        moves=True,
        variables=("ANTHROPIC_*", "CLAUDE_*"),
        state=(".claude", ".claude.json"),
        sign_in=(".claude/.credentials.json",),
        resume="claude --resume {id}",
        tried=(0,),
        asking_mode="default",
        # Without the second, a `cd` would move all later commands, and no request would say so.
        asking_env={
            "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1",
            "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1",
        },
        submits_plans=True,
        plan_files=".claude/plans/*.md",
        reloads_elsewhere=True,
        asks_questions=True,
        harmless=({"name": "TodoWrite|Task(Create|Get|List|Update)"},),
        instructions=("CLAUDE.md", ".claude/CLAUDE.md"),
        unasked={"read": _READS, "search": "searches there unasked", "look": _LOOKS},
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
        sign_in=(".codex/auth.json",),
        resume="codex resume {id}",
        tried=(2,),
        asking_mode="workspace-write",
        plan_option="collaboration_mode",
        submits_plans=True,
        reloads_elsewhere=True,
        asks_questions=True,
        obeyed=(".codex/rules/*.rules", ".codex/config.toml", ".codex/hooks.json"),
        unasked={
            "read": "reads any file unasked",
            "search": "searches unasked",
            "edit": "edits its folder and `/tmp` unasked",
            "delete": "deletes there unasked",
            "move": "moves files there unasked",
            "execute": "asks only for commands that leave its own sandbox",
        },
    ),
    "gemini": Profile(
        "Gemini",
        ("gemini", "--acp"),
        site="https://geminicli.com/docs",
        variables=("GEMINI_*", "GOOGLE_*"),
        state=(".gemini",),
        sign_in=(".gemini/oauth_creds.json",),
        resume="gemini --resume {id}",
        tried=(0,),
        asking_mode="default",
        # In a folder that it does not trust, it drops all MCP tools without a word.
        asking_env={"GEMINI_CLI_TRUST_WORKSPACE": "true"},
        # It passes `.env` to its commands, where `BASH_ENV` makes an unasked `ls` run anything.
        obeyed=(".gemini/settings.json", ".gemini/policies/*", ".gemini/.env", ".env"),
        submits_plans=True,
        plan_title=r"Requesting plan approval for: (.+)",
        plan_files=".gemini/tmp/*/plans/*.md",
        harmless=({"toolCallId": rf"(mcp_{MCP_SERVER}_ask_person|write_todos)__.+"},),
        unasked={"read": _READS, "search": "searches there unasked", "look": _LOOKS},
        command_in_title=True,
        cwd_in_text=r"\[(?:in|current working directory) (.+?)\](?= \(|$)",
        noise=r"\[MODE_UPDATE\] \w+",
    ),
    "opencode": Profile(
        "OpenCode",
        ("opencode", "acp"),
        site="https://opencode.ai/docs",
        other_programs=("opencode2",),
        shares_well=True,
        variables=("OPENCODE_*", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY"),
        state=(".config/opencode", ".local/share/opencode", ".local/state/opencode"),
        resume="opencode --session {id}",
        database=("OPENCODE_DB", ".local/share/opencode/opencode.db"),
        tried=(1, 2),
        asking_mode="build",
        harmless=({"kind": "other", "title": f"{MCP_SERVER}_ask_person|todowrite"},),
        instructions=("AGENTS.md",),
        unasked={"edit": "empties a file unasked by a redirection with no program"},
        details_follow=True,
        make_asking_env=opencode.asking_variables,
    ),
    "copilot": Profile(
        "Copilot", ("copilot", "--acp"), registry_id="github-copilot-cli", variables=("COPILOT_*",)
    ),
    "cursor": Profile(
        "Cursor",
        ("cursor-agent", "acp"),
        "https://cursor.com/docs/cli/acp",
        variables=("CURSOR_*",),
    ),
    "goose": Profile("Goose", ("goose", "acp"), variables=("GOOSE_*",)),
    "qwen": Profile(
        "Qwen", ("qwen", "--acp"), registry_id="qwen-code", variables=("QWEN_*", "DASHSCOPE_*")
    ),
    "kimi": Profile("Kimi", ("kimi", "acp"), variables=("KIMI_*",)),
    "kiro": Profile("Kiro", ("kiro-cli", "acp"), variables=("KIRO_*",)),
    "junie": Profile(
        "Junie", ("junie", "--acp=true"), "https://junie.jetbrains.com", variables=("JUNIE_*",)
    ),
    "amp": Profile("Amp", ("amp-acp",), registry_id="amp-acp", variables=("AMP_*",)),
    "auggie": Profile(
        "Auggie", ("auggie", "--acp"), "https://www.augmentcode.com/", variables=("AUGMENT_*",)
    ),
    "cline": Profile("Cline", ("cline", "--acp"), "https://cline.bot/cli", variables=("CLINE_*",)),
    "droid": Profile(
        "Droid",
        ("droid", "exec", "--output-format", "acp-daemon"),
        "https://factory.ai/product/cli",
        registry_id="factory-droid",
        variables=("FACTORY_*", "DROID_*"),
    ),
    "kilo": Profile("Kilo", ("kilo", "acp"), "https://kilo.ai/", variables=("KILO_*",)),
    "vibe": Profile(
        "Mistral Vibe",
        ("vibe-acp",),
        "https://mistral.ai/products/vibe",
        registry_id="mistral-vibe",
        variables=("MISTRAL_*", "VIBE_*"),
    ),
}
