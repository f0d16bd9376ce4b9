"""Plans: telling one from other requests, and what approving it does to the conversation."""

import json
import re

from core.agents.profiles import Profile
from core.agents.traffic import Json
from core.config import Config
from core.conversations.creating import title_from
from core.conversations.prompt_notes import restart_from_recap
from core.conversations.records import (
    Conversation,
    get_conversation,
    patch_choices,
    update_conversation,
)
from core.requests.actions import text_of
from core.requests.bodies import PlanBody
from core.requests.rows import NewRequest, Request
from core.store import Db

_CALLS_SEARCHED = 200


def is_planning(config: Config, conversation: Conversation) -> bool:
    mode = conversation.choices.get("mode") or _configured_mode(config, conversation)
    return mode.casefold() == "plan"


def _configured_mode(config: Config, conversation: Conversation) -> str:
    settings = config.agents.get(conversation.agent)
    return (settings.mode if settings else None) or ""


def plan_in(db: Db, conversation_id: str, profile: Profile, call: Json, *, planning: bool) -> str:
    """The plan that a tool call asks approval for, if it does."""
    given = call.get("rawInput")
    if call.get("kind") == "switch_mode":
        plan = given.get("plan") if isinstance(given, dict) else None
        return plan.strip() if isinstance(plan, str) else text_of(call) if planning else ""
    titled = profile.plan_title and re.fullmatch(profile.plan_title, call.get("title", ""))
    if not titled or call.get("kind") != "other":
        return ""
    for row in db.all(
        "SELECT data FROM entries WHERE conversation_id = ? AND kind IN ('tool', 'todo')"
        " AND status = 'completed' ORDER BY id DESC LIMIT ?",
        *(conversation_id, _CALLS_SEARCHED),
    ):
        for item in json.loads(row["data"]).get("content", ()):
            if item["type"] == "diff" and item["path"] == titled[1]:
                return str(item["newText"]).strip()
    return ""


def plan_draft(
    config: Config, conversation: Conversation, profile: Profile, plan: str, options: list[Json]
) -> NewRequest:
    """With no `options`, no call waits for it."""
    always_plans = _configured_mode(config, conversation).casefold() == "plan"
    body: PlanBody = {
        "plan": plan,
        "options": options,
        "movable": conversation.worktree == "off" and conversation.git_dir is not None,
        "next_mode": (profile.asking_mode or "default") if always_plans else None,
    }
    return NewRequest("plan", f"Plan: {title_from(plan)}", body)


def leave_plan_mode(db: Db, request: Request) -> None:
    patch_choices(db, request.conversation_id, mode=request.as_plan["next_mode"])


def move_to_worktree(db: Db, config: Config, conversation_id: str, profile: Profile) -> None:
    """The next `prepare_folder` makes it, from the branch that the plan was made on."""
    conversation = get_conversation(db, conversation_id)
    if conversation.worktree != "off":
        return
    update_conversation(
        db,
        conversation_id,
        worktree="planned",
        furnished=False,
        folder=str(config.worktree_root / conversation.repo / conversation_id),
        git_dir=None,
        branch=f"agent/{conversation_id}",
        base=conversation.branch,
        warning="",
        added=0,
        removed=0,
    )
    # These checkpoints are of the main checkout, so nothing may restore them in the worktree.
    sql = "UPDATE turns SET before_tree = NULL, after_tree = NULL WHERE conversation_id = ?"
    db.change(sql, conversation_id)
    db.change("DELETE FROM grants WHERE conversation_id = ? AND NOT once", conversation_id)
    if not profile.reloads_elsewhere:
        restart_from_recap(db, conversation_id)
