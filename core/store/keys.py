"""Typed keys of an `extras` column: a JSON object in which each feature keeps its small values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar, cast, overload


class HasExtras(Protocol):
    @property
    def extras(self) -> Mapping[str, Any]: ...


Holder = TypeVar("Holder", bound=HasExtras)
T = TypeVar("T")


@dataclass(frozen=True)
class Key(Generic[Holder, T]):
    """The name under which a `Holder` keeps a `T`. Stored rows have it, so it never changes."""

    name: str

    @overload
    def get(self, holder: Holder) -> T | None: ...
    @overload
    def get(self, holder: Holder, default: T) -> T: ...
    def get(self, holder: Holder, default: T | None = None) -> T | None:
        return cast(T | None, holder.extras.get(self.name, default))

    def require(self, holder: Holder) -> T:
        return cast(T, holder.extras[self.name])

    def is_set(self, holder: Holder) -> bool:
        return self.name in holder.extras

    def entry(self, value: T) -> dict[str, Any]:
        """The extras of a row that is yet to be stored. Join several with `|`."""
        return {self.name: value}

    def left_out_of(self, holder: Holder) -> dict[str, Any]:
        """All the other extras."""
        return {name: value for name, value in holder.extras.items() if name != self.name}

    @property
    def sql(self) -> str:
        """Its value, as an expression in a query."""
        return f"json_extract(extras, '$.{self.name}')"
