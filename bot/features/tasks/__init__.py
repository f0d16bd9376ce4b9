"""Starting work by form or script, and what a new conversation is given."""
