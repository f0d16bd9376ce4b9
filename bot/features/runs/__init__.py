"""Shell commands, tasks and checks."""
