"""Conversations: their rows, their queue, and the task that runs their turns."""
