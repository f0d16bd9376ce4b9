"""Each module here has a tuple of `bot.mcp.tool.Tool`s, named `TOOLS`."""
