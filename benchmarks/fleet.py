"""The fleet's workloads against a plain torch script, and the kernels behind int8 and fp8. Needs a GPU.

python benchmarks/fleet.py
"""

import os
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

import torch

from warpsweep.metrics.json_lines import read_reported
from warpsweep.plugins import WORKLOADS
from warpsweep.sdk import Devices, SkippedError
from warpsweep.workloads._fleet import launch
from warpsweep.workloads._fleet.device import Gpu
from warpsweep.workloads._fleet.product import Product

THRESHOLD = 0.95
ROUNDS = 3
# So that neither side starts on a GPU that the other has driven to its power limit.
REST_S = 0.3
SIDE, BYTES = 8192, 2**30
# How cuBLAS names its kernels' operands. The nvjet kernels have a letter for each: q is e4m3, and b is int8.
SIGNS = {"int8": r"[is]8|int8|imma|nvjet_(sm\d+_)?b", "fp8": r"e4m3|nvjet_(sm\d+_)?qq"}
missed = []


def judge(what, measured, threshold, is_met):
    print(f"{what}: {measured} (threshold: {threshold}){'' if is_met else '  MISSED'}", flush=True)
    missed.extend([] if is_met else [what])


def plain_seconds(call):
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    for _ in range(3):
        call()
    torch.cuda.synchronize()
    start.record()
    for _ in range(10):
        call()
    end.record()
    torch.cuda.synchronize()
    return start.elapsed_time(end) / 1000 / 10


def plain_matmul():
    left, right = (torch.randn(SIDE, SIDE, dtype=torch.bfloat16, device="cuda") for _ in range(2))
    return 2 * SIDE**3 / plain_seconds(lambda: left @ right) / 1e12


def plain_device_copy():
    source = torch.randn(BYTES // 4, device="cuda")
    target = torch.empty_like(source)
    return 2 * BYTES / plain_seconds(lambda: target.copy_(source)) / 1e9


def plain_pinned_copy():
    target = torch.randn(BYTES // 4, device="cuda")
    source = torch.empty(BYTES // 4, pin_memory=True).copy_(target)
    return BYTES / plain_seconds(lambda: target.copy_(source, non_blocking=True)) / 1e9


def workload_rate(name, **params):
    """In this process: importing torch for each run would take most of the time."""
    file, workload = Path(os.environ["WARPSWEEP_METRICS"]), WORKLOADS.get(name).value
    file.unlink(missing_ok=True)
    launch.run_once(name, workload.params(**params), Devices(gpus=1, gpu_memory=None))
    return read_reported(file).metrics[workload.main_metric([])].value


def compare(what, unit, plain, name, **params):
    theirs, ours = [], []
    for _ in range(ROUNDS):
        time.sleep(REST_S)
        theirs.append(plain())
        time.sleep(REST_S)
        ours.append(workload_rate(name, **params))
    share = statistics.median(ours) / statistics.median(theirs)
    own, other = (", ".join(f"{rate:.1f}" for rate in rates) for rates in (ours, theirs))
    judge(what, f"{own} {unit} against plain torch's {other}: {share:.1%}", f"{THRESHOLD:.0%}", share >= THRESHOLD)


def show_kernels(precision):
    try:
        rate = workload_rate("matmul", precision=precision, size=SIDE)
    except SkippedError as error:
        print(f"{precision} matmul: skipped. {error}")
        return
    product = Product(Gpu(0, None), precision, SIDE)
    torch.cuda.synchronize()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(3):
            product.compute()
        torch.cuda.synchronize()
    names = sorted({event.name for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA})
    is_shown = any(re.search(SIGNS[precision], name) for name in names)
    judge(f"{precision} matmul", f"{rate:.1f} TFLOP/s in {names}", f"a name with {SIGNS[precision]}", is_shown)


def main():
    if not torch.cuda.is_available():
        sys.exit("This needs a GPU, and a torch that was built for it.")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WARPSWEEP_METRICS"] = f"{folder}/metrics.jsonl"
        compare("bf16 matmul", "TFLOP/s", plain_matmul, "matmul", precision="bf16", size=SIDE)
        compare("device copy", "GB/s", plain_device_copy, "bandwidth", operation="copy", size=BYTES)
        compare("pinned copy", "GB/s", plain_pinned_copy, "bandwidth", operation="host_to_device", size=BYTES)
        for precision in SIGNS:
            show_kernels(precision)
    sys.exit(f"Missed: {', '.join(missed)}." if missed else 0)


if __name__ == "__main__":
    main()
