"""Messages between agents, and waiting for an answer."""
