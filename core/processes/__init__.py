"""Starting processes, and ending them with all their descendants."""
