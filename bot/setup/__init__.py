"""`threadhand init`: from nothing to a config that works."""
