"""The queries behind the board, the inbox and the digest."""
