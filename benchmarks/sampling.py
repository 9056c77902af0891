"""What watching the GPU's sensors costs a timing. Needs a GPU and CuPy.

python benchmarks/sampling.py

Whole runs are too noisy to show 0.5%. So this times many short stretches of work with one sample in each, and without.
"""

import statistics
import subprocess
import sys

from warpsweep.hardware.gpus import read_inventory
from warpsweep.hardware.sensors import sensors_of
from warpsweep.runner.observers.telemetry import INTERVAL_S
from warpsweep.stats import ALPHA
from warpsweep.stats.contrast import paired

PAIRS = 150
THRESHOLD = 0.005
# Short kernels with a wait after each, which any delay in the driver slows down, or long ones.
WORKER = """
import sys, time, cupy
source = 'extern "C" __global__ void spin(long long n) { for (long long t = clock64(); clock64() - t < n;); }'
spin = cupy.RawKernel(source, "spin")
for line in sys.stdin:
    launches, cycles = map(int, line.split())
    started = time.perf_counter()
    for _ in range(launches):
        spin((1,), (1,), (cycles,))
        cupy.cuda.runtime.deviceSynchronize()
    print(time.perf_counter() - started, flush=True)
"""
KINDS = {"kernels of 10 ms": "4 20000000", "kernels of 10 µs": "2000 20000"}


def main():
    gpu, met = read_inventory().gpus[0], True
    print(gpu.name)
    with subprocess.Popen(
        [sys.executable, "-c", WORKER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as worker:

        def time_once(work, is_watched):
            print(work, file=worker.stdin, flush=True)
            if is_watched:
                sensors_of(gpu).sample()
            return float(worker.stdout.readline())

        for name, work in KINDS.items():
            time_once(work, False)
            times = {True: [], False: []}
            for pair in range(PAIRS):
                for is_watched in (pair % 2 == 0, pair % 2 == 1):
                    times[is_watched].append(time_once(work, is_watched))
            contrast = paired(times[True], times[False])
            scale = statistics.median(times[False]) / INTERVAL_S
            cost, low, high = ((ratio - 1) * scale for ratio in (contrast.ratio, *contrast.interval(ALPHA)))
            print(f"{name}, a sample every {INTERVAL_S} s: {cost:+.2%} ({low:+.2%} to {high:+.2%})")
            met &= high < THRESHOLD
        worker.stdin.close()
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
