"""Each key of an `extras` column is declared once, and used only through its declaration."""

import ast
import re
from collections import Counter

import pytest

from core.conversations.records import Extra, get_conversation
from core.conversations.turns import Prompt, TurnExtra, get_turn, queue_turn
from core.store.store import connect
from tests.support.seeding import seed
from tests.support.source import source_trees

DEFINING_KEYS = {
    "core/store/keys.py",
    "core/conversations/records.py",
    "core/conversations/turns.py",
}
KEY_IN_SQL = re.compile(r"extras\s*->|json_\w+\(\s*(\w+\.)?extras")


def is_extras(node):
    return getattr(node, "attr", None) == "extras" or getattr(node, "id", None) == "extras"


def uses_raw_key(node):
    match node:
        case ast.Subscript(value=owner) | ast.Attribute(value=owner, attr="get" | "pop" | "items"):
            return is_extras(owner)
        case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[owner]):
            return is_extras(owner)
        case ast.keyword(arg="extras", value=value):
            return isinstance(value, ast.Dict)
        case (
            ast.BinOp(left=owner, right=value)
            | ast.AugAssign(target=owner, value=value)
            | ast.Assign(targets=[owner], value=value)
        ):
            return is_extras(owner) and isinstance(value, ast.Dict)
        case ast.Constant(value=str(text)):
            return bool(KEY_IN_SQL.search(text))
    return False


@pytest.mark.parametrize(
    "code",
    [
        'turn.extras.get("a")',
        'turn.extras["a"]',
        '"a" in turn.extras',
        'Prompt(extras={"a": 1})',
        'turn.extras | {"a": 1}',
        """db.value("SELECT extras ->> 'a' FROM turns")""",
    ],
)
def test_a_raw_key_is_noticed(code):
    assert any(map(uses_raw_key, ast.walk(ast.parse(code))))


def test_no_raw_key_is_used():
    found = [
        f"{path}:{node.lineno}"
        for path, tree in source_trees().items()
        if path not in DEFINING_KEYS
        for node in ast.walk(tree)
        if uses_raw_key(node)
    ]
    assert not found, "Declare an `Extra` or a `TurnExtra`, and use that."


def test_no_key_is_declared_twice():
    declared = Counter()
    for tree in source_trees().values():
        for node in ast.walk(tree):
            match node:
                case ast.Call(
                    func=ast.Subscript(
                        value=ast.Name(id="Extra" | "TurnExtra" | "Setting" as kind)
                    ),
                    args=[ast.Constant(value=name)],
                ):
                    declared[kind, name] += 1
    assert ("Extra", "pinned") in declared
    assert [key for key, times in declared.items() if times > 1] == []


def test_a_key_is_set_and_removed_without_touching_the_others():
    db = connect(":memory:")
    conversation_id = seed(db, "a task", extras={"other": 1})
    labels = Extra[list[str]]("labels")

    labels.set(db, conversation_id, ["a"])
    assert get_conversation(db, conversation_id).extras == {"other": 1, "labels": ["a"]}
    labels.set_in_folder(db, get_conversation(db, conversation_id).folder, None)
    assert get_conversation(db, conversation_id).extras == {"other": 1}


def test_a_turn_keeps_its_prompts_keys():
    db = connect(":memory:")
    first, second = TurnExtra[str]("first"), TurnExtra[list[str]]("second")
    prompt = Prompt("web:mina", "mina", "hello", extras=first.entry("[1]"))
    turn_id = queue_turn(db, seed(db, "a task"), prompt, 0)

    second.set(db, turn_id, ["b"])

    turn = get_turn(db, turn_id)
    assert (first.get(turn), second.get(turn)) == ("[1]", ["b"])
