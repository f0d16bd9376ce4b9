"""The web console: the same threads and cards as in chat, drawn straight from the store."""
