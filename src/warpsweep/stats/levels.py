"""The level of each member of a sequence, such as a commit or a night, with the drift between rounds taken out."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from warpsweep.stats.contrast import MAD_TO_DEVIATION

# Each run's round, or None, and its value.
Runs = Sequence[tuple[Hashable | None, float]]
Array = NDArray[np.float64]

# The standard deviation that is assumed between members that share no rounds, on logarithms.
DRIFT = 0.015
# Fewer members cannot show how much they scatter beyond the noise of their runs.
_FEWEST_FOR_SCATTER = 8
# A median is less efficient than a mean. These are the degrees of freedom that it keeps, for each one.
_EFFICIENCY_OF_MEDIAN, _EFFICIENCY_OF_MAD = 0.5, 0.3
# Constant values still need weights.
_LEAST_VARIANCE = 1e-18


@dataclass(frozen=True)
class Levels:
    # Of logarithms.
    means: Array
    covariance: Array
    freedom: float
    # Members with the same number are linked by shared rounds.
    groups: NDArray[np.int64]


def levels_of(members: Sequence[Runs], most_scatter: float, rounding: Sequence[float] | float = 0) -> Levels | None:
    """Least squares for a level of each member and an effect of each round. All values must be above zero.

    Members may scatter by more than their runs explain. Up to `most_scatter`, that counts as noise.
    `rounding` is a further standard deviation of each member. None where nothing shows the noise.
    """
    rounds: dict[Hashable, int] = {}
    member = np.repeat(np.arange(len(members)), [len(runs) for runs in members])
    keys = (key or number for number, runs in enumerate(members) for key, _ in runs)
    block = np.array([rounds.setdefault(key, len(rounds)) for key in keys])
    # A run that was alone in its round is compared with the member's other such runs.
    alone = np.bincount(block)[block] == 1
    block = np.unique(np.where(alone, -1 - member, block), return_inverse=True)[1]
    logs = np.log([value for runs in members for _, value in runs])

    counts = np.zeros((len(members), block.max() + 1))
    np.add.at(counts, (member, block), 1)
    runs, sizes, groups = counts.sum(axis=1), counts.sum(axis=0), _linked(counts)
    centred = logs - (np.bincount(block, logs) / sizes)[block]
    inverse = np.linalg.pinv(np.diag(runs) - (counts / sizes) @ counts.T, rcond=1e-10, hermitian=True)
    effects = inverse @ np.bincount(member, centred)
    rest = logs - effects[member]
    residuals = rest - (np.bincount(block, rest) / sizes)[block]
    group_runs = np.bincount(groups[member])
    means = effects + (np.bincount(groups[member], rest) / group_runs)[groups]

    freedom = len(logs) - len(members) - len(sizes) + len(group_runs)
    noise, excess, kept = _noise(residuals, member, runs, freedom)
    same_group = groups[:, None] == groups[None, :]
    covariance = noise * inverse + same_group * (noise / group_runs[groups] + DRIFT**2 * (len(group_runs) > 1))
    covariance += np.diag(excess / runs + np.square(rounding) + _LEAST_VARIANCE)
    if len(members) >= _FEWEST_FOR_SCATTER:
        scatter = _scatter(means, covariance)
        if scatter > 0 or not kept:
            covariance += np.eye(len(members)) * min(scatter, most_scatter**2 if kept else math.inf)
            kept = min(kept or math.inf, _EFFICIENCY_OF_MAD * (len(members) - 1) + _EFFICIENCY_OF_MAD * kept)
    return Levels(means, covariance, kept, groups) if kept else None


def _linked(counts: Array) -> NDArray[np.int64]:
    groups = np.arange(len(counts))
    for present in counts.T > 0:
        groups[np.isin(groups, groups[present])] = groups[present].min()
    return np.unique(groups, return_inverse=True)[1]


def _noise(residuals: Array, member: NDArray[np.int64], runs: Array, freedom: int) -> tuple[float, Array, float]:
    """The usual variance of a run, what each member has beyond it, and the degrees of freedom.

    A member with an outlier so counts for less, and does not hide changes elsewhere.
    """
    repeated = runs > 1
    if freedom < 2:
        return 0, np.zeros(len(runs)), 0
    own_freedom = (runs - 1) * freedom / (runs - 1).sum()
    variances = np.bincount(member, residuals**2)[repeated] / own_freedom[repeated]
    pooled = float((residuals**2).sum() / freedom)
    if repeated.sum() < _FEWEST_FOR_SCATTER:
        usual, kept = pooled, float(freedom)
    else:
        # Wilson and Hilferty's median of a chi-square over its mean. Rounded values may have a median of zero.
        median = float(np.median(variances / (1 - 2 / (9 * (runs[repeated] - 1))) ** 3))
        usual, kept = median if median > _LEAST_VARIANCE else pooled, _EFFICIENCY_OF_MEDIAN * freedom
    excess = np.zeros(len(runs))
    excess[repeated] = np.maximum(0, variances - usual)
    return usual, excess, kept


def _scatter(means: Array, covariance: Array) -> float:
    """The variance of the levels that the runs do not explain, from differences between neighbours."""
    diagonal = np.diag(covariance)
    explained = float(np.median(diagonal[1:] + diagonal[:-1] - 2 * np.diag(covariance, 1)))
    seen = (MAD_TO_DEVIATION * float(np.median(np.abs(np.diff(means))))) ** 2
    return max(0, seen - explained) / 2
