"""One conversation on a store in memory, for tests of requests that need no daemon."""

import itertools
import sqlite3
from functools import cache

from core.access.people import Account, identify
from core.agents.profiles import Profile
from core.agents.traffic import Ask
from core.config import Config
from core.conversations.creating import StartSpec, create_conversation
from core.conversations.records import get_conversation
from core.conversations.turns import Prompt, queue_turn, start_next_turn
from core.delivery.places import console_thread
from core.engine.agent_answers import queue_late_answers
from core.engine.agent_requests import take_ask
from core.requests.answers import answer_request
from core.store.store import Db, connect

OPTIONS = [
    {"optionId": "always", "name": "Always", "kind": "allow_always"},
    {"optionId": "p", "name": "Yes", "kind": "allow_once"},
    {"optionId": "q", "name": "No", "kind": "reject_once"},
]
RULES = [
    {"action": "allow", "command": "ls"},
    {"action": "deny", "command": "rm"},
    {"action": "second_person", "command": "deploy"},
]
ACCOUNTS = ("OWNER", "APPROVER", "ADMIN", "MEMBER", "NOBODY")


@cache
def _config(folder):
    return Config(
        worktree_root=folder,
        access={"admins": ["slack:ADMIN"], "members": ["slack:OWNER", "slack:MEMBER"]},
        repos={"shop": {"path": folder, "rules": RULES, "approvers": ["slack:APPROVER"]}},
    )


@cache
def _empty_store():
    return connect(":memory:")


class Desk:
    def __init__(self, folder):
        self.config, self.clock = _config(folder), itertools.count(1_900_000_000)
        self.db = sqlite3.connect(":memory:", isolation_level=None, factory=Db)
        _empty_store().backup(self.db)
        self.db.row_factory, self.db.signals = sqlite3.Row, []
        spec, place = StartSpec("shop", "scripted", "host"), console_thread("t")
        owner = self.person("OWNER")
        self.id = create_conversation(self.db, self.config, spec, owner, place, "Task", self.now)

    @property
    def now(self):
        return next(self.clock)

    @property
    def conversation(self):
        return get_conversation(self.db, self.id)

    def person(self, name):
        return identify(self.config, Account("slack", name, name))

    def prompt(self, name="OWNER"):
        queue_turn(self.db, self.id, Prompt(f"slack:{name}", name, "Do it"), self.now)

    def next_turn(self):
        queue_late_answers(self.db, self.id, [], self.now)
        return start_next_turn(self.db, self.id, self.now)

    def ask(self, command="", options=OPTIONS, **call):
        """The id of the request that was opened, or the response."""
        call = call or {"kind": "execute", "rawInput": {"command": command}}
        params = {"toolCall": {"toolCallId": str(self.now), **call}, "options": options}
        ask = Ask("session/request_permission", params, None)
        return take_ask(self.db, self.config, self.id, Profile("Other"), ask)

    def answer(self, name, request_id, choice, **typed):
        person = self.person(name)
        return answer_request(self.db, self.config, person, request_id, choice, typed, self.now)
