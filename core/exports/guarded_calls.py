"""Taking the text of guarded files out of the tool calls that the protocol log keeps."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from core.agents.traffic import Json
from core.delivery.masking import MASK
from core.requests.actions import PATH_KEYS
from core.requests.guarded import Guard

_CONTENTS = ("content", "rawInput", "rawOutput", "_meta")
_MOST_PATHS = 200


class GuardedCalls:
    """One conversation's. A call's result need not name its file again, so ids are remembered."""

    def __init__(self, guard: Guard, cwd: Path) -> None:
        self._guard, self._cwd = guard, cwd
        self._ids: set[str] = set()

    def __call__(self, message: Json) -> Json:
        params = message.get("params")
        for key in ("update", "toolCall") if isinstance(params, dict) else ():
            call = message["params"].get(key)
            if isinstance(call, dict) and "toolCallId" in call and self._is_guarded(call):
                hidden = {name: MASK for name in _CONTENTS if name in call}
                return message | {"params": message["params"] | {key: call | hidden}}
        return message

    def _is_guarded(self, call: Json) -> bool:
        call_id = repr(call["toolCallId"])
        if any(self._guard.covers(str(self._cwd / path)) for path in set(_paths_in(call))):
            self._ids.add(call_id)
        return call_id in self._ids


def _paths_in(call: Json) -> Iterator[str]:
    """The message is as the agent sent it, so nothing about its shape is sure."""
    holders: list[Any] = [call.get("rawInput")]
    for key in ("locations", "content"):
        holders += call[key][:_MOST_PATHS] if isinstance(call.get(key), list) else []
    for holder in holders:
        named = (holder.get(key) for key in PATH_KEYS) if isinstance(holder, dict) else ()
        yield from (path for path in named if isinstance(path, str))
