"""Straight lines through points' medians, with 95% intervals. docs/reference/statistics.md has the method."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from warpsweep.stats import ALPHA
from warpsweep.stats.contrast import t_quantile

# Two points always lie on a line.
FEWEST_FOR_A_LINE = 3
# A line may miss a median by the first share however steady the runs are, and by the second if their noise explains it.
_HARMLESS, _TOLERATED = 0.02, 0.1
_ALPHA_OF_A_MISFIT = 0.01
# A median's standard error over a mean's, for normal noise. With few runs or long tails it is less.
_MEDIAN_OVER_MEAN = math.sqrt(math.pi / 2)

Runs = Sequence[float]
Vector = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None = None
    high: float | None = None

    def scaled(self, factor: float) -> "Estimate":
        return Estimate(*(None if number is None else number * factor for number in (self.value, self.low, self.high)))  # type: ignore[arg-type]

    @property
    def is_above_zero(self) -> bool:
        return self.low is not None and self.low > 0


@dataclass(frozen=True)
class Fit:
    """cost = fixed + per_unit * x. Where that does not fit, there is only `misfit`."""

    # The largest distance of a median from the line, as a share of that median.
    misfit: float
    fixed: Estimate | None = None
    per_unit: Estimate | None = None
    crossover: Estimate | None = None
    is_falling: bool = False


def _t(freedom: float) -> float:
    return t_quantile(freedom, ALPHA)


def _error_of_median(runs: Runs) -> float:
    count, mean = len(runs), sum(runs) / len(runs)
    return _MEDIAN_OVER_MEAN * math.hypot(*(values - mean for values in runs)) / math.sqrt((count - 1) * count)


def _half_width(errors: Vector, freedoms: Vector) -> float:
    """Of a sum of independent terms with these standard errors, by Welch and Satterthwaite."""
    if not (largest := float(np.abs(errors).max())):
        return 0.0
    variances = (errors / largest) ** 2
    return _t(variances.sum() ** 2 / (variances**2 / freedoms).sum()) * math.sqrt(variances.sum()) * largest


def _around(value: float, log_half_width: float) -> Estimate:
    factor = math.exp(min(log_half_width, 100))
    return Estimate(value, value / factor, value * factor)


def fit_line(xs: Sequence[float], runs: Sequence[Runs]) -> Fit | None:
    """Least squares on relative errors, since a grid spans decades. None where the question makes no sense."""
    x, y = np.array(xs, dtype=float), np.array([statistics.median(values) for values in runs])
    if len(set(xs)) < FEWEST_FOR_A_LINE or x.min() < 0 or y.min() <= 0 or y.max() > 1e100 * y.min():
        return None
    # In units of the largest x and the largest y, so that nothing overflows.
    x_unit, y_unit = float(x.max()), float(y.max())
    design = np.column_stack([np.ones(len(x)), x / x_unit]) / (y / y_unit)[:, None]
    solver = np.linalg.pinv(design)
    coefficients = solver.sum(axis=1)
    noise = _Noise(runs, y, design, solver)

    # A cost cannot be negative, so such a line is judged without that term.
    kept = design[:, coefficients > 0]
    distances = np.abs(kept @ np.linalg.pinv(kept).sum(axis=1) - 1)
    is_bent = noise.is_exceeded and distances.max() > _HARMLESS
    if is_bent or (distances > np.maximum(_TOLERATED, noise.of_each)).any():
        return Fit(float(distances.max()), is_falling=coefficients[1] < 0)

    def estimate(term: int, unit: float) -> Estimate:
        value, half_width = float(coefficients[term]), noise.half_width(solver[term])
        return Estimate(value, value - half_width, value + half_width).scaled(unit)

    fixed, per_unit = estimate(0, y_unit), estimate(1, y_unit / x_unit)
    if (per_unit.high or 0) < 0:
        return Fit(float(distances.max()), is_falling=True)
    crossover = None
    if fixed.is_above_zero and per_unit.is_above_zero:
        of_its_log = solver[0] / coefficients[0] - solver[1] / coefficients[1]
        crossover = _around(fixed.value / per_unit.value, noise.half_width(of_its_log))
    return Fit(float(distances.max()), fixed, per_unit, crossover)


class _Noise:
    """The medians' relative errors: from their runs, or from their scatter about the line where that is larger."""

    def __init__(self, runs: Sequence[Runs], y: Vector, design: Vector, solver: Vector) -> None:
        counts = np.array([len(values) for values in runs], dtype=float)
        residuals = design @ solver.sum(axis=1) - 1
        self._spare = len(y) - 2
        self._scatter = math.sqrt((residuals**2).sum() / self._spare)
        self._errors = np.array(
            [
                _error_of_median(values) / median if len(values) > 1 else 0.0
                for values, median in zip(runs, y.tolist(), strict=True)
            ]
        )
        self._freedoms = np.maximum(1, counts - 1)
        # A point with one run is taken to be as noisy as the noisiest.
        self._errors[counts == 1] = (self._errors * np.sqrt(counts)).max()
        # Imported late, since it takes 0.3 s and many studies fit nothing.
        from scipy.special import fdtri, stdtrit

        self.of_each = self._errors * stdtrit(self._freedoms, 1 - ALPHA / 2) * (counts > 2)
        expected = ((1 - (design * solver.T).sum(axis=1)) * self._errors**2).sum()
        bounds = expected * fdtri(self._spare, self._freedoms.sum(), [1 - ALPHA, 1 - _ALPHA_OF_A_MISFIT])
        self._is_scattered, is_far = (residuals**2).sum() >= bounds
        self.is_exceeded = bool(is_far and counts.max() > 1)

    def half_width(self, weights: Vector) -> float:
        from_scatter = _t(self._spare) * self._scatter * float(np.linalg.norm(weights)) if self._is_scattered else 0.0
        return max(from_scatter, _half_width(weights * self._errors, self._freedoms))
