"""Seeded simulations of a fleet: how often a sound card is named, and a slow one is."""

from dataclasses import replace

import numpy as np
import pytest
from support.planted import H100, config
from support.records import plant

from warpsweep.analysis.fleet import fleet_of
from warpsweep.analysis.outcome import read_outcome


def named(study, sweeps):
    """For each sweep, given as a row of times for each card, the cards that are called slow."""
    grid = f"gpu_index: {list(range(sweeps.shape[1]))}"
    results = plant(study, config(grid, repeats=1), lambda _: [{"model": H100, "metrics": {"wall_s": 1}}])
    (sweep,) = read_outcome(results, results.study()).sweeps
    for cards in sweeps.tolist():
        for point, values in zip(sweep.points, cards, strict=True):
            point.figures = [replace(point.figures[0], values=values)]
        slow = (one for one in fleet_of(sweep, {}).standings if one.verdict == "worse")
        yield {one.card.point.point.params["gpu_index"] for one in slow}


@pytest.mark.parametrize("noise", ["normal", "skewed", "one erratic card"])
@pytest.mark.parametrize(("cards", "runs"), [(2, 3), (5, 6), (12, 3)])
def test_a_sound_card_is_named_in_5_percent_of_sweeps_or_fewer(study, noise, cards, runs):
    random, shape = np.random.default_rng(0), (160, cards, runs)
    scatter = (random.lognormal(0, 1, shape) - 1) / 2.16 if noise == "skewed" else random.standard_normal(shape)
    if noise == "one erratic card":
        scatter[:, 1:] *= 0.06
    assert np.mean([bool(found) for found in named(study, 1 + 0.05 * scatter)]) <= 0.05


@pytest.mark.parametrize("runs", [1, 3, 6])
def test_more_runs_do_not_hide_a_slow_and_erratic_card(study, runs):
    random, shape = np.random.default_rng(1), (20, 64, runs)
    times = random.normal(1, 0.01, (*shape[:2], 1)) * random.normal(1, 0.003, shape)
    times[:, 1] /= 0.8 * random.normal(1, 0.05, (shape[0], runs))
    assert np.mean([1 in found for found in named(study, times)]) >= 0.95
