"""Pure functions from stored state to a `Card`."""
