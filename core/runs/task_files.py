"""Reading an editor's `tasks.json`: VS Code's object, or Zed's list.

https://code.visualstudio.com/docs/reference/tasks-appendix and https://zed.dev/docs/tasks
"""

import json
import os
import re
import shlex
from pathlib import Path
from typing import Any

from core.errors import Refusal
from core.runs.runs import RunStep
from core.worktrees.confined import open_file

_PLACES = ("tasks.json", ".vscode/tasks.json", ".zed/tasks.json")
_MOST_BYTES = 2**20
_MOST_STEPS = 50
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])")
_ENV = re.compile(r"\$\{env:(\w+)\}")
_EDITOR_ONLY = re.compile(
    r"\$\{(?:(?:input|command|config|workspaceFolder):[^}]*|(?:file|relativeFile)\w*"
    r"|lineNumber|columnNumber|selectedText|execPath|defaultBuildTask)\}|\$\{?ZED_\w+\}?"
)

Task = dict[str, Any]


def parse_tasks(data: bytes, name: str) -> dict[str, Task]:
    """By label, each with the file's defaults and its `linux` or `osx` part merged in."""

    def blank(found: re.Match[str]) -> str:
        return found[1] or re.sub(r"[^\n]", " ", found[0])

    try:
        text = re.sub(r"\r\n?", "\n", data.decode(json.detect_encoding(data)))
        text = _LAST_COMMA.sub(blank, _COMMENT.sub(blank, text))
        whole = json.loads(text) if text.strip() else []
    except json.JSONDecodeError as error:
        raise _unreadable(name, f"{error.msg.removesuffix(' at')} at line {error.lineno}") from None
    except UnicodeError:
        raise _unreadable(name, "it is not saved as UTF-8") from None
    except (RecursionError, ValueError):
        raise _unreadable(name, "it is nested too deeply, or a number is too long") from None
    listed = whole.get("tasks", []) if isinstance(whole, dict) else whole
    if not isinstance(listed, list) or not all(isinstance(task, dict) for task in listed):
        raise _unreadable(name, "`tasks` must be a list of objects")
    defaults = _for_this_system(whole).get("options") if isinstance(whole, dict) else None
    tasks = [_merged({"options": defaults or {}}, _for_this_system(task)) for task in listed]
    return {label: task for task in reversed(tasks) if (label := _label_of(task))}


def read_tasks(root: Path, folder: Path) -> dict[str, Task]:
    """The tasks of a folder. The files may be an agent's, so no link leads out of `root`."""
    tasks: dict[str, Task] = {}
    root = Path(os.path.realpath(root))
    for place in _PLACES:
        path = Path(os.path.realpath(folder / place))
        if not (path.is_relative_to(root) and os.path.isfile(path)):
            continue
        try:
            with open_file(root, str(path.relative_to(root))) as file:
                data = file.read(_MOST_BYTES + 1)
        except OSError as error:
            raise _unreadable(place, str(error.strerror).lower()) from None
        if len(data) > _MOST_BYTES:
            raise _unreadable(place, "it is over 1 MB")
        tasks = parse_tasks(data, place) | tasks
    return tasks


def steps_of(tasks: dict[str, Task], label: str, root: Path, folder: Path) -> list[RunStep]:
    """What it depends on comes first, one at a time."""
    steps: dict[str, RunStep | None] = {}

    def visit(name: str, path: tuple[str, ...]) -> None:
        if name in path:
            raise ValueError(f"`{name}` depends on itself")
        if name not in tasks:
            raise ValueError(f"it depends on `{name}`, which is not a task")
        if len(path) + len(steps) >= _MOST_STEPS:
            raise ValueError(f"it has more than {_MOST_STEPS} steps")
        needs = tasks[name].get("dependsOn") or []
        for need in needs if isinstance(needs, list) else [needs]:
            if (needed := need if isinstance(need, str) else _label_of(need)) not in steps:
                visit(needed, (*path, name))
        steps[name] = _step(name, tasks[name], root, folder)

    try:
        visit(label, ())
        if not (found := [step for step in steps.values() if step]):
            raise ValueError("it has no `command`")
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        why = error if isinstance(error, ValueError) else "one of its fields is of the wrong kind"
        raise Refusal(
            f"The task `{label}` cannot run: {why}.", fix="Change `tasks.json`, or use `!sh`."
        ) from None
    return found


def _step(name: str, task: Task, root: Path, folder: Path) -> RunStep | None:
    known = {f"${{{each}}}": str(folder) for each in ("workspaceFolder", "workspaceRoot", "cwd")}
    known |= {"${ZED_WORKTREE_ROOT}": str(folder), "$ZED_WORKTREE_ROOT": str(folder)}
    known |= {"${workspaceFolderBasename}": folder.name, "${userHome}": "${env:HOME}"}
    known |= {"${pathSeparator}": "/", "${/}": "/"}

    def fill(value: Any) -> str:
        value = value["value"] if isinstance(value, dict) else value
        text = json.dumps(value) if isinstance(value, int | float) else value
        for variable, meaning in known.items():
            text = text.replace(variable, meaning)
        if found := _EDITOR_ONLY.search(text):
            raise ValueError(f"`{found[0]}` has a value only in an editor")
        if "\0" in text or text.encode(errors="ignore").decode() != text:
            raise ValueError("it holds a character that no command can")
        return str(text)

    def for_shell(value: Any) -> str:
        """As editors do: only an argument with a space is quoted, so `*` and `&&` still work."""
        text = fill(value)
        is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
        if isinstance(value, dict) or not text or (" " in text and not is_quoted):
            return _literal(text)
        return _ENV.sub(r"${\1}", text)

    options, kind = task["options"], task.get("type", "shell").strip().lower()
    where = options.get("cwd") or task.get("cwd") or "."
    command, args = task.get("command"), task.get("args") or []
    if kind == "npm":
        script, where = fill(task["script"]), task.get("path") or where
        words = ["npm install" if script == "install" else f"npm run {_literal(script)}"]
    elif kind not in ("shell", "process", "cargo"):
        raise ValueError(f"the type `{kind}` needs an editor's extension")
    elif not command:
        return None
    elif not isinstance(args, list):
        raise ValueError("`args` must be a list")
    elif kind == "shell":
        parts = command if isinstance(command, list) else [command]
        words = [_ENV.sub(r"${\1}", " ".join(map(fill, parts))), *map(for_shell, args)]
    else:
        program = [] if kind == "process" else [kind]
        words = [_literal(fill(word)) for word in (*program, command, *args)]
    env = {**options.get("env", {}), **task.get("env", {})}
    if bad := [key for key in env if not re.fullmatch(r"[A-Za-z_]\w*", key, re.A)]:
        raise ValueError(f"`{bad[0]}` is not a variable's name")
    exports = "".join(f"export {key}={_literal(fill(value))}; " for key, value in env.items())
    return RunStep(name, exports + " ".join(words), os.path.relpath(folder / fill(where), root))


def _literal(text: str) -> str:
    """One word for the shell, in which only `${env:NAME}` is expanded."""
    parts = enumerate(_ENV.split(text))
    return "".join(f'"${p}"' if at % 2 else shlex.quote(p) for at, p in parts if p) or "''"


def _label_of(task: Task) -> str:
    by_type = f"npm: {task.get('script')}" if task.get("type") == "npm" else ""
    return str(task.get("label") or task.get("taskName") or by_type).strip()


def _for_this_system(task: Task) -> Task:
    own = task.get("osx" if os.uname().sysname == "Darwin" else "linux")
    return _merged(task, own) if isinstance(own, dict) else task


def _merged(base: Task, over: Task, depth: int = 2) -> Task:
    both = [key for key in over if all(isinstance(each.get(key), dict) for each in (base, over))]
    return base | over | {key: _merged(base[key], over[key], depth - 1) for key in both if depth}


def _unreadable(name: str, why: str) -> Refusal:
    return Refusal(f"`{name}` cannot be read: {why}.", fix="Correct it, or use `!sh`.")
