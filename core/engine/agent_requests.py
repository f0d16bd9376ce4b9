"""An agent's requests: passed or refused by a rule, covered by a grant, or made into rows."""

import time
from collections.abc import Container
from dataclasses import asdict
from fnmatch import fnmatchcase
from pathlib import Path

from core.access.audit import AuditEntry, add_audit_entry
from core.agents.profiles import Profile
from core.agents.traffic import Ask, Json
from core.config import Config
from core.conversations.askers import askers_in
from core.conversations.plans import is_planning, plan_draft, plan_in
from core.conversations.records import Conversation, get_conversation
from core.conversations.transcript import TranscriptWriter, close_reply, said_in_turn
from core.conversations.turns import Turn, running_turn
from core.delivery.plain import shorten
from core.engine.agent_answers import is_yielding
from core.errors import Refusal
from core.requests.actions import ToolAction, is_harmless, read_action, whole_call
from core.requests.bodies import ApprovalBody, LinkBody, QuestionBody
from core.requests.grants import fingerprint_of, spend_grant
from core.requests.guarded import guard_of
from core.requests.paths import real_path
from core.requests.questions import MOST_CHOICES, MOST_FIELDS, is_too_large
from core.requests.responses import cancelled, once, response_to
from core.requests.rows import NewRequest, open_request, requests_in_state
from core.requests.rules import BUILT_IN, Verdict, judge, rules_of
from core.store import Db

MOST_OPEN = 50
"""Requests in one conversation."""


def take_ask(
    db: Db,
    config: Config,
    conversation_id: str,
    profile: Profile,
    ask: Ask,
    lapsed: Container[str] = (),
) -> int | Json:
    """Returns the id of the request that it opened, or the response when nobody need be asked.

    What the people in `lapsed` allowed earlier is asked again.
    """
    now, turn = time.time(), running_turn(db, conversation_id)
    conversation = get_conversation(db, conversation_id)
    is_question = ask.method == "elicitation/create"
    refused = cancelled("question" if is_question else "approval")
    is_over = turn and (turn.state == "stopping" or is_yielding(turn))
    if is_over or conversation.state == "spare":
        return refused
    writer = TranscriptWriter(db, conversation_id, turn.id if turn else None)
    try:
        if is_question:
            draft: NewRequest | Json = _question(ask.params)
        else:
            draft = _permission(db, config, conversation, profile, ask.params, writer)
        if not isinstance(draft, NewRequest):
            return draft
        draft.body["fingerprint"] = fingerprint_of(draft)
        if earlier := spend_grant(db, conversation_id, draft, lapsed, now):
            return response_to(draft, earlier, repeated=True)
        return put_to_people(db, conversation_id, draft, now)
    except Refusal as refusal:
        writer.add_text("notice", f"A request of the agent's was turned down. {refusal.reason}\n")
        return refused
    finally:
        writer.finish()


def put_to_people(db: Db, conversation_id: str, draft: NewRequest, now: float) -> int:
    """Open a request, below all that the agent has said so far."""
    if len(requests_in_state(db, conversation_id, "open")) >= MOST_OPEN:
        raise Refusal(f"{MOST_OPEN} requests are open already.", fix="Wait for their answers.")
    turn = running_turn(db, conversation_id)
    close_reply(db, conversation_id)
    return open_request(db, conversation_id, turn.id if turn else None, draft, now)


def put_reply_as_plan(db: Db, config: Config, turn: Turn, profile: Profile, now: float) -> None:
    """For an agent whose plan mode has no approval step, what it said is its plan."""
    conversation, current = (
        get_conversation(db, turn.conversation_id),
        running_turn(db, turn.conversation_id),
    )
    if profile.submits_plans or not is_planning(config, conversation):
        return
    sql = (
        "SELECT 1 FROM requests WHERE conversation_id = ? AND turn_id = ?"
        " AND (kind = 'plan' OR state IN ('open', 'settled'))"
    )
    is_running = current and current.state == "running" and not is_yielding(current)
    plan = said_in_turn(db, turn.id).strip()
    if plan and is_running and not db.value(sql, conversation.id, turn.id):
        put_to_people(db, conversation.id, plan_draft(config, conversation, profile, plan, []), now)


def question_draft(message: str, schema: Json) -> NewRequest:
    if is_too_large(schema):
        raise Refusal(f"A form may have {MOST_FIELDS} fields, with {MOST_CHOICES} choices each.")
    return NewRequest("question", message, QuestionBody(message=message, schema=schema))


def _question(params: Json) -> NewRequest:
    if params["mode"] == "form":
        return question_draft(params["message"], params["requestedSchema"])
    if params["mode"] == "url":
        body = LinkBody(message=params["message"], url=params["url"])
        return NewRequest("link", params["message"], body)
    raise Refusal(f"Questions of the mode `{shorten(params['mode'], 40)}` are not supported.")


def _permission(
    db: Db,
    config: Config,
    conversation: Conversation,
    profile: Profile,
    params: Json,
    writer: TranscriptWriter,
) -> NewRequest | Json:
    options, asked = params["options"], params["toolCall"]
    call = whole_call(writer.put_tool_call({"toolCallId": asked["toolCallId"]}), asked)
    writer.put_tool_call(call)
    can_allow = any(option["kind"] == "allow_once" for option in options)
    planning = is_planning(config, conversation)
    if can_allow and (plan := plan_in(db, conversation.id, profile, call, planning=planning)):
        return plan_draft(config, conversation, profile, plan, options)
    action = read_action(call, profile, conversation.workspace(config).cwd)
    if is_harmless(call, profile) or _is_plan_file(action, profile):
        verdict = Verdict("allow", BUILT_IN)
    else:
        rules = rules_of(config, conversation.repo)
        verdict = judge(rules, action, conversation.folder, planning=planning)
    if verdict.action == "deny" or (verdict.action == "allow" and can_allow):
        allowed = verdict.action == "allow"
        decision = "Allowed" if allowed else "Denied"
        entry = AuditEntry(time.time(), conversation.id, verdict.rule, decision, action.summary)
        add_audit_entry(db, entry)
        if not allowed:
            what = shorten(action.summary, 200)
            writer.add_text("notice", f"The rule `{verdict.rule}` denied: {what}\n")
        return once(options, allow=allowed)
    settings = config.agents.get(conversation.agent)
    body: ApprovalBody = {
        "action": asdict(action),
        "scope": action.scope,
        "links": action.links,
        "guarded": _guarded_edits(config, conversation, action),
        "options": options,
        "always": bool(settings and settings.always_options),
        "rule": "" if verdict.action == "allow" else verdict.rule,
        "askers": askers_in(db, conversation.id) if verdict.action == "second_person" else [],
    }
    return NewRequest("approval", action.summary, body)


def _guarded_edits(config: Config, conversation: Conversation, action: ToolAction) -> list[str]:
    if action.kind != "edit":
        return []
    covers = guard_of(config, conversation.repo, conversation.folder).for_changes().covers
    return [path for path in action.paths if covers(path) or covers(real_path(path))]


def _is_plan_file(action: ToolAction, profile: Profile) -> bool:
    pattern = f"{Path.home().resolve()}/{profile.plan_files}"
    return (
        bool(profile.plan_files)
        and action.is_about_files
        and all(fnmatchcase(real_path(path), pattern) for path in action.paths)
    )
