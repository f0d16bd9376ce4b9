"""One module a feature. `bot.table` finds the `FEATURE` of each."""
