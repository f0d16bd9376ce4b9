"""How agents reach the bot's tools, over MCP.

agent → `relay` (its stdio server) → its conversation's socket (`sockets`) → `host` (one process
for all) → the control socket → a tool of `bot.features.teamwork.agent_tools`.
"""
