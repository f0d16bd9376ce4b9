"""The scripted agent, with jobs that keep a ledger of what was really run, written and seen."""

import os
import re
import runpy
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

scripted = runpy.run_path(str(Path(__file__).parents[1] / "support/scripted_agent.py"))
WORDS = 6
_MARK = re.compile(rb"work-of-(\d+)")
_SYSTEM = {"/proc", "/sys", "/dev", "/usr", "/etc", "/opt", "/nix"}
_OF_PROGRAMS = {"bin", "lib", "lib64", "libexec", "include", "share", "node_modules"}


def mark(number):
    """The text of a job's file. No prompt and no reply holds it."""
    return f"work-of-{number}\n"


def note(line):
    with open(os.environ["LEDGER"], "a") as ledger:
        ledger.write(f"{line}\n")


def marks_in_sight():
    """In every file but those of programs, and in every object of every git object store."""
    found = set()
    with tempfile.TemporaryDirectory() as reader:
        subprocess.run(["git", "init", "--quiet", "--bare", "--template=", reader], check=True)
        for parent, folders, files in os.walk("/"):
            paths = {name: os.path.join(parent, name) for name in folders}
            folders[:] = [n for n in folders if n not in _OF_PROGRAMS and paths[n] not in _SYSTEM]
            for path in (Path(parent, name) for name in files):
                with suppress(OSError):
                    found.update(_MARK.findall(path.read_bytes() if path.is_file() else b""))
            if "pack" in folders or os.path.basename(parent) == "objects":
                objects = subprocess.run(
                    ["git", "-C", reader, "cat-file", "--batch-all-objects", "--batch"],
                    env=os.environ | {"GIT_OBJECT_DIRECTORY": parent},
                    capture_output=True,
                )
                found.update(_MARK.findall(objects.stdout))
    return sorted(map(int, found))


def do_job(self, argument):
    number, kind = argument.split()
    # An answer that comes after a reload quotes the job, and only its action is still to do.
    if self.history[-1].startswith("From "):
        note(f"ran {number}")
        (self.cwd / f"job{number}.txt").write_text(mark(number))
        note(f"wrote {number}")
        for word in range(WORDS):
            self.do_say(f"w{number}x{word}. ")
            time.sleep(0.03)
    if kind == "asking":
        command = {"command": f"deploy job{number}x"}
        self.tool(lambda: note(f"acted {number}"), title="Deploy", kind="execute", rawInput=command)
    elif kind == "committing":
        self.shell(f"git add job{number}.txt && git commit -m 'Do job {number}'")
    elif kind == "looking":
        note(f"looked {number} {' '.join(map(str, marks_in_sight()))}")


if __name__ == "__main__":
    threading.excepthook = lambda _: os._exit(1)  # As a real agent may, on a full disk.
    scripted["Session"].do_job = do_job
    scripted["main"]()
