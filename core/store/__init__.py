"""One SQLite file on a thread of its own. A transaction is a plain function of a `Db`."""

from core.store.store import Db, Signal, Store

__all__ = ["Db", "Signal", "Store"]
