"""The long campaign: `python -m tests.faults [FIRST_SEED [RUNS [FAULTS_A_RUN]]]`."""

import asyncio
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.faults.campaign import run_campaign


def main(first=1, runs=20, faults=55):
    injected, failed = Counter(), []
    for seed in range(first, first + runs):
        folder = Path(tempfile.mkdtemp(prefix=f"faults-{seed}-"))
        breaches, counts = asyncio.run(run_campaign(folder, seed, faults))
        injected += counts
        print(f"Seed {seed}: {counts.total()} faults", *breaches, sep="\n  ", flush=True)
        if breaches:
            failed.append(seed)
            print(f"  The daemon's log is in {folder}")
        else:
            shutil.rmtree(folder)
    print(f"{injected.total()} faults: {dict(injected)}\nFailed seeds: {failed or 'none'}")
    sys.exit(bool(failed))


main(*map(int, sys.argv[1:]))
