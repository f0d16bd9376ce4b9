"""The application: commands, cards, the CLI, and the wiring of core and adapters."""
