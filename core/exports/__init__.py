"""Transcripts and protocol logs, as files."""
