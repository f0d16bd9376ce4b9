"""Agents beyond one conversation: their versions, saved sessions, messages and logs."""
