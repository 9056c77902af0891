"""Finds where a sequence of levels changes. docs/reference/commits.md has the method, and its error rates."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from warpsweep.stats.contrast import Contrast, t_quantile
from warpsweep.stats.levels import Levels

# A step is kept after a search over many possible segments, and not only over the n - 1 places.
_SEARCHES_A_PLACE = 4
# Siegmund's 95% limit for the place of a change: twice the log of the likelihood ratio.
_PLAUSIBLE = 7.35


@dataclass(frozen=True)
class Step:
    # The first member at the new level, and the earliest and the latest that it may be instead.
    at: int
    earliest: int
    latest: int
    # The members from `start` up to `at` are at the old level, and those from there up to `end` at the new one.
    start: int
    end: int
    contrast: Contrast


def find_steps(levels: Levels, tolerance: float, alpha: float) -> list[Step]:
    """Joins the two most similar neighbouring segments, until all that are left differ surely and by enough."""
    count, margin = len(levels.means), math.log1p(tolerance)
    looks = 1 if count == 2 else _SEARCHES_A_PLACE * (count - 1)
    needed = t_quantile(levels.freedom, alpha / looks)
    segments = _Segments(levels)

    def strength(start: int, at: int, end: int) -> float:
        """Below 1 for a step that does not count."""
        difference, error = segments.difference(start, at, end)
        return min(abs(difference) / error / needed, abs(difference) / margin if margin else math.inf)

    edges = list(range(count + 1))
    strengths = [strength(*edges[place : place + 3]) for place in range(count - 1)]
    while strengths:
        weakest = min(range(len(strengths)), key=strengths.__getitem__)
        if strengths[weakest] < 1:
            del edges[weakest + 1], strengths[weakest]
            changed = range(max(0, weakest - 1), min(weakest + 1, len(strengths)))
        elif segments.move_to_best_places(edges):
            changed = range(len(strengths))
        else:
            break
        for place in changed:
            strengths[place] = strength(*edges[place : place + 3])
    return [segments.step(start, at, end) for (start, at), (_, end) in pairwise(pairwise(edges))]


class _Segments:
    def __init__(self, levels: Levels) -> None:
        self._levels = levels
        # A group's drift is shared, so it does not make its members less comparable with each other.
        covariance, groups = levels.covariance, levels.groups
        own = np.diag(covariance)
        is_linked = np.bincount(groups)[groups] > 1
        shared = np.where(groups[:, None] == groups[None, :], covariance, np.inf).min(axis=1)
        self._weights = 1 / np.maximum(own - np.where(is_linked, shared, 0), 1e-18)

    def difference(self, start: int, at: int, end: int) -> tuple[float, float]:
        """Of two neighbouring segments' weighted means, with its standard error."""
        before, after = self._weights[start:at], self._weights[at:end]
        contrast = np.concatenate([-before / before.sum(), after / after.sum()])
        variance = contrast @ self._levels.covariance[start:end, start:end] @ contrast
        return float(contrast @ self._levels.means[start:end]), math.sqrt(max(variance, 1e-18))

    def _fits(self, start: int, end: int) -> list[float]:
        """For each place after `start`: how much of the sum of squares a step there explains."""
        weights, means = self._weights[start:end], self._levels.means[start:end]
        total, left = weights.sum(), np.cumsum(weights)[:-1]
        sums = np.cumsum(weights * (means - np.average(means, weights=weights)))[:-1]
        return list(sums**2 * total / (left * np.cumsum(weights[::-1])[-2::-1]))

    def move_to_best_places(self, edges: list[int]) -> bool:
        """Whether any has moved. Each move improves the fit, so this ends."""
        has_moved = False
        for place in range(1, len(edges) - 1):
            first = edges[place - 1] + 1
            fits = self._fits(first - 1, edges[place + 1])
            if max(fits) > fits[edges[place] - first] * (1 + 1e-9):
                edges[place], has_moved = first + fits.index(max(fits)), True
        return has_moved

    def step(self, start: int, at: int, end: int) -> Step:
        fits, groups = self._fits(start, end), self._levels.groups
        plausible = [start + 1 + place for place, fit in enumerate(fits) if fit >= fits[at - start - 1] - _PLAUSIBLE]
        difference, error = self.difference(start, at, end)
        is_paired = len(set(groups[start:end])) == 1
        contrast = Contrast(difference, min(at - start, end - at), is_paired, error, self._levels.freedom)
        return Step(at, plausible[0], plausible[-1], start, end, contrast)
