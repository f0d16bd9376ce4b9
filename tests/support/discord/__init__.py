"""A strict stand-in for Discord on loopback, and the driver that stories use on it."""
