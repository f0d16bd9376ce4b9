"""What the rules mean outside an agent's own requests: for `!sh`, and for `doctor`."""

import re

from core.access.audit import AuditEntry, add_audit_entry
from core.access.people import Person
from core.access.rights import DECIDERS, get_ownership, may_decide
from core.agents.catalog import Agent
from core.config import Config
from core.config.rules import FILE_KINDS, Rule
from core.errors import Refusal
from core.processes.launch import Workspace
from core.requests.actions import ToolAction
from core.requests.modes import is_wide_mode
from core.requests.rules import judge, rules_of
from core.store import Db

_LOOKING = (
    r"(\*|cat|cd|cut|diff|du|echo|file|find|grep|head|ls|pwd|rg|sed|sort|stat|tail|tree|uniq|wc"
    r"|which|git (\*|blame|branch|diff|log|show|status))( .*)?|git"
)
"""Patterns that name a command which agents may take for harmless."""


def judge_command(
    db: Db, config: Config, person: Person, workspace: Workspace, command: str, now: float
) -> Refusal | None:
    """Whether a person may run this themselves. Typing it stands for their own approval.

    The refusal is returned, since raising it would roll back its entry in the audit.
    """
    conversation_id = workspace.conversation_id
    ownership = get_ownership(db, conversation_id)
    action = ToolAction("execute", command, str(workspace.cwd), command)
    verdict = judge(rules_of(config, ownership.repo), action, workspace.folder)
    refusal = None
    if verdict.action == "deny":
        refusal = Refusal(
            f"The rule `{verdict.rule}` denies that command.", fix="An admin can change the rule."
        )
    elif verdict.action == "second_person":
        refusal = Refusal(
            f"The rule `{verdict.rule}` needs a second person for that command.",
            fix="Ask the agent to run it, so that someone else can allow it.",
        )
    elif verdict.action == "ask" and verdict.rule:
        refusal = Refusal(
            f"That command cannot be checked against the rule `{verdict.rule}`.",
            fix="Write it without variables, substitutions or wildcards.",
        )
    elif verdict.action == "ask" and not may_decide(config, person, ownership):
        refusal = Refusal(
            f"No rule allows that command, so it is for {DECIDERS}.",
            fix="Ask the agent to run it, so that one of them can allow it.",
        )
    decision = f"{'Refused' if refusal else 'Ran'} by hand"
    decision += f" ({verdict.rule})" if verdict.rule else ""
    add_audit_entry(db, AuditEntry(now, conversation_id, person.id, decision, command))
    return refusal


def rules_got_past(config: Config, agent: Agent) -> list[str]:
    """A sentence for each restricting rule that this agent could break without asking."""
    mode, unasked = agent.settings.mode, agent.profile.unasked
    sentences = []
    for repo in config.repos:
        for key, rule in rules_of(config, repo).items():
            if mode and is_wide_mode(agent, mode):
                how = f"need not ask in the mode `{mode}`"
            elif unasked is None:
                how = "is not known to ask for everything"
            else:
                how = " and ".join(unasked[kind] for kind in _kinds_of(rule) if kind in unasked)
            if how and rule.action != "allow":
                sentences.append(f"`{key}` may not hold for {agent.label}, which {how}.")
    return sentences


def _kinds_of(rule: Rule) -> tuple[str, ...]:
    if not rule.command and rule.kind != "execute":
        return (rule.kind,) if rule.kind else FILE_KINDS
    looks = any(re.fullmatch(_LOOKING, pattern) for pattern in rule.command or ["*"])
    return ("execute", "look") if looks else ("execute",)
