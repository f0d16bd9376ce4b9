"""From a change to its merge: runs, checks, commits and races."""
