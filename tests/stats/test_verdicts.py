"""Seeded simulations of whole sweeps: a baseline and nine other settings, in shuffled rounds."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from warpsweep.stats import ALPHA, ALPHA_WHEN_STOPPING_EARLY
from warpsweep.stats.contrast import paired, unpaired
from warpsweep.stats.median import summarise
from warpsweep.stats.stopping import precision_of_median, precision_of_ratio
from warpsweep.stats.verdicts import decide

NOISES = ["normal", "skewed", "drifting"]
TOLERANCE = 0.01


def rounds(random, noise, size, settings=10, count=7):
    """A row of runs for each setting. Without drift, each run's median is 1."""
    shape = (settings, count)
    # The log-normal's deviation is 2.16.
    scatter = (random.lognormal(0, 1, shape) - 1) / 2.16 if noise == "skewed" else random.standard_normal(shape)
    turns = random.permuted(np.tile(np.arange(settings)[:, None], count), axis=0) / settings + np.arange(count)
    return (1 + size * scatter) * (1 + (size * turns if noise == "drifting" else 0))


def changes(runs, alpha=ALPHA):
    contrasts = [paired(list(row), list(runs[0])) for row in runs[1:]]
    return [test.change for test in decide(contrasts, TOLERANCE, alpha)]


def stopped_early(runs, fewest=5):
    for count in range(fewest, runs.shape[1]):
        if all(precision_of_ratio(list(row[:count]), list(runs[0, :count])) <= 0.01 for row in runs[1:]):
            return runs[:, :count]
    return runs


def is_false(found):
    return bool({"higher", "lower"} & set(found))


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("size", [0.005, 0.05])
def test_identical_settings_give_a_false_verdict_in_5_percent_of_sweeps_or_fewer(noise, size):
    random = np.random.default_rng(1)
    assert np.mean([is_false(changes(rounds(random, noise, size))) for _ in range(2000)]) <= 0.05


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(("settings", "size", "sweeps"), [(10, 0.005, 300), (10, 0.015, 200), (2, 0.015, 700)])
def test_stopping_early_adds_no_false_verdicts_and_its_intervals_cover(noise, settings, size, sweeps):
    random = np.random.default_rng(2)
    stopped = [stopped_early(rounds(random, noise, size, settings, 50)) for _ in range(sweeps)]
    assert len({runs.shape[1] for runs in stopped}) > 3
    assert np.mean([is_false(changes(runs, ALPHA_WHEN_STOPPING_EARLY)) for runs in stopped]) <= 0.05
    intervals = [
        paired(list(row), list(runs[0])).interval(ALPHA_WHEN_STOPPING_EARLY) for runs in stopped for row in runs[1:]
    ]
    assert np.mean([low <= 1 <= high for low, high in intervals]) >= 0.95


@pytest.mark.parametrize("noise", NOISES[:2])
def test_a_medians_interval_covers_after_stopping_early(noise):
    random, covered = np.random.default_rng(3), []
    for runs in rounds(random, noise, 0.015, 700, 50).tolist():
        count = next((count for count in range(5, 50) if precision_of_median(runs[:count]) <= 0.01), 50)
        summary = summarise(runs[:count], ALPHA_WHEN_STOPPING_EARLY)
        covered.append(summary.ci_low <= 1 <= summary.ci_high)
    assert np.mean(covered) >= 0.95


@pytest.mark.parametrize("noise", NOISES)
def test_seven_runs_find_2_percent_and_call_equals_the_same(noise):
    random, gain = np.random.default_rng(4), np.array([1, 0.98, *[1] * 8])[:, None]
    assert np.mean([changes(rounds(random, noise, 0.005) * gain)[0] == "lower" for _ in range(1000)]) >= 0.9
    assert np.mean([np.equal(changes(rounds(random, noise, 0.002)), "same") for _ in range(500)]) >= 0.9


@pytest.mark.parametrize(
    ("compare", "noise"), [*((paired, noise) for noise in NOISES), (unpaired, "normal"), (unpaired, "skewed")]
)
@pytest.mark.parametrize("count", [3, 7])
def test_a_ratios_interval_covers(compare, noise, count):
    random = np.random.default_rng(5)
    pairs = (rounds(random, noise, 0.02, 2, count) for _ in range(4000))
    intervals = [compare(list(1.3 * first), list(other)).interval(ALPHA) for first, other in pairs]
    # Three standard errors of this simulation are 0.01.
    assert np.mean([low <= 1.3 <= high for low, high in intervals]) >= 0.94


def test_the_runs_that_are_said_to_decide_it_do():
    def contrast(count):
        return paired([1.02 * math.exp(0.03 * (-1) ** run) for run in range(count)], [1] * count)

    (early,) = decide([contrast(6)], TOLERANCE, ALPHA)
    assert early.change == "unclear"
    assert 8 < early.runs_needed < 20
    assert decide([contrast(early.runs_needed + early.runs_needed % 2)], TOLERANCE, ALPHA)[0].change == "higher"


@pytest.mark.parametrize("compare", [paired, unpaired])
@pytest.mark.parametrize(
    ("values", "references"), [([2] * 9, [1] * 9), ([1] * 9, [1] * 9), ([2], [1]), ([2, 2.001], [1, 1.001])]
)
def test_too_few_runs_and_constants_with_no_last_digit_decide_nothing(compare, values, references):
    contrast = compare(values, references)
    assert (contrast.interval(ALPHA), decide([contrast], TOLERANCE, ALPHA)[0].change) == (None, "unclear")


@pytest.mark.parametrize("compare", [paired, unpaired])
@pytest.mark.parametrize("size", [0.001, 0.02, 0.06])
def test_rounding_makes_no_false_verdicts_and_hides_no_large_change(compare, size):
    random = np.random.default_rng(6)

    def change(ratio):
        printed = (random.uniform(0.5, 2) * rounds(random, "normal", size, 2) * [[ratio], [1]]).round(1).tolist()
        return decide([compare(*printed, (0.1, 0.1))], TOLERANCE, ALPHA)[0].change

    # Within the tolerance, yet often on the two sides of a rounding step.
    assert np.mean([is_false([change(1.005)]) for _ in range(500)]) <= 0.05
    assert np.mean([change(1.5) == "higher" for _ in range(200)]) >= 0.99


@given(st.lists(st.tuples(st.floats(), st.floats()), max_size=8))
def test_any_numbers_give_a_decision_or_none(pairs):
    values, references = ([pair[side] for pair in pairs] for side in (0, 1))
    for contrast in (paired(values, references), unpaired(values, references)):
        assert (contrast is not None) == (bool(pairs) and all(0 < value < math.inf for value in values + references))
        if contrast:
            assert math.isfinite(contrast.ratio)
            decide([contrast], TOLERANCE, ALPHA)
