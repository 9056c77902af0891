"""warpsweep's loaders beside the other projects', the link and the disk, on one GPU.

    python benchmarks/load.py FILE [--size 16GiB]

It needs the `loaders` extra. FILE is generated if it does not exist. Each loader is tried with the settings below, and
its best is then measured in fresh rounds. Exits 1 if a threshold is missed.
"""

import argparse
import json
import multiprocessing
import os
import random
import runpy
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import torch  # noqa: F401 - imported once, for all the forks

from warpsweep.runner.observers.page_cache import control
from warpsweep.units import parse_size
from warpsweep.workloads.load import generated, references

ROUNDS = 3
OURS = {"pinned": [{}], "kvikio": [{}]}
RIVALS = {
    "instanttensor": [{"threads": threads} for threads in (8, 10, 12, 14, 16)]
    + [{"env": {"INSTANTTENSOR_CHUNK_SIZE": str(size)}} for size in (2**19, 2**20, 2**21, 2**22)],
    "prefetch": [{"threads": threads} for threads in (12, 16)],
    "fastsafetensors": [
        {"threads": 12},
        *({"task_size": size} for size in (2**20, 2**21, 2**22, 2**23, 2**24)),
    ],
    "runai": [{"threads": threads} for threads in (6, 8, 12, 16)],
}


def in_a_fork(function, *arguments):
    """With a CUDA context of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def run_workload(params, kind):
    os.environ |= {"WARPSWEEP_RUN_KIND": kind} | params.pop("env", {})
    sys.argv = ["load", "--gpus=1", json.dumps(params)]
    with tempfile.TemporaryFile("w+") as output:
        os.dup2(output.fileno(), sys.stdout.fileno())
        with suppress(SystemExit):
            runpy.run_module("warpsweep.workloads.load", run_name="__main__")
        sys.stdout.flush()
        output.seek(0)
        return output.read()


def measure(file, loader, settings, state="warm", kind="timed"):
    evidence = control.prepare(state, [str(file)])
    output = in_a_fork(run_workload, {"file": str(file), "loader": loader} | settings, kind)
    lines = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    metrics = {line["metric"]: line["value"] for line in lines if "metric" in line}
    if "gb_per_s" not in metrics or any("status" in line for line in lines) or evidence.verdict == "contradicted":
        sys.exit(f"{loader}: {evidence.detail}\n{output}")
    print(f"{loader} {settings}, {state} ({evidence.verdict}): {metrics['gb_per_s']:.2f} GB/s", flush=True)
    return metrics


def best_of(file, loader, candidates):
    if len(candidates) == 1:
        return candidates[0]
    return max(candidates, key=lambda settings: measure(file, loader, settings)["gb_per_s"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--size", type=parse_size, default="16GiB")
    arguments = parser.parse_args()
    file = arguments.file.absolute()
    if not file.exists():
        generated.write(file, arguments.size)
    # It also takes the slower first read of newly cached pages.
    mmap = measure(file, "mmap", {})["gb_per_s"]
    chosen = {loader: best_of(file, loader, candidates) for loader, candidates in (OURS | RIVALS).items()}
    runs = {loader: [] for loader in chosen}
    order = random.Random(0)
    for number in range(ROUNDS):
        for loader in order.sample(list(chosen), len(chosen)):
            # The check comes after the timing, and compares every byte.
            runs[loader].append(measure(file, loader, chosen[loader], kind="timed" if number else "check"))
    link = in_a_fork(references.link_rate, 1)
    disk, depth = references.disk_rate([file])
    cold = measure(file, "pinned", {}, "cold")["gb_per_s"]

    size, rates = runs["pinned"][0]["bytes"], {}
    print(f"\n{size / 1e9:.1f} GB. Medians of {ROUNDS}. mmap, once: {mmap:.1f} GB/s.")
    for loader, own in runs.items():
        each = [run["gb_per_s"] for run in own]
        rates[loader] = statistics.median(each)
        gpu, host = (max(run[f"{side}_extra_bytes"] for run in own) / 1e6 for side in ("gpu", "host"))
        print(
            f"{loader:<16}{rates[loader]:5.1f} GB/s ({min(each):.1f} to {max(each):.1f}), "
            f"extra memory {gpu:6.0f} MB on the GPU and {host:6.0f} MB on the host  {chosen[loader]}"
        )
    ours, rival = rates["pinned"], max(RIVALS, key=rates.get)
    thresholds = [
        (f"warm: {ours / rates[rival]:.2f} times {rival}'s rate (ahead)", ours > rates[rival]),
        (f"warm: {ours / link:.0%} of the link's {link:.1f} GB/s (85%)", ours >= 0.85 * link),
        (
            f"cold, once: {cold:.2f} GB/s, {cold / disk:.0%} of the disk's {disk:.2f} at depth {depth} (90%)",
            cold >= 0.9 * disk,
        ),
        ("extra GPU memory (10% of the model)", all(run["gpu_extra_bytes"] < 0.1 * size for run in runs["pinned"])),
        ("extra host memory (1 GB)", all(run["host_extra_bytes"] < 1e9 for run in runs["pinned"])),
    ]
    for text, is_met in thresholds:
        print("met   " if is_met else "MISSED", text)
    sys.exit(not all(is_met for _, is_met in thresholds))


if __name__ == "__main__":
    main()
