"""Seeded simulations of a fleet: how often a sound GPU is named, and a slow one is."""

from dataclasses import replace

import numpy as np
import pytest
from support.planted import H100, config
from support.records import plant

from warpsweep.analysis.fleet import fleet_of
from warpsweep.analysis.outcome import read_outcome


def named(study, sweeps):
    """For each sweep, given as a row of times for each GPU, the GPUs that are called slow."""
    grid = f"gpu_index: {list(range(sweeps.shape[1]))}"
    results = plant(study, config(grid, repeats=1), lambda _: [{"model": H100, "metrics": {"wall_s": 1}}])
    (sweep,) = read_outcome(results, results.study()).sweeps
    for gpus in sweeps.tolist():
        for point, values in zip(sweep.points, gpus, strict=True):
            point.metric_series = [replace(point.metric_series[0], values=values)]
        slow = (one for one in fleet_of(sweep, {}).peer_comparisons if one.verdict == "worse")
        yield {one.gpu.point.point.params["gpu_index"] for one in slow}


@pytest.mark.parametrize("noise", ["normal", "skewed", "one erratic GPU"])
@pytest.mark.parametrize(("gpus", "runs"), [(2, 3), (5, 6), (12, 3)])
def test_a_sound_card_is_named_in_5_percent_of_sweeps_or_fewer(study, noise, gpus, runs):
    random, shape = np.random.default_rng(0), (160, gpus, runs)
    scatter = (random.lognormal(0, 1, shape) - 1) / 2.16 if noise == "skewed" else random.standard_normal(shape)
    if noise == "one erratic GPU":
        scatter[:, 1:] *= 0.06
    assert np.mean([bool(found) for found in named(study, 1 + 0.05 * scatter)]) <= 0.05


@pytest.mark.parametrize("runs", [1, 3, 6])
def test_more_runs_do_not_hide_a_slow_and_erratic_card(study, runs):
    random, shape = np.random.default_rng(1), (20, 64, runs)
    times = random.normal(1, 0.01, (*shape[:2], 1)) * random.normal(1, 0.003, shape)
    times[:, 1] /= 0.8 * random.normal(1, 0.05, (shape[0], runs))
    assert np.mean([1 in found for found in named(study, times)]) >= 0.95
