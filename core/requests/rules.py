"""Judging an action by a repository's rules, then by the built-in ones."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, partial
from pathlib import Path
from posixpath import basename
from typing import Literal

from core.config import Config
from core.config.rules import FILE_KINDS, Rule
from core.requests.actions import ToolAction
from core.requests.paths import Target
from core.requests.shell import WRAPPERS, Script, Word, parse_script

BUILT_IN = "built-in rule"
_MOST_FOLDERS = 8
Match = Literal["yes", "perhaps", "no"]


@dataclass(frozen=True)
class Verdict:
    action: Literal["allow", "deny", "second_person", "ask"]
    rule: str = ""
    """The deciding rule's key in the config. With `ask`: a deny rule that could not be checked."""


def rules_of(config: Config, repo: str) -> dict[str, Rule]:
    listed = config.repos[repo].rules if repo in config.repos else []
    return {f"repos.{repo}.rules[{index}]": rule for index, rule in enumerate(listed)}


def judge(
    rules: dict[str, Rule], action: ToolAction, folder: Path, *, planning: bool = False
) -> Verdict:
    """The strictest rule that matches wins. While `planning`, no edit passes unasked."""
    case = _Case(action, folder.resolve())
    for strictness in ("deny", "second_person"):
        for key, rule in rules.items():
            found = case.restricted_by(rule) if rule.action == strictness else "no"
            if found == "yes" or (found == "perhaps" and strictness == "second_person"):
                return Verdict(rule.action, key)
    for key, rule in rules.items():
        if rule.action == "deny" and case.restricted_by(rule) == "perhaps":
            return Verdict("ask", key)
    if planning and action.kind in ("edit", "delete", "move"):
        return Verdict("ask")
    allowing = {key: rule for key, rule in rules.items() if rule.action == "allow"}
    guarded = [p for rule in rules.values() if rule.action != "allow" for p in rule.path]
    keys = list(case.permits(allowing, guarded))
    if keys and all(keys):
        return Verdict("allow", ", ".join(dict.fromkeys(keys)))
    return Verdict("ask")


class _Case:
    def __init__(self, action: ToolAction, root: Path) -> None:
        self.action = action
        self._target = cache(partial(Target.of, root))
        self.script = parse_script(action.command) if action.command else Script()
        self.folders = [Path(action.cwd)]
        """Everywhere that a part may run, since a `cd` may fail or be in a subshell."""
        for words in self.script.commands:
            if words[0] in ("cd", "pushd", "popd"):
                if len(self.folders) < _MOST_FOLDERS and _is_simple_cd(words):
                    self.folders += [folder / str(words[1]) for folder in self.folders]
                else:
                    self.script.plain = False

    def targets(self, *paths: Word) -> list[Target]:
        return [self._target(cwd, path) for path in set(paths) if path for cwd in self.folders]

    def restricted_by(self, rule: Rule) -> Match:
        action, script = self.action, self.script
        if rule.command:
            found = {_may_run(each, words) for each in rule.command for words in script.commands}
            doubtful = "perhaps" in found or not script.readable
            return "yes" if "yes" in found else "perhaps" if doubtful else "no"
        touched: list[Word] = []
        if _covers(rule, action.kind):
            if not rule.path:
                return "yes"
            if action.kind in FILE_KINDS and not action.paths:
                return "perhaps"
            touched += [*action.paths, *(p for words in script.commands for p in _paths_in(words))]
        touched += script.reads if _covers(rule, "read") else []
        touched += script.writes if _covers(rule, "edit") else []
        hit = any(not rule.path or each.may_match(rule.path) for each in self.targets(*touched))
        return "yes" if hit else "no"

    def permits(self, rules: dict[str, Rule], guarded: list[str]) -> Iterator[str]:
        """For each thing that the action does, the rule that passes it, or ""."""
        action, script = self.action, self.script
        if action.command:
            is_at_home = all(here.is_ordinary for here in self.targets("."))
            if not script.plain or action.details or not is_at_home:
                yield ""
                return
            for words in script.commands:
                yield self._permit_command(rules, [word or "" for word in words], guarded)
            for target in self.targets(*script.reads):
                yield _permit_file(rules, "read", target, built_in=True)
            for target in self.targets(*script.writes):
                yield _permit_file(rules, "edit", target, built_in=False)
        elif action.kind in FILE_KINDS:
            for target in self.targets(*action.paths):
                built_in = action.kind in ("read", "search", "edit")
                yield _permit_file(rules, action.kind, target, built_in=built_in)
        elif all(target.is_ordinary for target in self.targets(*action.paths)):
            by_kind = (k for k, r in rules.items() if r.kind == action.kind and not r.path)
            yield next((key for key in by_kind if not rules[key].command), "")

    def _permit_command(self, rules: dict[str, Rule], words: list[str], guarded: list[str]) -> str:
        if words[0] == "cd":
            return BUILT_IN
        for key, rule in rules.items():
            patterns = rule.command or (["* *"] if rule.kind == "execute" else [])
            for pattern in map(shlex.split, patterns):
                # What the rule spells out is its author's choice; the rest has to stay at home.
                free = [words[0], *(word for word in words[1:] if word not in pattern)]
                if _is_spelled(pattern, words) and all(
                    target.is_ordinary and not target.may_match(guarded)
                    for target in self.targets(*_paths_in(free))
                ):
                    return key
        return ""


def _covers(rule: Rule, kind: str) -> bool:
    """A rule on reading also holds for searching; one on editing, for deleting and moving."""
    wider = {"search": "read", "delete": "edit", "move": "edit"}
    return rule.kind in (None, kind, wider.get(kind, kind))


def _permit_file(rules: dict[str, Rule], kind: str, target: Target, *, built_in: bool) -> str:
    if built_in and target.is_ordinary:
        return BUILT_IN
    kinds = (None, kind, "read" if kind == "search" else kind)
    for key, rule in rules.items():
        applies = rule.kind in kinds and not rule.command and not target.is_setting
        if applies and (target.surely_matches(rule.path) if rule.path else target.is_ordinary):
            return key
    return ""


def _is_simple_cd(words: list[Word]) -> bool:
    return len(words) == 2 and words[0] == "cd" and not (words[1] or "-").startswith("-")


def _paths_in(words: "list[Word] | list[str]") -> Iterator[str]:
    """Any argument may be a path, also in the forms `--out=PATH`, `-oPATH` and `@PATH`."""
    for word in filter(None, words[1:]):
        yield from (word, word.partition("=")[2], word.lstrip("@").removeprefix("file://"))
        if glued := re.match(r"-[A-Za-z]+(?=[./~])|-[A-Za-z]", word):
            yield word[glued.end() :]


def _is_spelled(pattern: list[str], words: list[str]) -> bool:
    """Word for word. A last `*` stands for any further arguments, or none."""
    if pattern[-1] == "*":
        pattern, words = pattern[:-1], words[: len(pattern) - 1]
    return len(pattern) == len(words) and all(map(fnmatchcase, words, pattern))


def _may_run(pattern: str, words: list[Word]) -> Match:
    """The program by any path or through a wrapper, with the pattern's words in any order."""
    program, *wanted = shlex.split(pattern)
    wrapped = basename(words[0] or "") in WRAPPERS
    named = words if wrapped else words[:1]
    runs = any(word and fnmatchcase(basename(word), basename(program)) for word in named)
    known = [word for word in words[1:] if word is not None]
    if runs and all(each == "*" or _is_given(each, known) for each in wanted):
        return "yes"
    return "perhaps" if None in words and (runs or wrapped) else "no"


def _is_given(wanted: str, words: list[str]) -> bool:
    if re.fullmatch(r"-[A-Za-z]+", wanted):  # `-rf` is also `-fr` and `-r -f`.
        letters = "".join(word for word in words if re.fullmatch(r"-[A-Za-z]+", word))
        return set(wanted) <= set(letters)
    return any(fnmatchcase(word, wanted) or word.startswith(f"{wanted}=") for word in words)
