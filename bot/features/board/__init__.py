"""The board of all work."""
