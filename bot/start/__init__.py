"""From a task's options to a running conversation."""
