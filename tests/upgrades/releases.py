"""The released formats of the data folder, and running the code that wrote each."""

import subprocess

from tests.support.daemon import ROOT
from tests.support.real_agents import require

RELEASES = {1: "fe70433"}
"""A commit for each format. Add one with every release that changes what is stored."""


def check_out(commit, folder):
    """Unpacks that commit from this repository's history. It runs on today's libraries."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", commit], capture_output=True)
    require(
        archive.returncode == 0,
        f"The history lacks {commit}: use a git clone, and `git fetch --unshallow`.",
    )
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder
