"""How much each axis of a search matters, by its main effect in a model of the screened settings.

A search tries mostly settings near its best, so plain averages and gaps between neighbours mislead. The model is a
Gaussian process on logarithms, with a term for each axis, one for each pair, one for all together, and noise.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from warpsweep.analysis.comparisons.best import screened_costs
from warpsweep.tuning.best_setting import BestSetting
from warpsweep.tuning.search import SearchState
from warpsweep.units import numeric

_Floats = NDArray[np.float64]
# By the values of the axes, as text.
Costs = Mapping[tuple[str, ...], float]

# Results for each axis: to estimate anything, and to name a leader.
_FEWEST_TO_ESTIMATE, _FEWEST_TO_LEAD = 3, 10
_MOST_SETTINGS = 250
_ROUNDS, _DRAWS = 25, 400
# The weight of the starting variances in the fit, in runs.
_PRIOR = 0.3
# Of the variance. Beyond it, the axes act together, and their effects near the best say little of those elsewhere.
_MOST_UNEXPLAINED = 1 / 3
_MOST_LEADERS, _SURE = 2, 0.975
# A leader's effect is at least this many times any other's, on the logarithmic scale.
_CLEAR_LEAD = 1.25
# A search sees little of the slow settings, so the model is surer than it should be. Intervals are this much wider.
_WIDENING = 2


@dataclass(frozen=True)
class MainEffect:
    axis: str
    # Its worst value against its best, of those that were tried, as a geometric mean over the other axes' values.
    factor: float
    # The range in which it likely lies.
    low: float
    high: float


@dataclass(frozen=True)
class MainEffects:
    # The largest first.
    effects: tuple[MainEffect, ...] = ()
    # How many of the first surely matter more than all the rest. 0 where the runs cannot tell.
    leaders: int = 0
    # Much of the results' variance is noise, or comes from axes that act together.
    leave_much_unexplained: bool = False


@dataclass(frozen=True)
class _Estimate:
    """Of one group. For the place of each axis that varies, draws of its effect in logarithms."""

    # From the worst value to the best in each draw. Doubt alone makes this larger than 0.
    ranges: dict[int, _Floats]
    # Between the two values that are expected to be worst and best. This is never more than the range.
    gaps: dict[int, _Floats]
    results_per_axis: float
    unexplained: float


def of_searches(searches: Sequence[SearchState]) -> MainEffects:
    groups = [screened_costs(search) for search in searches if isinstance(search, BestSetting)]
    return main_effects(searches[0].tuning.over, groups) if groups else MainEffects()


def main_effects(axes: Sequence[str], groups: Sequence[Costs]) -> MainEffects:
    """The mean of the groups' effects. There are none unless each group's can be estimated."""
    random = np.random.default_rng(0)
    groups = [costs for costs in groups if costs]
    estimates = list(filter(None, (_estimate(costs, random) for costs in groups)))
    if not estimates or len(estimates) < len(groups):
        return MainEffects()
    effects, ranges = [], {}
    for place in sorted({place for estimate in estimates for place in estimate.ranges}):
        own = [estimate for estimate in estimates if place in estimate.ranges]
        draws = ranges[axes[place]] = np.mean([estimate.ranges[place] for estimate in own], axis=0)
        gaps = np.mean([estimate.gaps[place] for estimate in own], axis=0)
        logs = (np.median(draws), max(0, _widened(gaps, 1 - _SURE)), _widened(draws, _SURE))
        effects.append(MainEffect(axes[place], *map(math.exp, logs)))
    effects.sort(key=lambda effect: -effect.factor)
    is_unexplained = any(estimate.unexplained > _MOST_UNEXPLAINED for estimate in estimates)
    can_lead = not is_unexplained and all(estimate.results_per_axis >= _FEWEST_TO_LEAD for estimate in estimates)
    leaders = _leaders(np.array([ranges[effect.axis] for effect in effects])) if can_lead else 0
    return MainEffects(tuple(effects), leaders, is_unexplained)


def _widened(draws: _Floats, share: float) -> float:
    middle, end = np.quantile(draws, [0.5, share])
    return float(middle + _WIDENING * (end - middle))


def _leaders(draws: _Floats) -> int:
    """`draws` has a row for each axis, the largest effect first."""
    for count in range(1, min(_MOST_LEADERS + 1, len(draws))):
        if np.mean(draws[:count].min(axis=0) > _CLEAR_LEAD * draws[count:].max(axis=0)) >= _SURE:
            return count
    return 0


def _estimate(costs: Costs, random: np.random.Generator) -> _Estimate | None:
    every = list(costs)
    settings = [every[place] for place in sorted(random.permutation(len(every))[:_MOST_SETTINGS])]
    columns = {place: own for place, own in enumerate(zip(*settings, strict=True)) if len(set(own)) > 1}
    values = np.array([costs[setting] for setting in settings])
    if len(columns) < 2 or len(values) < _FEWEST_TO_ESTIMATE * len(columns) or values.min() * values.max() <= 0:
        return None
    logs = np.log(np.abs(values))
    if (scale := logs.std()) < 1e-9:
        return None
    scores = (logs - logs.mean()) / scale
    kernels = {place: _kernel(column) for place, column in columns.items()}
    singles = [kernel[np.ix_(rows, rows)] for kernel, rows in kernels.values()]
    pairs = [first * second for first, second in combinations(singles, 2)]
    # Settings that are alike in all axes may share a gain that no axis or pair explains.
    local = np.prod([(1 + single / single.diagonal().max()) / 2 for single in singles], axis=0)
    variances, inverse = _fit(singles, pairs, local / local.diagonal().mean(), scores)
    weights = inverse @ scores
    unexplained = np.var(scores - np.tensordot(variances[: len(singles)], np.array(singles), 1) @ weights)
    ranges, gaps = {}, {}
    for (place, (kernel, rows)), variance in zip(kernels.items(), variances, strict=False):
        across = variance * kernel[:, rows]
        spreads, directions = np.linalg.eigh(variance * kernel - across @ inverse @ across.T)
        noise = random.standard_normal((_DRAWS, len(kernel))) * np.sqrt(np.maximum(spreads, 0)) @ directions.T
        expected = across @ weights
        draws = scale * (expected + noise)
        ranges[place], gaps[place] = np.ptp(draws, axis=1), draws[:, expected.argmax()] - draws[:, expected.argmin()]
    return _Estimate(ranges, gaps, len(values) / len(columns), float(unexplained))


def _kernel(column: Sequence[str]) -> tuple[_Floats, NDArray[np.intp]]:
    """Between an axis's values, with each setting's row in it. Numbers that are near in rank have like effects."""
    values = sorted(set(column), key=lambda value: (numeric(value) or 0, value))
    kernel = np.eye(len(values))
    if all(numeric(value) is not None for value in values):
        ranks = np.linspace(0, 1, len(values))
        kernel = 0.1 * kernel + np.exp(-np.abs(ranks[:, None] - ranks))
    # Centred, so that no pair's term holds a part of a main effect.
    kernel = kernel - kernel.mean(axis=0) - kernel.mean(axis=1)[:, None] + kernel.mean()
    return kernel / kernel.diagonal().mean(), np.array(list(map(values.index, column)))


def _fit(
    singles: Sequence[_Floats], pairs: Sequence[_Floats], local: _Floats, scores: _Floats
) -> tuple[_Floats, _Floats]:
    """The variance of each term, by MacKay's updates, and the inverse of the scores' covariance."""
    terms = np.array([*singles, *pairs, local, np.eye(len(scores))])
    start = np.array([1 / len(singles)] * len(singles) + [0.2 / len(pairs)] * len(pairs) + [0.1, 0.05])
    variances = start
    for _ in range(_ROUNDS):
        # The constant stands for the unknown mean.
        inverse = np.linalg.inv(np.tensordot(variances, terms, 1) + 10)
        weights, used = inverse @ scores, variances
        explained = variances**2 * (terms @ weights @ weights)
        freedom = variances * np.tensordot(terms, inverse, 2)
        # A prior keeps few runs from ruling a term out.
        variances = (explained + _PRIOR * start) / (freedom + _PRIOR)
    return used, inverse
