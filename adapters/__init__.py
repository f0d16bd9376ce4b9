"""One package a platform: each translates events in and draws cards out."""
