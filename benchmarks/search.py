"""The search kernel's speed, and its agreement with the reference, on real proteins. Needs a GPU.

python benchmarks/search.py QUERY.fasta.gz DB.fasta.gz
"""

import argparse
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from warpsweep.hardware.gpus import read_inventory
from warpsweep.workloads.search import BEST_HITS
from warpsweep.workloads.search.proteins import load
from warpsweep.workloads.search.reference import score_all

TARGET_TCUPS = 3
REPEATS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("query")
    parser.add_argument("target")
    parser.add_argument("--checked", type=int, default=500, help="queries whose hits are all compared")
    arguments = parser.parse_args()
    queries, targets = load("query", arguments.query, None), load("target", arguments.target, None)
    checked = queries.cycled(arguments.checked)
    # Before CUDA starts: a process with a context cannot fork.
    with ProcessPoolExecutor() as pool:
        rows = pool.map(partial(score_all, targets=targets), map(checked.__getitem__, range(len(checked))), chunksize=4)
        expected = np.array(list(rows))
    best = np.argsort(-expected, axis=1, kind="stable")[:, :BEST_HITS]

    from warpsweep.workloads.search.gpu import GpuEngine

    print(f"{read_inventory().gpus[0].name}; {len(targets):,} targets, {targets.lengths.sum():,} residues")
    met = True
    for name, engine, counts in (
        ("this card's path", GpuEngine(targets), (100, 1000, 10_000)),
        ("older cards' path", GpuEngine(targets, cells=16, portable=True), (1000,)),
    ):
        hits, _ = engine.search(checked)
        is_exact = np.array_equal(hits.targets, best) and np.array_equal(
            hits.scores, np.take_along_axis(expected, best, 1)
        )
        print(f"{name}: all hits of {len(checked)} queries {'equal' if is_exact else 'DIFFER FROM'} the reference")
        met &= is_exact
        for batch in map(queries.cycled, counts):
            times = []
            for _ in range(REPEATS):
                started = time.perf_counter()
                _, kernel_s = engine.search(batch)
                times.append((time.perf_counter() - started, kernel_s))
            search_s, kernel_s = map(statistics.median, zip(*times, strict=True))
            cells = int(batch.lengths.sum()) * int(targets.lengths.sum()) / 1e12
            print(f"  {len(batch):>6,} queries: {cells / search_s:5.2f} TCUPS, {cells / kernel_s:5.2f} in the kernels")
            met &= name.startswith("older") or cells / search_s >= TARGET_TCUPS
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
