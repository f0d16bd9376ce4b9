"""The turn loop, and the live agent that it drives."""
