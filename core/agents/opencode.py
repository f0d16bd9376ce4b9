"""The variables that make OpenCode ask, in versions 1 and 2 alike.

Both take a whole config from `OPENCODE_CONFIG_CONTENT`, and the last permission rule that matches
wins. The operator may use that variable too, so it is rewritten and not replaced.
"""

import json
import re
import secrets
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from core.errors import Refusal
from core.processes.launch import Workspace
from core.processes.untrusted import UntrustedFolder

Settings = dict[str, Any]


class Rule(NamedTuple):
    action: str
    resource: str
    effect: str


_FIRST = (
    Rule("*", "*", "ask"),
    # Leaving the folder is not asked on its own: the read, edit or command then is.
    Rule("external_directory", "*", "allow"),
)
_LAST = (
    # In version 2 a script's calls would all be shown, and judged, as one call of `execute`.
    Rule("execute", "*", "deny"),
    # Its `opencode_session_move` takes the session to any folder, and never asks.
    Rule("opencode_*", "*", "deny"),
    # Version 1 never passes such a question on. Both have `ask_person`.
    Rule("question", "*", "deny"),
)
_NO_EDITS = Rule("edit", "*", "deny")
_RULE_KEYS = ("tools", "permission", "permissions")
_OLD_ACTIONS = {"shell": "bash", "subagent": "task", "write": "edit", "patch": "edit"}
_PROJECT_FILES = (
    "opencode.json",
    "opencode.jsonc",
    ".opencode/opencode.json",
    ".opencode/opencode.jsonc",
)
_PROJECT_BYTES = 2**18
_PROJECT_RULES = 100
_RULE_CHARS = 200
_STRING = r'("(?:[^"\\]|\\.)*"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[\]}}])", re.S)


def asking_variables(env: Mapping[str, str], workspace: Workspace) -> dict[str, str]:
    """The variables to set over `env` so that OpenCode asks. It blocks on reading files."""
    config = _operators_settings(env, "OPENCODE_CONFIG_CONTENT")
    from_variable = {"permission": _operators_settings(env, "OPENCODE_PERMISSION")}
    own = [*_project_rules(workspace), *_rules_in(config), *_rules_in(from_variable)]
    permission = _as_table([*_FIRST, *(r for r in own if r != _FIRST[0]), *_LAST])
    config = _without_rules(config) | {"permission": permission}
    config["agent"] = {"plan": {}} | _table(config.get("agent"))
    for section in config.keys() & {"agent", "mode", "agents"}:
        config[section] = {
            name: _asking_agent(name, _table(agent), as_list=section == "agents")
            for name, agent in _table(config[section]).items()
        }
    return {
        "OPENCODE_CONFIG_CONTENT": json.dumps(config),
        "OPENCODE_PERMISSION": json.dumps(permission),
        "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
        "OPENCODE_CONFIG_PROJECT_DISABLE": "1",
        # It serves its API on the machine's loopback, and version 1 asks for no password unbidden.
        "OPENCODE_SERVER_PASSWORD": secrets.token_urlsafe(),
    }


def _asking_agent(name: str, agent: Settings, *, as_list: bool) -> Settings:
    """Make one of OpenCode's agents ask too, since its own rules outrank the general ones."""
    rules = [*_rules_in(agent), *_LAST]
    if name == "plan":  # Asking for everything would turn its ban on edits into a question.
        rules.append(_NO_EDITS)
    if as_list:
        return _without_rules(agent) | {"permissions": [rule._asdict() for rule in rules]}
    return _without_rules(agent) | {"permission": _as_table(rules)}


def _operators_settings(env: Mapping[str, str], variable: str) -> Settings:
    # Version 2 drops a config that its own substitution has broken, and then asks for nothing.
    text = re.sub(r"\{env:([^}]+)\}", lambda name: env.get(name[1], ""), env.get(variable, ""))
    settings = _parse(text) if text.strip() else {}
    if settings is None:
        raise Refusal(
            f"OpenCode was not started, since its variable `{variable}` is not a JSON object.",
            fix="An admin should correct it, in the agent's `env` or the daemon's environment.",
        )
    return settings


def _project_rules(workspace: Workspace) -> list[Rule]:
    """Only rules are taken from a worktree, since its other settings can run programs."""
    folder, inner = UntrustedFolder(workspace.folder), workspace.cwd.relative_to(workspace.folder)
    rules: list[Rule] = []
    for place in reversed((inner, *inner.parents)):
        for name in _PROJECT_FILES:
            data = folder.read(place / name, _PROJECT_BYTES) or b""
            rules += _rules_in(_parse(data.decode("utf-8-sig", errors="replace")) or {})
    return [rule for rule in rules if _is_plain(rule)][:_PROJECT_RULES]


def _is_plain(rule: Rule) -> bool:
    """OpenCode would put any file or variable in the place of `{file:…}` or `{env:…}`."""
    text = rule.action + rule.resource
    return len(text) <= _RULE_CHARS and text.isprintable() and not re.search(r"\{(env|file):", text)


def _parse(text: str) -> Settings | None:
    """JSON with comments and trailing commas."""
    for pattern in (_COMMENT, _LAST_COMMA):
        text = pattern.sub(lambda found: found[1] or " ", text)
    try:
        settings = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return settings if isinstance(settings, dict) else None


def _rules_in(settings: Settings) -> Iterator[Rule]:
    """The rules in any of their three spellings. `allow` becomes `ask`, but for folders."""
    for action, resource, effect in _written_rules(settings):
        if effect == "deny" or (effect == "allow" and action == "external_directory"):
            yield Rule(action, resource, effect)
        else:
            yield Rule(action, resource, "ask")


def _written_rules(settings: Settings) -> Iterator[Rule]:
    for tool, is_on in _table(settings.get("tools")).items():
        if is_on is False:
            yield Rule(tool, "*", "deny")
    table = settings.get("permission")
    for action, effects in ({"*": table} if isinstance(table, str) else _table(table)).items():
        for resource, effect in (effects if isinstance(effects, dict) else {"*": effects}).items():
            yield Rule(action, resource, effect)
    listed = settings.get("permissions")
    for rule in map(_table, listed if isinstance(listed, list) else ()):
        if all(isinstance(rule.get(key), str) for key in Rule._fields):
            yield Rule(rule["action"], rule["resource"], rule["effect"])


def _as_table(rules: list[Rule]) -> Settings:
    """The spelling of version 1, which version 2 reads too. A later rule moves to the end."""
    table: dict[str, dict[str, str]] = {}
    for action, resource, effect in map(_old, rules):
        effects = table.pop(action, {})
        effects.pop(resource, None)
        table[action] = effects | {resource: effect}
    return {action: each["*"] if list(each) == ["*"] else each for action, each in table.items()}


def _old(rule: Rule) -> Rule:
    return rule._replace(action=_OLD_ACTIONS.get(rule.action, rule.action))


def _without_rules(settings: Settings) -> Settings:
    return {key: value for key, value in settings.items() if key not in _RULE_KEYS}


def _table(value: object) -> Settings:
    return value if isinstance(value, dict) else {}
