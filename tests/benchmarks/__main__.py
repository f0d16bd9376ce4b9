"""Runs the benchmarks that are named, or all of them."""

import subprocess
import sys
from pathlib import Path

RUNNABLE = 'if __name__ == "__main__":'
modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
for name in sys.argv[1:] or [module.stem for module in modules if RUNNABLE in module.read_text()]:
    print(f"\n{name}", flush=True)
    subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}"], check=True)
