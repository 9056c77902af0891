"""Proposes the settings that a Gaussian process expects to improve most on the best so far."""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from warpsweep.tuning.features import Axis, Floats, Positions, features_of
from warpsweep.tuning.gaussian_process import GaussianProcess
from warpsweep.units import Value

# The search starts with at most so many of the settings that did best elsewhere.
_MOST_FROM_ELSEWHERE = 5
# Then so many are spread out, each of them the most novel of a few at random.
_FIRST_SETTINGS, _OFFERS = 5, 8
# A batch grows by one for so many results. Early on each result changes the model much, and a fit is cheap.
_RESULTS_PER_PROPOSAL, _LARGEST_BATCH = 20, 10
# A factor on the model's standard deviation, since the best settings are rarer and further out than it expects.
_OPTIMISM = 2
# These bound the time of a batch, however large the budget and the space are.
_MOST_MODELLED, _LARGEST_POOL = 300, 8192


class ModelBased:
    """A candidate is a row number of `settings`. `ask` depends on nothing but the seed and what was told.

    `elsewhere` has rankings of the same candidates under other conditions, such as another size or another GPU.
    """

    def __init__(
        self,
        axes: Sequence[Sequence[Value]],
        settings: Positions,
        seed: int,
        elsewhere: Sequence[Sequence[int]] = (),
    ) -> None:
        self._axes = list(map(Axis, axes))
        self._settings = np.asfortranarray(settings)
        self._seed = seed
        self._elsewhere = elsewhere
        self._told: dict[int, tuple[float | None, float | None]] = {}

    def tell(self, candidate: int, cost: float | None, excess: float | None = None) -> None:
        """A lower cost is better, and None is a failure. `excess` is above 0 by the share that breaks a bound."""
        self._told[candidate] = (cost, excess)

    def ask(self) -> list[int]:
        """A batch of candidates that were not told. It is empty only where none is left."""
        random = np.random.default_rng([self._seed, len(self._told)])
        is_untried = np.ones(len(self._settings), bool)
        is_untried[list(self._told)] = False
        untried = np.flatnonzero(is_untried)
        elsewhere = self._best_elsewhere()
        promising = [candidate for candidate in elsewhere if candidate not in self._told]
        missing = max(_FIRST_SETTINGS + len(elsewhere) - len(self._told), len(promising))
        count = min(missing or 1 + len(self._told) // _RESULTS_PER_PROPOSAL, _LARGEST_BATCH, len(untried))
        if count and not missing and any(cost is not None for cost, _ in self._told.values()):
            return self._by_model(count, untried, random)
        return self._spread_out(promising, count, untried, random)

    def _best_elsewhere(self) -> list[int]:
        """The best of each other search first, then the second best of each, and so on."""
        in_turn = (best for rank in itertools.zip_longest(*self._elsewhere) for best in rank if best is not None)
        return list(dict.fromkeys(in_turn))[:_MOST_FROM_ELSEWHERE]

    def _spread_out(self, chosen: list[int], count: int, untried: Positions, random: np.random.Generator) -> list[int]:
        """Each further one is, of a few at random, the one with the most new values."""
        while len(chosen) < count:
            left = untried[~np.isin(untried, chosen)]
            offers = random.choice(left, min(len(left), _OFFERS), replace=False)
            before = self._settings[[*sorted(self._told), *chosen]]
            shared = (self._settings[offers][:, None] == before).sum(axis=(1, 2))
            chosen.append(int(offers[shared.argmin()]))
        return chosen

    def _by_model(self, count: int, untried: Positions, random: np.random.Generator) -> list[int]:
        tried = np.array(sorted(self._told))
        costs, excesses = np.array([self._told[candidate] for candidate in tried], float).T
        has_bounds = not np.isnan(excesses).all()
        # As squared speeds, slow settings are much alike, and the fast ones count.
        scores = _speeds(costs) ** 2
        excesses = np.tanh(np.nan_to_num(excesses, nan=1.0 if has_bounds else 0.0))
        order = np.lexsort((-scores, np.maximum(excesses, 0)))
        if len(order) > _MOST_MODELLED:
            half = _MOST_MODELLED // 2
            order = np.concatenate([order[:half], random.choice(order[half:], half, replace=False)])
        tried, costs, scores, excesses = tried[order], costs[order], scores[order], excesses[order]
        pool = self._pool(untried, tried[0], random)
        features = features_of(self._axes, self._settings[np.concatenate([tried, pool])])
        score, excess = GaussianProcess(features, scores), GaussianProcess(features, excesses) if has_bounds else None
        # Without this, the optimism would lead back to where settings fail.
        will_run = score.chance(1.0 - np.isnan(costs))
        chosen: list[int] = []
        while True:
            gain = will_run * _expected_improvement(score.mean - scores[0], _OPTIMISM * score.spread)
            if excess:
                # Until a setting keeps the bounds, finding one is all that counts.
                gain = ndtr(-excess.mean / excess.spread) * (gain if excesses[0] <= 0 else 1)
            gain[chosen] = -np.inf
            chosen.append(int(gain.argmax()))
            if len(chosen) == count:
                return [int(candidate) for candidate in pool[chosen]]
            for process in filter(None, (score, excess)):
                process.expect_result(chosen[-1])

    def _pool(self, untried: Positions, best: int, random: np.random.Generator) -> Positions:
        """The candidates that the model rates. Of too many, half are the closest to the best, and half are random."""
        if len(untried) <= _LARGEST_POOL:
            return untried
        distances, half = np.zeros(len(self._settings), np.float32), _LARGEST_POOL // 2
        for axis, column in zip(self._axes, self._settings.T, strict=True):
            apart = np.abs(axis.ranks - axis.ranks[column[best]])
            distances += ((apart > 0) + apart / axis.size).astype(np.float32)[column]
        closest = untried[np.argsort(distances[untried], kind="stable")[:half]]
        return np.union1d(closest, random.choice(untried, half, replace=False))


def _speeds(costs: Floats) -> Floats:
    """1 for the best and 0 for a failure."""
    best, worst = np.nanmin(costs), np.nanmax(costs)
    if best > 0:
        scores = best / costs
    elif worst < 0:
        scores = costs / best
    else:
        scores = (worst - costs) / ((worst - best) or 1) * 0.9 + 0.1
    return np.nan_to_num(scores, nan=0.0)


def _expected_improvement(gap: Floats, spread: Floats) -> Floats:
    z = gap / spread
    return np.asarray(gap * ndtr(z) + spread * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
