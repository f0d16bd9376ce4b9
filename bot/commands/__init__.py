"""The features. `bot.wiring` puts them in order."""
