"""Tasks that start at a time."""
