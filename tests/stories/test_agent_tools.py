"""The tools that agents get over MCP."""


async def test_an_agent_reaches_its_tools(platform, daemon):
    await daemon.start()
    thread = await platform.person("mina").mention("[[list_tools]] [[tool nonesuch]]")
    await thread.wait_for("Tools: [")
    await thread.wait_for("Tool error: There is no tool")
