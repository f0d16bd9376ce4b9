from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.agents.profiles import Profile
from core.config import Config
from core.requests.actions import read_action
from core.requests.guarded import guard_of

RULES = [
    {"action": "deny", "path": "private/**"},
    {"action": "deny", "kind": "edit", "path": "vendor/**"},
    {"action": "second_person", "path": "migrations/**"},
    {"action": "second_person", "kind": "read", "path": "pay.csv"},
    {"action": "allow", "path": "**"},
]


@pytest.mark.parametrize(
    ("path", "is_shown", "is_published"),
    [
        *((path, False, False) for path in (".env", "web/.ENV.local", "prod.env", ".envrc")),
        *((path, False, False) for path in ("a/id_rsa", "tls.key", "private/a", "pay.csv")),
        *((path, False, False) for path in (".env~", "prod.env.bak", "id_rsa.old", ".dev.vars")),
        *((path, True, True) for path in (".env.example", "sample.env", ".env.d.ts", "env.py")),
        *((path, True, True) for path in ("id_rsa.pub", "tests/tls.pem", "vendor/a", "~/a")),
        ("migrations/001.sql", False, True),
    ],
)
def test_what_is_guarded(tmp_path, path, is_shown, is_published):
    shop = {"path": tmp_path, "rules": RULES, "unguarded": "tests/*.pem"}
    guard = guard_of(Config(repos={"shop": shop}), "shop", tmp_path)
    assert guard.covers(path) != is_shown
    assert guard.for_changes().covers(path) != is_published


@given(st.permutations(["/w/.env", "/w/a.py", "/w/b.py"]), st.text("-+@ \n/.envw"))
def test_an_approval_loses_only_the_text_of_its_guarded_file(paths, more):
    content = [{"type": "diff", "path": p, "newText": f"{more}\ntext of {p}\n"} for p in paths]
    action = read_action({"kind": "edit", "content": content}, Profile("Any"), Path("/w"))
    shown = action.without_text_of(["/w/.env"]).diff
    assert [f"text of {path}" in shown for path in sorted(paths)] == [False, True, True]
