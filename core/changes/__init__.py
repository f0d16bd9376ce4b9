"""What a conversation has changed: comparing, undoing, and releasing its worktree."""
