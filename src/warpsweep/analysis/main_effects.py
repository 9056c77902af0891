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

_FEWEST_PER_AXIS, _MOST_SETTINGS = 10, 250
_ROUNDS, _DRAWS = 25, 400
# The weight of the starting variances in the fit, in runs.
_PRIOR = 0.3
# Of the variance. Beyond it, the axes act together, and their effects near the best say little of those elsewhere.
_MOST_UNEXPLAINED = 1 / 3
_MOST_LEADERS, _SURE = 2, 0.975
# A leader's effect is at least this many times any other's, on the logarithmic scale.
_CLEAR_LEAD = 1.25


@dataclass(frozen=True)
class MainEffect:
    axis: str
    # Its worst value against its best, of those that were tried, as a geometric mean over the other axes' values.
    factor: float


@dataclass(frozen=True)
class MainEffects:
    # The largest first.
    effects: tuple[MainEffect, ...] = ()
    # How many of the first surely matter more than all the rest. 0 where the runs cannot tell.
    leaders: int = 0


def of_searches(searches: Sequence[SearchState]) -> MainEffects:
    groups = [screened_costs(search) for search in searches if isinstance(search, BestSetting)]
    return main_effects(searches[0].tuning.over, groups) if groups else MainEffects()


def main_effects(axes: Sequence[str], groups: Sequence[Costs]) -> MainEffects:
    """The mean of the groups' effects. There are none unless each group's model can be trusted."""
    random = np.random.default_rng(0)
    found: dict[str, list[_Floats]] = {}
    for costs in filter(None, groups):
        if not (ranges := _ranges(costs, random)):
            return MainEffects()
        for place, draws in ranges.items():
            found.setdefault(axes[place], []).append(draws)
    if len(found) < 2:
        return MainEffects()
    ranked = sorted(((axis, np.mean(own, axis=0)) for axis, own in found.items()), key=lambda own: -np.median(own[1]))
    draws = np.array([own for _, own in ranked])
    leaders = (
        count
        for count in range(1, min(_MOST_LEADERS + 1, len(ranked)))
        if np.mean(draws[:count].min(axis=0) > _CLEAR_LEAD * draws[count:].max(axis=0)) >= _SURE
    )
    effects = (MainEffect(axis, math.exp(np.median(own))) for axis, own in ranked)
    return MainEffects(tuple(effects), next(leaders, 0))


def _ranges(costs: Costs, random: np.random.Generator) -> dict[int, _Floats]:
    """For the place of each axis that varies: draws of the range of its main effect, in logarithms."""
    every = list(costs)
    settings = [every[place] for place in sorted(random.permutation(len(every))[:_MOST_SETTINGS])]
    columns = {place: own for place, own in enumerate(zip(*settings, strict=True)) if len(set(own)) > 1}
    values = np.array([costs[setting] for setting in settings])
    if len(columns) < 2 or len(values) < _FEWEST_PER_AXIS * len(columns) or values.min() * values.max() <= 0:
        return {}
    logs = np.log(np.abs(values))
    if (scale := logs.std()) < 1e-9:
        return {}
    scores = (logs - logs.mean()) / scale
    kernels = {place: _kernel(column) for place, column in columns.items()}
    singles = [kernel[np.ix_(rows, rows)] for kernel, rows in kernels.values()]
    pairs = [first * second for first, second in combinations(singles, 2)]
    # Settings that are alike in all axes may share a gain that no axis or pair explains.
    local = np.prod([(1 + single / single.diagonal().max()) / 2 for single in singles], axis=0)
    variances, inverse = _fit(singles, pairs, local / local.diagonal().mean(), scores)
    weights = inverse @ scores
    if np.var(scores - np.tensordot(variances[: len(singles)], np.array(singles), 1) @ weights) > _MOST_UNEXPLAINED:
        return {}
    ranges = {}
    for (place, (kernel, rows)), variance in zip(kernels.items(), variances, strict=False):
        across = variance * kernel[:, rows]
        spreads, directions = np.linalg.eigh(variance * kernel - across @ inverse @ across.T)
        noise = random.standard_normal((_DRAWS, len(kernel))) * np.sqrt(np.maximum(spreads, 0)) @ directions.T
        ranges[place] = scale * np.ptp(across @ weights + noise, axis=1)
    return ranges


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
