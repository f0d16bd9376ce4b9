"""Installed agents, their trials, and the sessions that they saved."""
