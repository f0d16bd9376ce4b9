"""A conversation's thread: its cards, its queue, and stopping or steering its agent."""
