from dataclasses import replace

from core.installs.saved_sessions import (
    SavedSession,
    fetch_saved_sessions,
    get_offered_session,
    offer_session,
)

SAVED = SavedSession("scripted", "one", "notes", None, "Kettle", "2026-01-02T03:04:05Z")


async def test_only_the_sessions_of_a_repositorys_own_folder_are_listed(loop):
    notes = loop.folder / "notes"
    sessions = [
        {"sessionId": "one", "cwd": str(notes), "title": "Kettle", "updatedAt": SAVED.updated},
        {"sessionId": "two", "cwd": str(notes)},
        {"sessionId": "elsewhere", "cwd": str(notes / "worktree")},
    ]
    loop.script_agent(
        capabilities={"sessionCapabilities": {"list": {}}},
        results={"session/list": {"sessions": sessions}},
    )
    await loop.start()

    found = await fetch_saved_sessions(loop.services, "scripted")

    assert found == [SAVED, replace(SAVED, session_id="two", title="Untitled", updated="")]
    assert not loop.services.supervisor.running


async def test_an_agent_that_cannot_list_is_not_asked(loop):
    await loop.start()
    assert await fetch_saved_sessions(loop.services, "scripted") == []


async def test_a_session_keeps_its_number_when_it_is_offered_again(loop):
    await loop.start()
    number, renamed = await loop.store.run(offer_session, SAVED), replace(SAVED, title="Lid")

    assert await loop.store.run(offer_session, renamed) == number
    assert await loop.store.run(get_offered_session, number) == renamed
