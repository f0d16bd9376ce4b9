"""What every feature is built on. It imports no feature."""
