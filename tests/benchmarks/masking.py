"""What masking costs with 1,000 known secrets, on ordinary text and on text made to be slow."""

import random
import timeit
from functools import partial

from core.delivery.cards import Card, Markdown
from core.delivery.masking import Masker
from tests.benchmarks.harness import report
from tests.support.daemon import ROOT

MB = 10**6


def milliseconds(work):
    return min(timeit.repeat(work, number=1, repeat=5)) * 1000


def main():
    rng = random.Random(1)
    secrets = [rng.randbytes(20).hex() for _ in range(1000)]
    report("Learning 1,000 secrets", milliseconds(partial(Masker, secrets)), "ms")
    mask = Masker(secrets)
    source = "".join(file.read_text() for file in sorted(ROOT.glob("core/**/*.py")))
    pieces = {"source code": source, "secrets": " ".join(secrets), "hex": rng.randbytes(MB).hex()}
    pieces |= {f"`{piece}`, repeated": piece for piece in ("eyJ-", "sk-a-", "shortened… ")}
    for label, piece in pieces.items():
        text = (piece * (MB // len(piece) + 1))[:MB]
        report(f"1 MB of {label}", milliseconds(partial(mask.text, text)), "ms")
    card = Card(blocks=(Markdown(source[:2000]),), live=True)
    report("A growing reply of 2 kB", milliseconds(partial(mask, card)) * 1000, "µs")


if __name__ == "__main__":
    main()
