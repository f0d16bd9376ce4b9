"""How a person wants the board sorted, grouped and filtered."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from core.board.marks import BOARD_CHANGED
from core.store import Db
from core.store.settings import Setting

OPTIONS = {
    "sort": {"updated": "Last updated", "newest": "Newest first", "oldest": "Oldest first"},
    "group": {"repository": "By repository", "time": "By time"},
    "span": {"week": "Last 7 days", "all": "All time"},
    "whose": {"everyone": "Everyone's", "mine": "Mine"},
    "archived": {"hidden": "Hide archived", "shown": "Show archived"},
    "only": {"any": "Any status", "running": "Running", "waiting": "Needs an answer"},
}
"""The values of each choice, with their labels."""
WIDEST = {"span": "all", "whose": "everyone", "archived": "shown", "only": "any"}

_CHOICES = Setting[dict[str, Any]]("board")


@dataclass(frozen=True)
class Choices:
    sort: str = "updated"
    group: str = "repository"
    span: str = "week"
    whose: str = "everyone"
    archived: str = "hidden"
    only: str = "any"
    order: Sequence[str] = ()
    """Keys of groups, as the person has arranged them."""
    collapsed: Sequence[str] = ()
    search: str = ""
    offset: int = 0
    """How many rows come before the page."""


def get_choices(db: Db, person_id: str) -> Choices:
    return Choices(**_CHOICES.get(db, person_id, {}))


def choose(db: Db, /, person_id: str, **changes: Any) -> None:
    """Remember the changes. All but turning the page lead back to the first one."""
    chosen = replace(get_choices(db, person_id), **{"offset": 0, **changes})
    _CHOICES.set(db, person_id, asdict(chosen))
    db.signal(BOARD_CHANGED, person_id)
