"""Which of a conversation's files are guarded: the bot neither shows nor publishes those."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from core.config import Config
from core.config.rules import Rule
from core.errors import Refusal
from core.requests.actions import ToolAction
from core.requests.paths import Target
from core.requests.rules import judge, rules_of
from core.worktrees.git import printable
from core.worktrees.key_files import is_key_file


@dataclass(frozen=True)
class Guard:
    """Paths are from the conversation's folder, or absolute. Looking at them touches the disk."""

    folder: Path
    rules: dict[str, Rule]
    unguarded: list[str]
    in_base: Mapping[str, str] = field(default_factory=dict)
    """The files of keys that the base tracks, and their blobs. Those are shared on purpose."""

    def covers(self, path: str, blob: str = "") -> bool:
        """`blob` is the file's content, by which one that has only moved is known."""
        return self.holds_keys(path, blob) or self.is_ruled(path)

    def check(self, path: str, outcome: str) -> None:
        if self.is_ruled(path):
            raise Refusal(f"A rule of this repository guards `{printable(path)}`, so {outcome}.")
        if self.holds_keys(path):
            raise Refusal(
                f"`{printable(path)}` may hold keys, so {outcome}.",
                fix="If it holds none, an admin can list it in the repository's `unguarded`.",
            )

    def holds_keys(self, path: str, blob: str = "") -> bool:
        if not is_key_file(path) or path in self.in_base or blob in self.in_base.values():
            return False
        root = self.folder.resolve()
        return not Target.of(root, root, str(root / path)).surely_matches(self.unguarded)

    def is_ruled(self, path: str) -> bool:
        if not self.rules:
            return False
        reading = ToolAction("read", "Read", str(self.folder), paths=[str(self.folder / path)])
        return judge(self.rules, reading, self.folder).action in ("deny", "second_person")

    def for_changes(self) -> "Guard":
        """For approving and publishing them.

        A rule that wants a second person for whatever touches `migrations/` is there to have
        changes looked at, not to keep them in. One with no path names no file.
        """
        rules = {
            key: rule
            for key, rule in self.rules.items()
            if rule.path and (rule.action == "deny" or rule.kind == "read")
        }
        return replace(self, rules=rules)


def guard_of(config: Config, repo: str, folder: Path) -> Guard:
    """It knows nothing of the base. Where git can be asked, use `fetch_guard`."""
    rules = {
        key: rule
        for key, rule in rules_of(config, repo).items()
        if rule.action != "allow" and rule.kind in (None, "read") and not rule.command
    }
    return Guard(folder, rules, config.repos[repo].unguarded if repo in config.repos else [])
