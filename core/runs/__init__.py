"""Shell commands, tasks and checks, beside the agent's turns."""
