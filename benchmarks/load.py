"""The kvikio loader beside safetensors' mmap, kvikio's raw reads and the disk, on one GPU.

    python benchmarks/load.py FILE [--size 16GiB]

FILE is generated if it does not exist. Exits 1 if a threshold is missed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from warpsweep.runner.observers.page_cache import control
from warpsweep.units import format_size, parse_size
from warpsweep.workloads.load import generated, references

ROUNDS = 3
RAW_SETTINGS = ((16, 2**21), (16, 2**22), (16, 2**23))
# Each load has a fresh process. They all start at once, make their contexts, and then wait for their turns.
WAIT = "import sys, torch; torch.zeros(1).cuda(); print(flush=True); sys.stdin.readline() or sys.exit()\n"
WORKLOAD = "import runpy; runpy.run_module('warpsweep.workloads.load', run_name='__main__')"
RAW = """
import json, os, time, kvikio
buffer = torch.empty(os.path.getsize(sys.argv[1]), dtype=torch.uint8, device="cuda")
started = time.perf_counter()
with kvikio.CuFile(sys.argv[1]) as file:
    size = file.pread(buffer).get()
torch.cuda.synchronize()
print(json.dumps({"metric": "gb_per_s", "value": size / (time.perf_counter() - started) / 1e9}))
"""


def start(script, arguments, variables):
    argv = [sys.executable, "-c", WAIT + script, *arguments]
    return subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ | variables)


def start_loader(file, loader):
    params = json.dumps({"file": str(file), "loader": loader})
    return start(WORKLOAD, ["--gpus=1", params], {"WARPSWEEP_RUN_KIND": "timed"})


def start_raw(file, threads, task_size):
    sizes = dict.fromkeys(("KVIKIO_TASK_SIZE", "KVIKIO_BOUNCE_BUFFER_SIZE"), str(task_size))
    return start(RAW, [str(file)], sizes | {"KVIKIO_COMPAT_MODE": "ON", "KVIKIO_NTHREADS": str(threads)})


def measure(name, process, file, state):
    evidence = control.prepare(state, [str(file)])
    output = process.communicate("go\n")[0]
    if process.returncode or evidence.verdict == "contradicted":
        sys.exit(f"{name}: {evidence.detail}\n{output}")
    metrics = {line["metric"]: line["value"] for line in map(json.loads, output.splitlines()) if "metric" in line}
    print(f"{name}, {state} ({evidence.verdict}): {metrics['gb_per_s']:.2f} GB/s", flush=True)
    return metrics


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--size", type=parse_size, default="16GiB")
    arguments = parser.parse_args()
    file = arguments.file.absolute()
    if not file.exists():
        generated.write(file, arguments.size)
    waiting = []
    for _ in range(ROUNDS):
        waiting += [(loader, start_loader(file, loader)) for loader in ("kvikio", "mmap")]
        waiting += [(f"raw, {n} threads, {format_size(size)}", start_raw(file, n, size)) for n, size in RAW_SETTINGS]
    for_cold = start_loader(file, "kvikio")
    for process in (*(process for _, process in waiting), for_cold):
        process.stdout.readline()
    runs = {}
    for name, process in waiting:
        runs.setdefault(name, []).append(measure(name, process, file, "warm"))
    disk, depth = references.disk_rate([file])
    cold = measure("kvikio", for_cold, file, "cold")["gb_per_s"]

    rates = {name: statistics.median(run["gb_per_s"] for run in own) for name, own in runs.items()}
    ours, mmap = rates.pop("kvikio"), rates.pop("mmap")
    size = runs["kvikio"][0]["bytes"]
    gpu_extra, host_extra = (max(run[f"{side}_extra_bytes"] for run in runs["kvikio"]) for side in ("gpu", "host"))
    print(f"\n{runs['kvikio'][0]['tensors']} tensors, {size / 1e9:.1f} GB. Medians of {ROUNDS}, cold once.")
    thresholds = [
        (f"warm: {ours:.1f} GB/s, {ours / mmap:.1f}x mmap's {mmap:.2f} (4x)", ours >= 4 * mmap),
        (f"{ours / (raw := max(rates.values())):.0%} of the best raw reads' {raw:.1f} (80%)", ours >= 0.8 * raw),
        (
            f"cold: {cold:.2f} GB/s, {cold / disk:.0%} of the disk's {disk:.2f} at depth {depth} (90%)",
            cold >= 0.9 * disk,
        ),
        (f"extra GPU memory: {gpu_extra / 1e6:.0f} MB (10% of the model)", gpu_extra < 0.1 * size),
        (f"extra host memory: {host_extra / 1e6:.0f} MB (1 GB)", host_extra < 1e9),
    ]
    for text, is_met in thresholds:
        print("met   " if is_met else "MISSED", text)
    sys.exit(not all(is_met for _, is_met in thresholds))


if __name__ == "__main__":
    main()
