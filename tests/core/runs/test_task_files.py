import json
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import Refusal
from core.runs.task_files import parse_tasks, read_tasks, steps_of

ROOT = Path("/project")
SAMPLE = """{ // See "the docs", at https://example.invalid
  "version": "2.0.0", "options": {"env": {"A": "1"}},
  "tasks": [ /* none yet, ] */
    {"label": "café", "command": "curl http://localhost/* // ,]", /* last */ },
  ],
}"""


def steps(*tasks):
    found = parse_tasks(json.dumps(list(tasks)).encode(), "tasks.json")
    return steps_of(found, "t", ROOT, ROOT / "web")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_comments_and_commas_however_it_was_saved(encoding, newline):
    tasks = parse_tasks(SAMPLE.replace("\n", newline).encode(encoding), "tasks.json")
    (step,) = steps_of(tasks, "café", ROOT, ROOT)
    assert step.command == "export A=1; curl http://localhost/* // ,]"


@given(st.text('"\\/*,]} \na'), st.sampled_from(["", ' // "a, \n', '/* " // */']))
def test_strings_are_left_alone(text, comment):
    saved = f'[{comment}{{"label": "t", "command": {json.dumps(text)}{comment},{comment}}},]'
    assert parse_tasks(saved.encode(), "tasks.json")["t"]["command"] == text


@given(st.lists(st.text("a '\"$`;*\\\n"), min_size=1, max_size=3))
def test_the_arguments_of_a_process_arrive_whole(args):
    (step,) = steps({"label": "t", "type": "process", "command": "printf", "args": ["%s|", *args]})
    said = subprocess.run(["sh", "-c", step.command], capture_output=True, text=True).stdout
    assert said == "".join(f"{arg}|" for arg in args)


@pytest.mark.parametrize(
    ("task", "command", "folder"),
    [
        ({"command": "ls", "args": ["*.py", "a b", "'c d'", 3]}, "ls *.py 'a b' 'c d' 3", "web"),
        ({"command": "no", "linux": {"command": "ls"}, "osx": {"command": "ls"}}, "ls", "web"),
        ({"type": "npm", "script": "build", "path": "app/"}, "npm run build", "web/app"),
        ({"type": "cargo", "command": "test"}, "cargo test", "web"),
        ({"command": "ls $ZED_WORKTREE_ROOT", "cwd": ".."}, "ls /project/web", "."),
        ({"command": "a", "env": {"P": "x y:${env:P}"}}, """export P='x y:'"$P"; a""", "web"),
    ],
)
def test_kinds_of_task(task, command, folder):
    assert [(step.command, step.folder) for step in steps({"label": "t", **task})] == [
        (command, folder)
    ]


def test_a_shared_dependency_runs_once():
    needs = {"t": ["a", "b"], "a": "c", "b": ["c"], "c": []}
    tasks = [{"label": name, "command": name, "dependsOn": on} for name, on in needs.items()]
    assert [step.name for step in steps(*tasks)] == ["c", "a", "b", "t"]


@pytest.mark.parametrize(
    ("task", "words"),
    [
        ({"dependsOn": "t"}, "depends on itself"),
        ({"dependsOn": ["u"]}, "`u`, which is not a task"),
        ({"command": "python ${file}"}, "only in an editor"),
        ({"type": "gulp", "task": "x"}, "extension"),
        ({"command": "a", "options": 3}, "wrong kind"),
        ({"command": "a", "env": {"A;b": "1"}}, "not a variable's name"),
        ({}, "no `command`"),
    ],
)
def test_a_task_that_cannot_run_says_why(task, words):
    with pytest.raises(Refusal, match=words):
        steps({"label": "t", **task})


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b'{/*\n*/\n"tasks": [{} {}]}', "at line 3"),
        (b'{"tasks": {}}', "must be a list"),
        (b"[" * 100_000, "too deeply"),
        (b'["caf\xe9"]', "UTF-8"),
        (b'"\\' * 400_000, "at line 1"),
    ],
    ids=range(5),
)
def test_a_broken_file_says_where(data, words):
    with pytest.raises(Refusal, match=words):
        parse_tasks(data, "tasks.json")


def test_a_link_out_of_the_folder_is_not_read(tmp_path):
    (tmp_path / "outside.json").write_text(SAMPLE)
    (root := tmp_path / "work").mkdir()
    (root / "tasks.json").symlink_to("../outside.json")
    assert read_tasks(root, root) == {}
