"""Simulates fleet sweeps: how often a sound GPU is called slow, and a 10% slower one is found."""

import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.fleets import named, skewed
from support.study import Study

from warpsweep.analysis.comparisons.fleet import RUNS_OF_A_SUSPECT

SWEEPS = 500
REPEATS = (1, 3, 7)
CASES = ((64, "log-normal", 0.05), (64, "normal", 0.02), (8, "log-normal", 0.05))


def simulate(gpus: int, noise: str, size: float, repeats: int, slowdown: float) -> tuple[list[set[int]], float]:
    random, shape = np.random.default_rng(0), (SWEEPS, gpus, max(RUNS_OF_A_SUSPECT))
    times = random.normal(1, size, shape) if noise == "normal" else skewed(random, shape, size)
    times *= random.normal(1, 0.005, (SWEEPS, gpus, 1))
    times[:, 0] *= slowdown
    spent: list[float] = []
    with tempfile.TemporaryDirectory() as folder:
        found = list(named(Study(Path(folder), Path(folder)), times, repeats, spent))
    return found, float(np.mean(spent))


def main() -> None:
    print(f"| GPUs | noise of a run | `repeats` | false alarms in {SWEEPS} sweeps | 10% slower is found | runs a GPU |")
    print("|---|---|---|---|---|---|")
    for repeats, (gpus, noise, size) in product(REPEATS, CASES):
        (sound, runs), (faulty, _) = (simulate(gpus, noise, size, repeats, slowdown) for slowdown in (1, 1.1))
        alarms, found = np.mean([bool(slow) for slow in sound]), np.mean([0 in slow for slow in faulty])
        print(f"| {gpus} | {noise}, {size:.0%} | {repeats} | {alarms:.1%} | {found:.1%} | {runs:.1f} |", flush=True)


if __name__ == "__main__":
    main()
