"""ACP agents: which there are, how they differ, and talking to them."""
