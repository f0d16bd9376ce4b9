"""A folder for each feature. `wiring` puts them in order."""
