"""Where SQL may stand, and which modules may write each table."""

import ast
import re
from collections import defaultdict
from itertools import pairwise

from tests.support.source import source_trees

QUERY = re.compile(r"\b(SELECT|PRAGMA|VACUUM) |\b(DELETE FROM|INTO|UPDATE) ")
WRITE = re.compile(r"\b(?:(?<!VACUUM )INTO|DELETE FROM|(?<!DO )UPDATE(?: OR \w+)?) (\w*)")
RAW_CALL = re.compile(r"(.*[._])?[dD]b\.(one|all|value|change|insert|update|execute\w*)")
CONSOLES_OWN_TABLES = {"adapters/web/tokens.py", "adapters/web/uploads.py"}
MAY_WRITE_ANY = {"core/backups/restoring.py", "core/store/store.py"}
NAMED_AT_RUN_TIME = ""

# By table, as modules of `core` or `adapters`. The first is the owner: a new write belongs there.
WRITERS = {
    "accounts": ["access/people"],
    "agent_jobs": ["installs/fleet"],
    "audit": ["access/audit"],
    "board_groups": ["board/groups"],
    "board_marks": ["board/marks"],
    "board_members": ["board/groups"],
    "checkpoints": ["workspaces/checkpoints", "workspaces/cut_off"],
    "chores": ["shipping/chores"],
    "clock_spans": ["store/ages"],
    "console_tokens": ["web/tokens"],
    "console_uploads": ["web/uploads", "changes/forgetting"],
    "conversations": [
        "conversations/records",
        "board/indexing",
        "board/rows",
        "board/visibility",
        "changes/releasing",
        "conversations/creating",
        "conversations/prompt_notes",
        "engine/live_agent",
        "engine/updates",
        "requests/rows",
        "starting/spare_keeping",
        "starting/spares",
        "workspaces/fork",
        "workspaces/moves",
        "workspaces/recoveries",
    ],
    "deleted_threads": ["delivery/deleted_threads"],
    "digest_days": ["agenda/days"],
    "drafts": ["starting/drafts"],
    "entries": ["conversations/transcript"],
    "errands": ["teamwork/messages"],
    "expiry_warnings": ["changes/expiring"],
    "findings": ["shipping/findings"],
    "git_upgrades": ["changes/upgrading"],
    "grants": ["requests/grants", "conversations/plans", "conversations/raising"],
    "held_tasks": ["starting/held_tasks", "changes/forgetting"],
    "homes_to_clear": ["changes/clearing_homes"],
    "inherited_turns": ["conversations/history"],
    "intake": ["delivery/intake"],
    "listed_requests": ["agenda/listings"],
    "listings": ["agenda/listings"],
    "memos": ["conversations/prompt_notes"],
    "notices": ["delivery/notices", "changes/forgetting", "delivery/pruning"],
    "overlaps": ["changes/overlap"],
    "passages": ["board/indexing"],
    "posted_boards": ["board/posted"],
    "posts": ["delivery/posts"],
    "protocol_lines": ["exports/protocol_log"],
    "pull_request_news": ["integrations/github_watch"],
    "pull_requests": ["integrations/github_watch"],
    "recoveries": ["workspaces/recoveries", "changes/expiring", "workspaces/moves"],
    "reminders": ["agenda/reminders"],
    "replies": ["conversations/transcript"],
    "requests": ["requests/rows"],
    "rivals": ["shipping/races"],
    "runs": ["runs/runs"],
    "saved_sessions": ["installs/saved_sessions", "changes/forgetting"],
    "schedules": ["agenda/schedules", "agenda/clock_changes", "changes/forgetting"],
    "search": ["store/erasing"],
    "settings": ["store/settings"],
    "showings": [
        "delivery/showings",
        "agenda/listings",
        "agenda/schedules",
        "changes/forgetting",
        "changes/releasing",
        "conversations/inheriting",
        "delivery/posts",
        "starting/held_tasks",
    ],
    "starts": ["conversations/start_keys"],
    "taken_up": ["board/taken_up"],
    "threads": ["delivery/threads", "delivery/pruning"],
    "touched": ["changes/overlap"],
    "turn_events": ["conversations/turn_events", "conversations/turns"],
    "turn_subscribers": ["conversations/turn_events"],
    "turns": [
        "conversations/turns",
        "conversations/plans",
        "conversations/queueing",
        "conversations/stopping",
        "engine/gates",
        "engine/updates",
        "teamwork/messages",
        "workspaces/checkpoints",
        "workspaces/cut_off",
    ],
    "undos": ["changes/undoing"],
    NAMED_AT_RUN_TIME: ["board/indexing", "board/taken_up", "changes/releasing"],
}


def written_tables(node):
    """In a piece of SQL, or through `db.insert` and `db.update`, also when passed to `run`."""
    match node:
        case ast.Constant(value=str(text)):
            yield from WRITE.findall(text)
        case ast.Call(func=function, args=arguments):
            for method, table in pairwise([function, *arguments]):
                if is_raw_call(method) and method.attr in ("insert", "update"):
                    yield table.value if isinstance(table, ast.Constant) else NAMED_AT_RUN_TIME


def is_raw_call(node):
    return isinstance(node, ast.Attribute) and bool(RAW_CALL.fullmatch(ast.unparse(node)))


def is_sql(node):
    match node:
        case ast.Constant(value=str(text)):
            return bool(QUERY.search(text))
    return is_raw_call(node)


def test_sql_stands_only_in_the_core():
    found = [
        f"{path}:{node.lineno}"
        for path, tree in source_trees().items()
        if not path.startswith("core/") and path not in CONSOLES_OWN_TABLES
        for node in ast.walk(tree)
        if is_sql(node)
    ]
    assert not found, "Move it to a function in the module that owns the table."


def test_each_table_is_written_only_by_those_listed():
    found = defaultdict(set)
    for path, tree in source_trees().items():
        if path not in MAY_WRITE_ANY:
            module = path.partition("/")[2].removesuffix(".py")
            for node in ast.walk(tree):
                for table in written_tables(node):
                    found[table].add(module)
    assert found == {table: set(modules) for table, modules in WRITERS.items()}
