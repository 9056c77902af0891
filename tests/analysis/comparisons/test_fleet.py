"""Seeded simulations of a fleet: how often a sound GPU is named, and a slow one is."""

import numpy as np
import pytest
from support.fleets import named, skewed

from warpsweep.analysis.comparisons.fleet import RUNS_OF_A_SUSPECT


@pytest.mark.parametrize("runs", [1, 2])
def test_under_3_runs_no_gpu_is_called_slow(study, runs):
    times = skewed(np.random.default_rng(2), (5, 64, runs), 0.05)
    times[:, 1] *= 2
    assert not any(named(study, times))


@pytest.mark.parametrize(("gpus", "repeats"), [(8, 1), (64, 1), (16, 3)])
def test_more_runs_for_suspects_clear_the_sound_and_find_the_slow(study, gpus, repeats):
    times, spent = skewed(np.random.default_rng(3), (60, gpus, max(RUNS_OF_A_SUSPECT)), 0.05), []
    times[:, 1] *= 1.1
    found = list(named(study, times, repeats, spent))
    assert np.mean([bool(slow - {1}) for slow in found]) <= 0.05
    assert np.mean([1 in slow for slow in found]) >= 0.9
    assert gpus < 64 or np.mean(spent) < 2.5


def test_a_fleet_without_suspects_gets_just_its_repeats(study):
    times, spent = np.random.default_rng(4).normal(1, 0.005, (5, 8, max(RUNS_OF_A_SUSPECT))), []
    times[:, 1] *= 1.5
    assert list(named(study, times, 3, spent)) == [{1}] * 5
    assert spent == [3] * 5


@pytest.mark.parametrize("noise", ["normal", "skewed", "one erratic GPU"])
@pytest.mark.parametrize(("gpus", "runs"), [(2, 3), (5, 6), (12, 3)])
def test_a_sound_gpu_is_named_in_5_percent_of_sweeps_or_fewer(study, noise, gpus, runs):
    random, shape = np.random.default_rng(0), (160, gpus, runs)
    scatter = (random.lognormal(0, 1, shape) - 1) / 2.16 if noise == "skewed" else random.standard_normal(shape)
    if noise == "one erratic GPU":
        scatter[:, 1:] *= 0.06
    assert np.mean([bool(found) for found in named(study, 1 + 0.05 * scatter)]) <= 0.05


@pytest.mark.parametrize("runs", [3, 6])
def test_more_runs_do_not_hide_a_slow_and_erratic_gpu(study, runs):
    random, shape = np.random.default_rng(1), (20, 64, runs)
    times = random.normal(1, 0.01, (*shape[:2], 1)) * random.normal(1, 0.003, shape)
    times[:, 1] /= 0.8 * random.normal(1, 0.05, (shape[0], runs))
    assert np.mean([1 in found for found in named(study, times)]) >= 0.95
