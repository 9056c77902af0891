"""How two sets of runs differ, on logarithms, so that the difference is a ratio."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from warpsweep.stats.median import Summary

# Two runs that happen to agree would make any difference look certain.
FEWEST_RUNS = 3
# Unpaired runs lose this share at each end, since nothing else protects them from an outlier.
_TRIMMED = 0.2
# Less scatter than this is rounding: the values are constant.
_NO_SCATTER = 1e-12
_FEWEST_PEERS = 5
# For normal noise: the factor from median absolute deviation to standard deviation, and its efficiency.
MAD_TO_DEVIATION, _EFFICIENCY_OF_MAD = 1.4826, 0.37


@lru_cache(maxsize=256)
def t_quantile(freedom: float, alpha: float) -> float:
    """Two-sided."""
    # Imported late: a job without adaptive repeats should load no NumPy.
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - alpha / 2))


@dataclass(frozen=True)
class Contrast:
    log_ratio: float
    runs: int
    is_paired: bool
    # None where the runs are too few, or constant, and so say nothing about the noise.
    error: float | None = None
    freedom: float = 0

    @property
    def ratio(self) -> float:
        return _exp(self.log_ratio)

    def half_width(self, alpha: float) -> float:
        return math.inf if self.error is None else t_quantile(self.freedom, alpha) * self.error

    def interval(self, alpha: float) -> tuple[float, float] | None:
        if self.error is None:
            return None
        half_width = self.half_width(alpha)
        return _exp(self.log_ratio - half_width), _exp(self.log_ratio + half_width)

    def p_value(self, distance: float) -> float:
        """Two-sided, for a log ratio that lies `distance` past the value that is tested."""
        from scipy.special import stdtr

        return 1.0 if self.error is None else min(1.0, 2 * float(stdtr(self.freedom, -distance / self.error)))


def _exp(value: float) -> float:
    return math.exp(max(-700, min(700, value)))


def _logs(values: Sequence[float]) -> list[float] | None:
    return [math.log(value) for value in values] if values and all(0 < value < math.inf for value in values) else None


def paired(values: Sequence[float], references: Sequence[float]) -> Contrast | None:
    """Student's t on each pair's log ratio. None unless all values are above zero."""
    over, under = _logs(values), _logs(references)
    if over is None or under is None:
        return None
    differences = [value - other for value, other in zip(over, under, strict=True)]
    count, mean = len(differences), statistics.fmean(differences)
    scatter = math.sqrt(sum((value - mean) ** 2 for value in differences) / max(1, count - 1))
    if count < FEWEST_RUNS or scatter < _NO_SCATTER:
        return Contrast(mean, count, is_paired=True)
    return Contrast(mean, count, True, scatter / math.sqrt(count), count - 1)


def unpaired(values: Sequence[float], references: Sequence[float]) -> Contrast | None:
    """Yuen's t on trimmed means of the logarithms. None unless all values are above zero."""
    over, under = _logs(values), _logs(references)
    if over is None or under is None:
        return None
    count = min(len(over), len(under))
    # A rounded metric may vary in its outermost runs alone.
    for share in (_TRIMMED, 0):
        (mean, variance, kept), (other_mean, other_variance, other_kept) = _trimmed(over, share), _trimmed(under, share)
        if math.sqrt(total := variance + other_variance) >= _NO_SCATTER:
            break
    if count < FEWEST_RUNS or math.sqrt(total) < _NO_SCATTER:
        return Contrast(mean - other_mean, count, is_paired=False)
    freedom = total**2 / (variance**2 / (kept - 1) + other_variance**2 / (other_kept - 1))
    return Contrast(mean - other_mean, count, False, math.sqrt(total), freedom)


def between(first: Contrast, other: Contrast) -> Contrast:
    """Of two points that were each compared with the same reference, in rounds of their own."""
    runs, log_ratio = min(first.runs, other.runs), first.log_ratio - other.log_ratio
    if first.error is None or other.error is None:
        return Contrast(log_ratio, runs, is_paired=True)
    return Contrast(log_ratio, runs, True, math.hypot(first.error, other.error), min(first.freedom, other.freedom))


def against_peers(contrast: Contrast, medians: Sequence[float]) -> Contrast:
    """For a GPU or node with too few runs, estimates the noise from the scatter of its peers' medians."""
    logs = _logs(medians) or []
    if len(logs) < _FEWEST_PEERS:
        return contrast
    centre = statistics.median(logs)
    scatter = MAD_TO_DEVIATION * statistics.median(abs(value - centre) for value in logs)
    if scatter < _NO_SCATTER:
        return contrast
    error = scatter * math.sqrt(1 + math.pi / 2 / len(logs))
    return replace(contrast, error=error, freedom=_EFFICIENCY_OF_MAD * (len(logs) - 1))


def least_gap(summary: Summary, reference: float) -> Contrast:
    """From a reference to the nearer end of a median's interval, or of its runs where they are too few for one."""
    low, high = summary.ci_low or summary.min, summary.ci_high or summary.max
    return Contrast(math.log(min(max(reference, low), high) / reference), summary.runs, is_paired=False)


def crosses_zero(values: Sequence[float], references: Sequence[float]) -> Literal["higher", "lower"] | None:
    """No ratio describes a metric that was always above zero and now never is, or the reverse."""
    if min(len(values), len(references)) < FEWEST_RUNS or len({*values, *references}) <= 2:
        return None
    return "lower" if max(values) <= 0 < min(references) else "higher" if max(references) <= 0 < min(values) else None


def _trimmed(values: Sequence[float], share: float) -> tuple[float, float, int]:
    """The trimmed mean, its variance, and the number of values kept."""
    ordered, cut = sorted(values), int(share * len(values))
    kept = ordered[cut : len(ordered) - cut]
    clamped = [kept[0]] * cut + kept + [kept[-1]] * cut
    centre = statistics.fmean(clamped)
    squares = sum((value - centre) ** 2 for value in clamped)
    return statistics.fmean(kept), squares / max(1, len(kept) * (len(kept) - 1)), len(kept)
