"""Looking at changes, undoing them, and releasing or deleting."""
