"""Commits, syncs, pushes, pull requests and a second agent's review."""
