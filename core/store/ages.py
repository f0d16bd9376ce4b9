"""Measuring age, for whatever is destroyed by it, in a way that a wrong clock cannot fool.

The store records the spans of time through which it saw the clock run. Between two spans the daemon
was off, the machine slept or the clock was set, and nothing tells which.
"""

from sqlite3 import Connection

NOTE_SECONDS = 30
"""A store in use notes the time this often, and at once when the clock has jumped by more."""
_UNBROKEN_SECONDS = 120
_MOST_SPANS = 5_000


def note_time(db: Connection, now: float) -> None:
    extended = db.execute(
        "UPDATE clock_spans SET last = max(last, ?1) WHERE id = (SELECT max(id) FROM clock_spans)"
        " AND ?1 BETWEEN max(first, last - ?2) AND last + ?2",
        (now, _UNBROKEN_SECONDS),
    )
    if not extended.rowcount:
        added = db.execute("INSERT INTO clock_spans (first, last) VALUES (?1, ?1)", (now,))
        db.execute("DELETE FROM clock_spans WHERE id <= ? - ?", (added.lastrowid, _MOST_SPANS))


def age_cutoff(db: Connection, seconds: float, now: float) -> float:
    """Use in place of `now - seconds`: whatever was stamped before this is really that old.

    It is the lowest reading of the clock in the last `seconds` that were seen to pass. A break
    counts as time only if it is at most a tenth of `seconds`, so a long one makes things go later.
    """
    cutoff, left, later = now - seconds, seconds, now
    for first, last in db.execute("SELECT first, last FROM clock_spans ORDER BY id DESC"):
        if 0 < later - last <= max(seconds / 10, _UNBROKEN_SECONDS):
            last = later
        if last - first >= left:
            return min(cutoff, float(last) - left)
        cutoff, left, later = min(cutoff, first), left - (last - first), first
    return min(cutoff, later - left)
