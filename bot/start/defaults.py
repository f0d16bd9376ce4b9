"""What an option is when it is left out: the channel's setting, then the person's last choice."""

from collections.abc import Iterable
from dataclasses import dataclass

from core.agents.catalog import DEMO
from core.conversations.creating import StartSpec
from core.delivery.places import Place
from core.store import Db
from core.store.settings import Setting

CHANNEL_OPTIONS = (
    *("repo", "project", "branch", "worktree"),
    *("agent", "model", "effort", "mode", "isolation", "image"),
)
_BELONGS_TO = {
    **dict.fromkeys(("project", "branch", "image"), "repo"),
    **dict.fromkeys(("model", "effort", "mode"), "agent"),
}
"""A model means nothing to another agent, nor a branch in another repository."""

_CHANNEL_OPTIONS = Setting[dict[str, str]]("channel_options")

_LAST_OPTIONS = Setting[dict[str, str]]("last_options")


@dataclass(frozen=True)
class Defaults:
    channel: dict[str, str]
    remembered: dict[str, str]

    def of_channel(self, option: str, within: str = "") -> str | None:
        """`within` is the repository or agent that the option belongs to."""
        applies = self.channel.get(_BELONGS_TO.get(option, ""), within) == within
        return self.channel.get(option) if applies else None

    def last(self, option: str, within: str = "") -> str | None:
        return self.remembered.get(f"{option} {within}".strip())


def get_defaults(db: Db, person_id: str, place: Place) -> Defaults:
    return Defaults(get_channel_options(db, place), _LAST_OPTIONS.get(db, person_id, {}))


def get_channel_options(db: Db, place: Place) -> dict[str, str]:
    return dict(_CHANNEL_OPTIONS.get(db, place.channel_key, {}))


def set_channel_options(db: Db, place: Place, options: dict[str, str]) -> None:
    _CHANNEL_OPTIONS.set(db, place.channel_key, options or None)


def _remember(db: Db, person_id: str, option: str, within: str, value: str | None) -> None:
    last = _LAST_OPTIONS.get(db, person_id, {}) | {f"{option} {within}".strip(): value}
    _LAST_OPTIONS.set(db, person_id, {key: v for key, v in last.items() if v})


def remember_choices(db: Db, person_id: str, spec: StartSpec, typed: Iterable[str]) -> None:
    """Never the base branch, which would decide where the next task's pull request goes.

    The demo is tried once, and must not catch the next real task.
    """
    if spec.agent == DEMO:
        return
    chosen = {
        "repo": spec.repo,
        "project": spec.project or ".",
        "image": spec.image,
        "agent": spec.agent,
        "model": spec.choices.get("model"),
        "effort": spec.choices.get("effort"),
    }
    for option in chosen.keys() & typed:
        within = chosen.get(_BELONGS_TO.get(option, "")) or ""
        _remember(db, person_id, option, within, chosen[option])


def forget(db: Db, person_id: str, option: str, within: str, value: str) -> None:
    """Only if that value is the remembered one."""
    if Defaults({}, _LAST_OPTIONS.get(db, person_id, {})).last(option, within) == value:
        _remember(db, person_id, option, within, None)
