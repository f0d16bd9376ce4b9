"""People, their roles, and the record of what they decided."""
