"""Simulated sweeps over a fleet."""

from dataclasses import replace

import numpy as np

from support.planted import H100, config
from support.records import plant
from warpsweep.analysis.comparisons.fleet import RUNS_OF_A_SUSPECT, fleet_of, runs_to_confirm
from warpsweep.analysis.dataset import read_outcome


def named(study, sweeps, repeats=None, spent=None):
    """For each sweep, given as a row of times for each GPU, the GPUs that are called slow.

    With `repeats`, each GPU starts with that many of its times, and gets more as a run would give them.
    """
    grid, count = f"gpu_index: {list(range(sweeps.shape[1]))}", repeats or sweeps.shape[2]
    results = plant(study, config(grid, repeats=count), lambda _: [{"model": H100, "metrics": {"wall_s": 1}}] * count)
    (sweep,) = read_outcome(results, results.study()).sweeps

    def give(point, values):
        point.metric_series, point.timed = (
            [replace(point.metric_series[0], values=values)],
            point.timed[:1] * len(values),
        )

    for gpus in sweeps.tolist():
        times = dict(zip(sweep.points, gpus, strict=True))
        for point in sweep.points:
            give(point, times[point][:repeats])
        for stage in range(len(RUNS_OF_A_SUSPECT) if repeats else 0):
            if not (wanted := runs_to_confirm(sweep, stage)):
                break
            for point, runs in wanted.items():
                give(point, times[point][:runs])
        if spent is not None:
            spent.append(np.mean([len(point.timed) for point in sweep.points]))
        slow = (comparison for comparison in fleet_of(sweep, {}).peer_comparisons if comparison.verdict == "worse")
        yield {comparison.gpu.point.params["gpu_index"] for comparison in slow}


def skewed(random, shape, size):
    # The log-normal's deviation is 2.16.
    return 1 + size * (random.lognormal(0, 1, shape) - 1) / 2.16
