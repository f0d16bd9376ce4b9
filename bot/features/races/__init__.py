"""One task for several agents."""
