"""A thread is told only of conversations that all its readers may see."""

from tests.support.chat import in_chat


@in_chat
async def test_an_overlap_with_a_direct_message_is_told_only_there(platform, daemon):
    await daemon.start()
    mina, noor = platform.person("mina"), platform.person("noor")
    secret = await mina.direct_message("name=acquire-globex [[write README.md one]]")
    await secret.wait_for("1 file changed")
    public = await noor.mention("[[write README.md two]]")
    await secret.wait_for(f"{await daemon.id_of(public)}, on")

    other = await noor.mention("[[write README.md three]]")
    await secret.wait_for(f"{await daemon.id_of(other)}, on")
    await public.wait_for(f"{await daemon.id_of(other)}, on")
    await other.wait_for(f"{await daemon.id_of(public)}, on")
    said = await public.text() + await other.text()
    assert "acquire-globex" not in said and await daemon.id_of(secret) not in said


async def test_a_shared_folder_does_not_name_a_direct_message(platform, daemon):
    await daemon.start()
    ada = platform.person("ada")
    secret = await ada.direct_message("worktree=off [[say Ready.]]")
    await secret.wait_for("Done")

    public = await ada.mention("worktree=off [[say Ready.]]")

    await public.wait_for("works in this same folder")
    assert await daemon.id_of(secret) not in await public.text()


async def test_an_agent_lists_what_the_readers_of_all_its_threads_may_see(platform, daemon):
    await daemon.start()
    mina = platform.person("mina")
    secret = await mina.direct_message("Acquire Globex\n[[say Ready.]]")
    await secret.wait_for("Done")
    asking = await mina.direct_message("[[say Ready.]]")
    await asking.wait_for("Done")
    public = await mina.mention(f"!continue {await daemon.id_of(asking)}")
    await public.wait_for("Repository")

    await mina.reply(public, "[[tool list_agents]]")

    assert "Globex" not in (await public.wait_for('"others"')).text
