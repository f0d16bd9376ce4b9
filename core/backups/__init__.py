"""Copying the store, and making a copy safe to run on."""
