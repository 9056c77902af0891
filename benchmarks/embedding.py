"""The embedding's backward pass beside torch and a plain copy. Needs a GPU, CuPy and torch.

python benchmarks/embedding.py
"""

import statistics
import sys
from dataclasses import replace
from itertools import pairwise

import cupy
from cupy.cuda import runtime

from warpsweep.workloads._fleet.device import Gpu
from warpsweep.workloads._fleet.timing import seconds_per_call
from warpsweep.workloads.embedding import Params, inputs, layout
from warpsweep.workloads.embedding.builtin import take_checked_steps
from warpsweep.workloads.embedding.check import check_steps
from warpsweep.workloads.embedding.gpu import Tables
from warpsweep.workloads.embedding.timing import time_step
from warpsweep.workloads.embedding.torch_engine import Bags

SHAPE = Params(tables=8, rows=100_000, dim=256, batch=16_384, bag=20, precision="fp32")
SEGMENT_LENGTHS = (256, 512, 2048, 4096, 8192)
REPEATS = 9
missed = []


def judge(what, measured, threshold, is_met):
    print(f"  {what}: {measured} (threshold: {threshold}){'' if is_met else '  MISSED'}", flush=True)
    missed.extend([] if is_met else [what])


def seconds_of_each(calls, before=lambda: None):
    """The medians, of calls that run in this order."""
    rounds = []
    for _ in range(REPEATS):
        events = [cupy.cuda.Event() for _ in range(len(calls) + 1)]
        before()
        events[0].record()
        for call, ended in zip(calls, events[1:], strict=True):
            call()
            ended.record()
        events[-1].synchronize()
        rounds.append([cupy.cuda.get_elapsed_time(*ends) / 1000 for ends in pairwise(events)])
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def copy_rate(tables):
    """Bytes read and written in a second. It copies real weights, since zeros can move faster."""
    size = layout.data_bytes(SHAPE)["weights"]
    target = cupy.cuda.Memory(size)

    def copy():
        runtime.memcpyAsync(target.ptr, tables.memory.ptr, size, runtime.memcpyDeviceToDevice, 0)

    return 2 * size / statistics.median(seconds_of_each([copy] * 5))


def print_kernels(tables):
    def before():
        tables.hold(0.002)
        tables.clear_tally()

    launches = tables.sort_launches + tables.update_launches
    for launch, seconds in zip(launches, seconds_of_each(launches, before), strict=True):
        print(f"    {launch.name:<18}{seconds * 1e6:7.1f} us")


def torch_seconds(given, device):
    bags, seconds = Bags(given, device.torch_device), {}
    for kind in ("dense", "sparse"):
        bags.forward(kind)
        seconds[kind] = seconds_per_call(device, bags.backward, None, hides_launches=False)
    raw_s = seconds_per_call(device, bags.raw_backward, None, hides_launches=False)
    print(
        f"  torch, without an optimizer: dense {seconds['dense'] * 1e3:.3f} ms, sparse {seconds['sparse'] * 1e3:.3f} ms"
        f" (of which {raw_s * 1e3:.3f} ms come before any row is summed)"
    )
    return min(seconds.values())


def measure(alpha, device):
    given = inputs.load(replace(SHAPE, alpha=alpha))
    tables = Tables(given)
    take_checked_steps(tables)
    check_steps(given, tables.weights, tables.state, tables=[SHAPE.tables - 1])
    share = given.runs.share_longer_than(SHAPE.segment_length)
    print(f"alpha {alpha}: {given.runs.count:,} runs, with {share:.0%} of the indices in split ones.")
    print("  The last table agrees with the float64 reference.")
    step = time_step(tables)
    print(f"  builtin: {step.total_s * 1e3:.3f} ms; sort {step.sort_s * 1e3:.3f}, update {step.update_s * 1e3:.3f}")
    print_kernels(tables)
    if alpha <= 1:
        moved, copied = given.moved_bytes / step.update_s, copy_rate(tables)
        measured = f"{moved / 1e9:,.0f} of {copied / 1e9:,.0f} GB/s, {moved / copied:.1%}"
        judge("the update, of the copy rate", measured, "50%", moved >= 0.5 * copied)
    else:
        changes = [{"segment_length": length} for length in SEGMENT_LENGTHS] + [{"deterministic": True}]
        for change in changes:
            other = time_step(Tables(replace(given, params=replace(given.params, **change))))
            print(f"  with {change}: {other.total_s * 1e3:.3f} ms")
    gain = torch_seconds(given, device) / step.total_s
    judge(f"against torch's better pass at alpha {alpha}", f"{gain:.2f}x as fast", "3x", gain >= 3)


def main():
    device = Gpu(0, None)
    print(f"On {device.name}", flush=True)
    for alpha in (1, 1.15):
        measure(alpha, device)
    now, larger = (sum(layout.workspace_bytes(replace(SHAPE, rows=rows)).values()) for rows in (10**5, 10**7))
    judge("workspace with 100 times the rows", f"{larger:,} B", f"{now:,} B, as before", larger <= now)
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
