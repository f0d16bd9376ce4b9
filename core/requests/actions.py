"""What an agent asks permission for, read from a tool call."""

import hashlib
import json
import re
import shlex
from dataclasses import dataclass, field, replace
from difflib import unified_diff
from os.path import isfile
from pathlib import Path
from typing import Any

from core.agents.profiles import ASK_PERSON_CALLS, Profile
from core.agents.traffic import Json
from core.requests.paths import real_path

_CONTEXT = 3
_MOST_COMPARED = 4_000_000
"""Old lines times new lines. Comparing is quadratic, so past this all of them are shown."""
PATH_KEYS = ("file_path", "filePath", "filepath", "path", "source", "destination")
_COMMAND_KEYS = {
    *("command", "args", "cwd", "workdir"),
    *("description", "timeout", "timeout_ms", "run_in_background", "is_background"),
}
"""Those of a command's input that the card shows, and those that do not change what it does."""


@dataclass(frozen=True)
class ToolAction:
    kind: str
    title: str
    cwd: str
    command: str = ""
    paths: list[str] = field(default_factory=list)
    diff: str = ""
    details: str = ""
    """What of the tool's input neither its command nor its diff says."""
    reason: str = ""
    """The agent's own words about it."""
    replaced: list[str] = field(default_factory=list)
    """Files that exist, though the diff shows them as new, as Claude's do."""

    @property
    def summary(self) -> str:
        return self.command or " ".join(
            [self.title, *(path for path in self.paths if path not in self.title)]
        )

    @property
    def fingerprint(self) -> str:
        """The same only for the identical action."""
        what = [self.command] if self.command else [self._real_paths, self.diff or self.title]
        return digest(self.kind, real_path(self.cwd), *what, self.details)

    @property
    def is_about_files(self) -> bool:
        return self.kind in ("read", "edit") and bool(self.paths)

    @property
    def scope(self) -> str:
        """The same for all that "Allow for this conversation" covers."""
        return digest(self.kind, self._real_paths) if self.is_about_files else self.fingerprint

    @property
    def links(self) -> dict[str, str]:
        """Those of its paths that lead elsewhere than they say, and where to."""
        return {p: real for p, real in zip(self.paths, self._real_paths, strict=True) if p != real}

    def without_text_of(self, paths: list[str]) -> "ToolAction":
        """For showing: the changes to its other files stay."""
        if not paths:
            return self
        names = tuple(f"+++ {path}\n" for path in paths)
        patches = re.split(r"^(?=--- .*\n\+\+\+ .*\n@@ )", self.diff, flags=re.MULTILINE)
        kept = (patch for patch in patches if not patch.partition("\n")[2].startswith(names))
        return replace(self, diff="".join(kept), details="", reason="")

    @property
    def _real_paths(self) -> list[str]:
        return [real_path(path) for path in self.paths]


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def whole_call(announced: Json, asked: Json) -> Json:
    """A request is only an update. What it leaves empty, as OpenCode's do, is not taken back."""
    call = announced | {key: value for key, value in asked.items() if value}
    inputs = (announced.get("rawInput"), asked.get("rawInput"))
    if isinstance(inputs[0], dict) and isinstance(inputs[1], dict):
        call["rawInput"] = inputs[0] | inputs[1]
    return call


def is_harmless(call: Json, profile: Profile) -> bool:
    """Whether it is `ask_person` or the agent's own to-do list."""

    def value_at(path: str) -> str:
        found: Any = call
        for key in path.split("."):
            found = found.get(key, "") if isinstance(found, dict) else ""
        return str(found)

    return any(
        all(re.fullmatch(pattern, value_at(path)) for path, pattern in shape.items())
        for shape in profile.harmless or ASK_PERSON_CALLS
    )


def text_of(call: Json) -> str:
    blocks = (item["content"] for item in call.get("content", ()) if item["type"] == "content")
    return "\n".join(block["text"] for block in blocks if "text" in block).strip()


def read_action(call: Json, profile: Profile, cwd: Path) -> ToolAction:
    raw = call.get("rawInput")
    given = raw if isinstance(raw, dict) else {}
    kind, title = call.get("kind", "other"), call.get("title") or call.get("name") or "A tool call"
    command = given.get("command", title if profile.command_in_title else "")
    if isinstance(command, list):
        command = shlex.join(map(str, command))
    command = command if kind == "execute" and isinstance(command, str) else ""
    if command and (args := given.get("args")):
        command += f" {shlex.join(map(str, args)) if isinstance(args, list) else args}"
    diffs = [item for item in call.get("content", ()) if item["type"] == "diff"]
    reason = text_of(call)
    folder = given.get("workdir") or given.get("cwd") or ""
    if command and profile.cwd_in_text and (found := re.match(profile.cwd_in_text, reason)):
        folder, reason = found[1], reason[found.end() :]
    named = [item["path"] for item in (*call.get("locations", ()), *diffs)]
    named += [given[key] for key in PATH_KEYS if isinstance(given.get(key), str)]
    if kind == "search":
        pattern = str(given.get("pattern", ""))
        named += [pattern] if re.search(r"^[/~]|\.\./", pattern) else [] if named else ["."]
    diff = "".join(map(_patch, diffs))
    if command:
        raw = {key: value for key, value in given.items() if value and key not in _COMMAND_KEYS}
    elif diff and not (given.get("replace_all") or given.get("replaceAll")):
        raw = None
    details = json.dumps(raw, indent=2, ensure_ascii=False, sort_keys=True) if raw else ""
    return ToolAction(
        kind=kind,
        title=title,
        cwd=str(cwd / str(folder).replace("\0", "") if command else cwd),
        command=command,
        paths=sorted({path if path[:1] == "~" else str(cwd / path) for path in named}),
        diff=diff,
        details=details,
        reason=reason.strip(),
        replaced=[d["path"] for d in diffs if not d.get("oldText") and isfile(cwd / d["path"])],
    )


def _lines_alike(old: list[str], new: list[str]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _patch(diff: Json) -> str:
    old, new = (re.findall(r".*\n|.+", diff.get(side) or "") for side in ("oldText", "newText"))
    names = (diff["path"] if old else "/dev/null", diff["path"])
    skipped = max(0, _lines_alike(old, new) - _CONTEXT)
    old, new = old[skipped:], new[skipped:]
    if (same_end := _lines_alike(old[:_CONTEXT:-1], new[:_CONTEXT:-1]) - _CONTEXT) > 0:
        old, new = old[:-same_end], new[:-same_end]
    if len(old) * len(new) > _MOST_COMPARED:
        lines = [f"--- {names[0]}\n", f"+++ {names[1]}\n", f"@@ -1,{len(old)} +1,{len(new)} @@\n"]
        lines += [*(f"-{line}" for line in old), *(f"+{line}" for line in new)]
    else:
        lines = list(unified_diff(old, new, *names, n=_CONTEXT))
    shifted = (
        re.sub(r"(?<=[-+])\d+", lambda n: str(int(n[0]) + skipped), line)
        if line.startswith("@@")
        else line
        for line in lines
    )
    ending = "\n\\ No newline at end of file\n"
    return "".join(line if line.endswith("\n") else line + ending for line in shifted)
