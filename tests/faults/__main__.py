"""The long campaign: `python -m tests.faults`."""

import asyncio
import os
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import click

from tests.faults.campaign import FAULTS, run_campaign
from tests.support.sandbox import why_no_sandbox

KINDS = {fault.__name__: fault for fault in FAULTS}


def run_seed(seed, faults, kinds):
    folder, began = Path(tempfile.mkdtemp(prefix=f"faults-{seed}-")), time.monotonic()
    try:
        breaches, injected = asyncio.run(run_campaign(folder, seed, faults, kinds))
    except Exception:
        breaches, injected = [traceback.format_exc()], Counter()
    summary = f"Seed {seed}: {injected.total()} faults in {time.monotonic() - began:.0f} s"
    if breaches:
        print(summary, *breaches, f"The daemon's log is in {folder}", sep="\n  ", flush=True)
    else:
        print(summary, flush=True)
        shutil.rmtree(folder)
    return breaches, injected


@click.command(context_settings={"show_default": True})
@click.argument("first_seed", default=1)
@click.argument("runs", default=21)
@click.argument("faults_a_run", default=2 * len(FAULTS))
@click.option("--jobs", default=os.cpu_count(), help="Seeds that run at once.")
@click.option("--only", type=click.Choice(KINDS), multiple=True, help="Inject only this kind.")
def main(first_seed, runs, faults_a_run, jobs, only):
    """Inject faults into the real daemon, and check its promises."""
    if reason := why_no_sandbox():
        print(f"Agents run under `host`, and privacy is not checked. {reason}")
    seeds, kinds = range(first_seed, first_seed + runs), [KINDS[name] for name in only] or FAULTS
    with ProcessPoolExecutor(jobs) as pool:
        results = list(pool.map(partial(run_seed, faults=faults_a_run, kinds=kinds), seeds))
    injected = sum((counts for _, counts in results), Counter())
    failed = [seed for seed, (breaches, _) in zip(seeds, results, strict=True) if breaches]
    print(f"{injected.total()} faults: {dict(injected)}\nFailed seeds: {failed or 'none'}")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
