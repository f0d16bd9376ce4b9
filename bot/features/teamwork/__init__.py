"""The tools that agents are given, and their messages to each other."""
