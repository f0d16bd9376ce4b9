"""What an operator needs: sign-in, logs, metrics and upkeep."""
