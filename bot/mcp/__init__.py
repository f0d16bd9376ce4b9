"""The tools that agents are given, over MCP.

agent → `relay` (its stdio server) → its conversation's socket (`sockets`) → `host` (one process
for all) → the control socket → a tool in `tools`.
"""
