"""A `git` for the daemon's PATH that can hold an operation still between two of its calls."""

import shutil

_SCRIPT = """#!/bin/sh
{{ read word number < {folder}/set; }} 2>/dev/null || exec {git} "$@"
case "$*" in *"$word"*) ;; *) exec {git} "$@";; esac
echo >> {folder}/calls
[ "$(wc -l < {folder}/calls)" -lt "$number" ] && exec {git} "$@"
{git} "$@"
status=$?
: > {folder}/sprung
while [ -e {folder}/set ]; do sleep 0.02; done
exit $status
"""


class GitTrap:
    def __init__(self, folder):
        self._folder, self.tools = folder, folder / "tools"
        self.tools.mkdir(parents=True)
        (self.tools / "git").write_text(_SCRIPT.format(folder=folder, git=shutil.which("git")))
        (self.tools / "git").chmod(0o755)

    def set(self, word, number):
        """Of the calls that have `word` in their arguments, that one runs and does not return."""
        (self._folder / "sprung").unlink(missing_ok=True)
        (self._folder / "calls").write_text("")
        (self._folder / "set").write_text(f"{word} {number}\n")

    def open(self):
        (self._folder / "set").unlink(missing_ok=True)

    @property
    def has_sprung(self):
        return (self._folder / "sprung").exists()

    @property
    def calls(self):
        return len((self._folder / "calls").read_text())
