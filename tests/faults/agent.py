"""The scripted agent, with jobs that keep a ledger of what was really run."""

import os
import runpy
import time
from pathlib import Path

scripted = runpy.run_path(str(Path(__file__).parents[1] / "support/scripted_agent.py"))
WORDS = 6


def note(line):
    with open(os.environ["LEDGER"], "a") as ledger:
        ledger.write(f"{line}\n")


def do_job(self, argument):
    number, kind = argument.split()
    # An answer that comes after a reload quotes the job, and only its action is still to do.
    if self.history[-1].startswith("From "):
        note(f"ran {number}")
        for word in range(WORDS):
            self.do_say(f"w{number}x{word}. ")
            time.sleep(0.03)
    if kind == "asking":
        command = {"command": f"deploy job{number}x"}
        self.tool(lambda: note(f"acted {number}"), title="Deploy", kind="execute", rawInput=command)


if __name__ == "__main__":
    scripted["Session"].do_job = do_job
    scripted["main"]()
