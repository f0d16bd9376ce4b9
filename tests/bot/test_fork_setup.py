from core.workspaces.fork import fetch_files_to_copy, record_fork
from core.workspaces.prepare import prepare_folder
from tests.support.repos import commit_files


async def test_setup_sees_the_commits_and_the_uncommitted_work_of_a_forks_source(loop, make_app):
    files = {".gitignore": "installed.txt\n", "needs.txt": "kettle\n", "extras.txt": ""}
    loop.add_repo(files, setup=["cat needs.txt extras.txt > installed.txt"])
    await loop.start()
    services = make_app().engine.services
    source = await prepare_folder(services, (await loop.chat("shop")).id)
    commit_files(source.folder, {"needs.txt": "kettle\nlid\n"})
    (source.folder / "extras.txt").write_text("whistle\n")
    fork = await loop.chat("shop")
    await fork.run(record_fork, source, await fetch_files_to_copy(services, source), True)

    ready = await prepare_folder(services, fork.id)

    assert (ready.folder / "installed.txt").read_text() == "kettle\nlid\nwhistle\n"
