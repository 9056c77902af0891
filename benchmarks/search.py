"""The search's speed, memory and exactness on real proteins. Needs a GPU.

python benchmarks/search.py QUERY.fasta.gz DB.fasta.gz
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from warpsweep.hardware.gpus import read_inventory
from warpsweep.workloads.search import BEST_HITS
from warpsweep.workloads.search.database import open_database
from warpsweep.workloads.search.proteins import Hits, load
from warpsweep.workloads.search.reference import score_all

REPEATS = 3
COPIES = 50
missed = []


def judge(what, measured, threshold, is_met):
    print(f"{what}: {measured} (threshold: {threshold}){'' if is_met else '  MISSED'}", flush=True)
    missed.extend([] if is_met else [what])


def best_of(scores):
    best = np.argsort(-scores, axis=1, kind="stable")[:, :BEST_HITS]
    return Hits(best, np.take_along_axis(scores, best, 1))


def judge_hits(what, engine, queries, expected):
    found, _ = engine.search(queries)
    is_exact = np.array_equal(found.targets, expected.targets) and np.array_equal(found.scores, expected.scores)
    judge(f"{what}, all hits of {len(queries)} queries", "equal" if is_exact else "differ", "equal", is_exact)


def tcups(engine, queries, database):
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        engine.search(queries)
        times.append(time.perf_counter() - started)
    return int(queries.lengths.sum()) * int(database.lengths.sum()) / statistics.median(times) / 1e12


def in_one_process(arguments):
    queries, targets = load("query", arguments.query, None), load("target", arguments.target, None)
    checked = queries.cycled(arguments.checked)
    # Before CUDA starts: a process with a context cannot fork.
    with ProcessPoolExecutor() as pool:
        rows = pool.map(partial(score_all, targets=targets), map(checked.__getitem__, range(len(checked))), chunksize=4)
        scores = np.array(list(rows))

    from warpsweep.workloads.search.gpu.engine import GpuEngine

    small, expected = open_database(arguments.target, None), best_of(scores)
    engine, older = GpuEngine(small), GpuEngine(small, kernel="half2")
    judge_hits("20,000 targets", engine, checked, expected)
    judge_hits("half2", older, checked, expected)
    judge_hits("4 shards on one GPU", GpuEngine(small, [0] * 4), checked, expected)
    rate = tcups(engine, queries.cycled(10_000), small)
    judge("10,000 queries, 20,000 targets", f"{rate:.2f} TCUPS", 10, rate >= 10)
    print(f"half2, 500 queries, 20,000 targets: {tcups(older, queries, small):.2f} TCUPS")

    large, expected = open_database(arguments.target, COPIES * len(small)), best_of(np.tile(scores[:20], COPIES))
    budget = int(large.lengths.sum()) // 4
    resident, streaming = GpuEngine(large), GpuEngine(large, budget=budget)
    for name, engine in (("resident", resident), ("streamed", streaming)):
        judge_hits(f"targets x {COPIES}, {name}", engine, checked.cycled(len(expected.scores)), expected)
    print(f"Streaming allocates {streaming.gpu_bytes:,} of {budget:,} bytes.")
    for count in (1, 10, 500):
        rate, streamed = (tcups(engine, queries.cycled(count), large) for engine in (resident, streaming))
        print(f"{count} queries, targets x {COPIES}: {rate:.2f} TCUPS, and {streamed:.2f} streamed")
    judge(f"500 queries, targets x {COPIES}", f"{rate:.2f} TCUPS", 13.5, rate >= 13.5)
    judge("the same, streamed", f"{streamed / rate:.1%}", "90%", streamed >= 0.9 * rate)


def whole_process(arguments, queries, kind="timed"):
    params = json.dumps({"query": arguments.query, "target": arguments.target, "queries": queries})
    argv = [sys.executable, "-m", "warpsweep.workloads.search", "--gpus=1", params]
    started = time.perf_counter()
    done = subprocess.run(argv, env=os.environ | {"WARPSWEEP_RUN_KIND": kind}, check=True, stdout=subprocess.PIPE)
    wall_s = time.perf_counter() - started
    lines = map(json.loads, done.stdout.splitlines())
    return {"wall_s": wall_s} | {line["metric"]: line["value"] for line in lines if "metric" in line}


def in_whole_processes(arguments):
    whole_process(arguments, 1, "prepare")
    wall_s = statistics.median(whole_process(arguments, 10_000)["wall_s"] for _ in range(REPEATS))
    judge("10,000 queries, whole process", f"{wall_s:.2f} s", "7 s", wall_s <= 7)
    few, many = whole_process(arguments, 100), whole_process(arguments, 100_000)
    own = 100_000 * BEST_HITS * 8 + load("query", arguments.query, 100_000).residues.nbytes
    grown = many["host_bytes"] - few["host_bytes"]
    what = f"host memory at 100k queries, {many['host_bytes'] / 1e6:.0f} MB; above that at 100"
    judge(what, f"{grown / 1e6:.0f} MB", f"the queries and hits, {own / 1e6:.0f} MB, and 100", grown <= own + 1e8)
    is_fixed = many["gpu_bytes"] == few["gpu_bytes"]
    judge("GPU memory at 100k queries", f"{many['gpu_bytes'] / 1e6:.0f} MB", "as at 100", is_fixed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("query")
    parser.add_argument("target")
    parser.add_argument("--checked", type=int, default=500, help="queries whose hits are all compared")
    arguments = parser.parse_args()
    print(read_inventory().gpus[0].name)
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"WARPSWEEP_CACHE_DIR": folder, "WARPSWEEP_SCRATCH_DIR": folder}
        in_whole_processes(arguments)
        in_one_process(arguments)
    sys.exit(1 if missed else 0)


if __name__ == "__main__":
    main()
