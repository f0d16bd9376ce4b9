"""From a change to its merge: commits, findings and races."""
