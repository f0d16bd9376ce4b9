"""What an agent asks permission for, read from a tool call."""

import hashlib
import json
import shlex
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path
from typing import Any

from core.agents.profiles import Profile
from core.agents.traffic import Json


@dataclass(frozen=True)
class ToolAction:
    kind: str
    title: str
    cwd: str
    command: str
    paths: list[str]
    diff: str
    details: str
    """The tool's whole input, where neither a command nor a diff says what it will do."""

    @property
    def summary(self) -> str:
        return self.command or " ".join([self.title, *self.paths])

    @property
    def fingerprint(self) -> str:
        """The same only for the identical action."""
        what = [self.command] if self.command else [self.paths, self.diff or self.title]
        return _digest(self.kind, self.cwd, *what, self.details)

    @property
    def scope(self) -> str:
        """The same for all that "Allow for this conversation" covers."""
        if self.diff and not self.command:
            return _digest("files", self.kind, self.paths)
        return self.fingerprint


def read_action(call: Json, profile: Profile, cwd: Path) -> ToolAction:
    """`call` is the permission request merged with the earlier updates of that tool call."""
    raw = call.get("rawInput")
    given = raw if isinstance(raw, dict) else {}
    kind, title = call.get("kind", "other"), call.get("title") or call.get("name") or "A tool call"
    command = given.get("command", title if profile.command_in_title else "")
    if isinstance(command, list):
        command = shlex.join(map(str, command))
    command = command if kind == "execute" and isinstance(command, str) else ""
    diffs = [item for item in call.get("content", ()) if item["type"] == "diff"]
    named = [item["path"] for item in (*call.get("locations", ()), *diffs)]
    return ToolAction(
        kind=kind,
        title=title,
        cwd=str(cwd / str(given.get("cwd") or given.get("workdir") or "")),
        command=command,
        paths=sorted({str(cwd / path) for path in named}),
        diff="".join(map(_patch, diffs)),
        details=json.dumps(raw, indent=2, ensure_ascii=False, sort_keys=True)
        if raw and not command and not diffs
        else "",
    )


def _patch(diff: Json) -> str:
    old, new = (diff.get(side, "").splitlines(keepends=True) for side in ("oldText", "newText"))
    lines = unified_diff(old, new, diff["path"] if old else "/dev/null", diff["path"])
    ending = "\n\\ No newline at end of file\n"
    return "".join(line if line.endswith("\n") else line + ending for line in lines)


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
