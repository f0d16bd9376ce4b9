"""Installing agents, and managing their processes."""
