"""The rows of conversations, their turns, queues and transcripts."""
