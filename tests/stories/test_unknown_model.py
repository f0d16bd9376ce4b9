"""A task names a model that its agent turns out not to have."""


async def test_the_failure_offers_the_models_that_there_are(platform, daemon):
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention("model=unheard-of [[say Here.]]")
    failed = await thread.wait_for("has no model", "Use the usual model")

    await mina.click(failed, "Use the usual model")

    await thread.wait_for("Done")
