"""Git: making worktrees, and seeing what changed in them."""
