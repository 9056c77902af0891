"""How much each axis matters, on the samples of real searches in spaces whose true effects are known."""

import numpy as np
import pytest

from warpsweep.analysis.main_effects import MainEffects, main_effects
from warpsweep.tuning.model_based import ModelBased

AXES = {"x": range(8, 161, 8), "y": range(4, 101, 4), "unroll": range(1, 6), "pad": (1, 3)}
X, Y, UNROLL, PAD = np.meshgrid(*map(np.array, AXES.values()), indexing="ij")
# Near its best, padding changes the time more than a step in x does.
BOWL = 1 + 0.3 * np.log2(X / 88) ** 2 + 0.05 * np.log2(Y / 28) ** 2 + 0.08 * abs(UNROLL - 3) + 0.05 * (PAD - 1)


def searched(times, budget=60, seed=0):
    """The costs that a search sees, with 3% of noise, and the true effects over the values that it has tried."""
    settings, random = np.array(list(np.ndindex(times.shape))), np.random.default_rng(seed)
    strategy, seen = ModelBased(list(AXES.values()), settings, seed), {}
    while len(seen) < budget:
        for candidate in strategy.ask():
            place = tuple(settings[candidate])
            seen[place] = times[place] * np.exp(0.03 * random.normal())
            strategy.tell(candidate, seen[place])
    logs = np.log(times)[np.ix_(*(sorted(set(column)) for column in zip(*seen, strict=True)))]
    truth = {axis: np.ptp(logs.mean(tuple({0, 1, 2, 3} - {place}))) for place, axis in enumerate(AXES)}
    costs = {
        tuple(str(values[index]) for values, index in zip(AXES.values(), place, strict=True)): cost
        for place, cost in seen.items()
    }
    return costs, truth


def leaders(*groups):
    found = main_effects(list(AXES), groups)
    return {effect.axis for effect in found.effects[: found.leaders]}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (BOWL, {"x"}),
        ((1 + 0.01 * np.log2(X / 88) ** 2) * (1 + PAD), {"pad"}),
        (np.exp(abs(Y - 52) / 48 + abs(UNROLL - 3) / 2), {"y", "unroll"}),
    ],
)
def test_the_effects_are_near_the_true_ones(times, expected, seed):
    costs, truth = searched(times, seed=seed)
    assert leaders(costs) == expected
    effects = {effect.axis: np.log(effect.factor) for effect in main_effects(list(AXES), [costs]).effects}
    assert effects == pytest.approx(truth, abs=0.3 * max(truth.values()))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "times",
    [np.ones(X.shape), np.exp(abs(X - 88) / 80 + abs(Y - 52) / 48 + abs(UNROLL - 3) / 2 + (PAD - 1) / 2)],
    ids=["noise", "equal"],
)
def test_no_axis_leads_where_none_matters_more(times, seed):
    assert not leaders(searched(times, seed=seed)[0])


def test_axes_that_only_act_together_are_said_to_and_none_leads():
    costs, _ = searched(np.where((X > 80) == (Y > 50), 1.0, 3.0) * np.where((UNROLL > 2) == (PAD > 1), 1, 2))
    found = main_effects(list(AXES), [costs])
    assert (found.leave_much_unexplained, found.leaders) == (True, 0)


def test_noise_alone_shows_no_axis_to_matter():
    assert [effect.low for effect in main_effects(list(AXES), [searched(np.ones(X.shape))[0]]).effects] == [1] * 4


@pytest.mark.parametrize("seed", range(3))
def test_a_small_budget_gives_ranges_that_hold_the_truth_but_no_leader(seed):
    costs, truth = searched(BOWL, budget=20, seed=seed)
    found = main_effects(list(AXES), [costs])
    assert (len(found.effects), found.leaders) == (4, 0)
    assert all(effect.low <= np.exp(truth[effect.axis]) <= effect.high for effect in found.effects)


def test_a_rate_has_effects_too_but_mixed_signs_and_few_runs_have_none():
    costs, _ = searched(BOWL)
    assert leaders({setting: -1 / cost for setting, cost in costs.items()}, costs, {}) == {"x"}
    for unusable in ({setting: cost - 1.5 for setting, cost in costs.items()}, dict(list(costs.items())[:5])):
        assert main_effects(list(AXES), [costs, unusable]) == MainEffects()
