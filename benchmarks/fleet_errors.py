"""Simulates fleet sweeps with one run a GPU: how often a sound GPU is called slow, and a 10% slower one is found."""

import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.fleets import named, skewed
from support.study import Study

from warpsweep.analysis.comparisons.fleet import RUNS_OF_A_SUSPECT

SWEEPS = 500
CASES = ((64, "log-normal", 0.05), (64, "normal", 0.02), (8, "log-normal", 0.05))


def simulate(gpus: int, noise: str, size: float, slowdown: float) -> tuple[list[set[int]], float]:
    random, shape = np.random.default_rng(0), (SWEEPS, gpus, max(RUNS_OF_A_SUSPECT))
    times = random.normal(1, size, shape) if noise == "normal" else skewed(random, shape, size)
    times *= random.normal(1, 0.005, (SWEEPS, gpus, 1))
    times[:, 0] *= slowdown
    spent: list[float] = []
    with tempfile.TemporaryDirectory() as folder:
        found = list(named(Study(Path(folder), Path(folder)), times, 1, spent))
    return found, float(np.mean(spent))


def main() -> None:
    print(f"| GPUs | noise of a run | false alarms in {SWEEPS} sweeps | 10% slower is found | runs a GPU |")
    print("|---|---|---|---|---|")
    for gpus, noise, size in CASES:
        (sound, runs), (faulty, _) = (simulate(gpus, noise, size, slowdown) for slowdown in (1, 1.1))
        alarms, found = np.mean([bool(slow) for slow in sound]), np.mean([0 in slow for slow in faulty])
        print(f"| {gpus} | {noise}, {size:.0%} | {alarms:.1%} | {found:.1%} | {runs:.1f} |", flush=True)


if __name__ == "__main__":
    main()
