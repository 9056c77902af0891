"""Proposes the settings that a Gaussian process expects to improve most on the best so far."""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from warpsweep.tuning.gaussian_process import AxisKernel, Floats, GaussianProcess, Positions, Posterior
from warpsweep.tuning.model_constants import Constants
from warpsweep.units import Value

# The search starts with at most so many of the settings that did best elsewhere.
_MOST_FROM_ELSEWHERE = 5
# Bounds the time of a batch, however large the budget is.
_MOST_MODELLED = 300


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
        constants: Constants | None = None,
    ) -> None:
        self._constants = constants or Constants()
        self._kernels = [AxisKernel(values, self._constants) for values in axes]
        self._settings = np.asfortranarray(settings)
        self._seed = seed
        self._elsewhere = elsewhere
        self._fewest_odd = self._odd_sizes(np.arange(len(settings))).min()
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
        count = min(self._constants.batch, len(untried))
        elsewhere = self._best_elsewhere()
        promising = [candidate for candidate in elsewhere if candidate not in self._told][:count]
        missing = max(self._constants.first_settings + len(elsewhere) - len(self._told), len(promising))
        if missing:
            count = min(count, missing)
        elif count and any(cost is not None for cost, _ in self._told.values()):
            return self._by_model(count, untried, random)
        return self._spread_out(promising, count, untried, random)

    def _best_elsewhere(self) -> list[int]:
        """The best of each other search first, then the second best of each, and so on."""
        in_turn = (best for rank in itertools.zip_longest(*self._elsewhere) for best in rank if best is not None)
        return list(dict.fromkeys(in_turn))[:_MOST_FROM_ELSEWHERE]

    def _spread_out(self, chosen: list[int], count: int, untried: Positions, random: np.random.Generator) -> list[int]:
        """Each further one is, of a few at random, the one with the fewest odd sizes, and then the most new values."""
        while len(chosen) < count:
            left = untried[~np.isin(untried, chosen)]
            offers = random.choice(left, min(len(left), self._constants.offers), replace=False)
            before = self._settings[[*sorted(self._told), *chosen]]
            shared = (self._settings[offers][:, None] == before).sum(axis=(1, 2))
            penalty = self._constants.odd_size_penalty * self._odd_sizes(offers)
            chosen.append(int(offers[np.lexsort((shared, penalty))[0]]))
        return chosen

    def _odd_sizes(self, candidates: Positions) -> Floats:
        counts = np.zeros(len(candidates), np.float32)
        for kernel, column in zip(self._kernels, self._settings.T, strict=True):
            counts += kernel.is_odd[column[candidates]]
        return counts

    def _by_model(self, count: int, untried: Positions, random: np.random.Generator) -> list[int]:
        constants, tried = self._constants, np.array(sorted(self._told))
        costs, excesses = np.array([self._told[candidate] for candidate in tried], float).T
        has_bounds = not np.isnan(excesses).all()
        scores = _speeds(costs) ** constants.power
        excesses = np.tanh(np.nan_to_num(excesses, nan=1.0 if has_bounds else 0.0))
        order = np.lexsort((-scores, np.maximum(excesses, 0)))
        if len(order) > _MOST_MODELLED:
            half = _MOST_MODELLED // 2
            order = np.concatenate([order[:half], random.choice(order[half:], half, replace=False)])
        tried, scores, excesses = tried[order], scores[order], excesses[order]
        pool, distances = self._pool(untried, tried[0], random)
        posterior = self._posterior(tried, scores, pool)
        excess = self._posterior(tried, excesses, pool) if has_bounds else None
        # Only what the results have not yet told of these sizes counts against them.
        odd = (
            self._odd_sizes(pool) - self._fewest_odd - posterior.interpolated(self._odd_sizes(tried) - self._fewest_odd)
        )
        gap = posterior.mean - scores[0] - constants.odd_size_penalty * posterior.scale * odd
        is_open, chosen = np.ones(len(pool), bool), list[int]()
        for number in range(len(self._told), len(self._told) + count):
            is_near = constants.neighbour_every > 0 and number % constants.neighbour_every == 0
            gain = _expected_improvement(gap, posterior.spread * (1 if is_near else constants.optimism))
            if excess:
                # Until a setting keeps the bounds, finding one is all that counts.
                gain = ndtr(-excess.mean / excess.spread) * (gain if excesses[0] <= 0 else 1)
            neighbours = is_open & (distances == 1)
            allowed = neighbours if is_near and neighbours.any() else is_open
            index = int(np.where(allowed, gain, -np.inf).argmax())
            is_open[index] = False
            posterior.expect_result(index)
            if excess:
                excess.expect_result(index)
            chosen.append(int(pool[index]))
        return chosen

    def _posterior(self, tried: Positions, observed: Floats, pool: Positions) -> Posterior:
        process = GaussianProcess(self._kernels, self._settings[tried], observed, self._constants)
        return Posterior(process, self._settings[pool])

    def _pool(self, untried: Positions, best: int, random: np.random.Generator) -> tuple[Positions, Positions]:
        """The candidates that the model rates, and in how many axes each differs from the best.

        Of too many, half are the closest to the best, and the others are drawn at random.
        """
        distances, ranks_apart = np.zeros(len(self._settings), np.int16), np.zeros(len(self._settings), np.float32)
        for kernel, column in zip(self._kernels, self._settings.T, strict=True):
            distances += column != column[best]
            ranks_apart += (np.abs(kernel.ranks - kernel.ranks[column[best]]) / kernel.size).astype(np.float32)[column]
        if len(untried) > self._constants.pool:
            half = self._constants.pool // 2
            closest = untried[np.argsort((distances + ranks_apart)[untried], kind="stable")[:half]]
            untried = np.union1d(closest, random.choice(untried, half, replace=False))
        return untried, distances[untried]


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
