"""A conversation's folder: making it, its checkpoints, and bringing it back."""
