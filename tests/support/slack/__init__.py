"""A strict Slack on loopback, for the real SDK to talk to."""
