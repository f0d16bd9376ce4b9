"""Forking, resuming, moving and exporting a conversation."""
