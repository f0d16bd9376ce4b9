"""Real git repositories for tests."""

import os
import subprocess

GIT_CONFIG = "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"


def git(folder, *args):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    done = subprocess.run(
        ["git", "-C", folder, *identity, *args],
        capture_output=True,
        text=True,
        env={**os.environ, "GIT_CONFIG_GLOBAL": os.devnull},
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit_files(folder, files, message="Add files"):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "-m", message)
    return git(folder, "rev-parse", "HEAD")


def make_repo(folder, files=None):
    """With `files={}` it has no commits."""
    folder.mkdir(parents=True)
    git(folder, "init", "--quiet", "--initial-branch=main")
    if files != {}:
        commit_files(folder, files or {"README.md": "# Shop\n"})
    return folder


def add_remote(repo):
    """Give it a bare `origin` beside it, which `main` tracks."""
    remote = repo.with_name(f"{repo.name}-origin.git")
    git(repo, "clone", "--quiet", "--bare", repo, remote)
    git(repo, "remote", "add", "origin", remote)
    git(repo, "push", "--quiet", "--set-upstream", "origin", "main")
    return remote
