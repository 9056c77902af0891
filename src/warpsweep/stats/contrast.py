"""How two sets of runs differ, on logarithms, so that the difference is a ratio."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache

from warpsweep.stats.median import Summary

# Two runs that happen to agree would make any difference look certain.
FEWEST_RUNS = 3
# Unpaired runs lose this share at each end, since nothing else protects them from an outlier.
_TRIMMED = 0.2
# Less scatter than this is rounding: the values are constant.
_NO_SCATTER = 1e-12
_FEWEST_PEERS = 5
# The worth of the last digit of each side's values. 0 where it is not known.
Resolutions = tuple[float, float]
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
    # None where the runs say nothing about the noise: they are too few, or constant with no known last digit.
    error: float | None = None
    freedom: float = 0
    # How far rounding may have moved `log_ratio`. More runs do not make it less.
    rounding: float = 0

    @property
    def ratio(self) -> float:
        return _exp(self.log_ratio)

    def half_width(self, alpha: float) -> float:
        return math.inf if self.error is None else t_quantile(self.freedom, alpha) * self.error + self.rounding

    def interval(self, alpha: float) -> tuple[float, float] | None:
        if self.error is None:
            return None
        half_width = self.half_width(alpha)
        return _exp(self.log_ratio - half_width), _exp(self.log_ratio + half_width)

    def p_value(self, distance: float) -> float:
        """Two-sided, for a log ratio that lies `distance` past the value that is tested."""
        from scipy.special import stdtr

        if self.error is None or distance <= self.rounding:
            return 1.0
        return 2 * float(stdtr(self.freedom, (self.rounding - distance) / self.error)) if self.error else 0.0


def _exp(value: float) -> float:
    return math.exp(max(-700, min(700, value)))


def _logs(values: Sequence[float]) -> list[float] | None:
    return [math.log(value) for value in values] if values and all(0 < value < math.inf for value in values) else None


def last_digit(value: float) -> float:
    """Its worth in the shortest decimal form: 0.01 for 2.25, and 1 for 900."""
    return 1.0 if value == round(value) else 10.0 ** int(Decimal(repr(value)).as_tuple().exponent)


def _rounding(values: Sequence[float], resolution: float) -> float:
    """Half a last digit, less the runs' deviation: over runs that scatter, rounding errors cancel."""
    mean = sum(value / len(values) for value in values)
    return max(0, resolution / 2 - math.hypot(*(value - mean for value in values)) / math.sqrt(len(values)))


def _log_rounding(values: Sequence[float], resolution: float) -> float:
    # A formula's last digit may be worth more than its value.
    return -math.log1p(-min(0.99, _rounding(values, resolution) / min(values))) if resolution else 0


def paired(values: Sequence[float], references: Sequence[float], resolutions: Resolutions = (0, 0)) -> Contrast | None:
    """Student's t on each pair's log ratio. None unless all values are above zero."""
    over, under = _logs(values), _logs(references)
    if over is None or under is None:
        return None
    differences = [value - other for value, other in zip(over, under, strict=True)]
    count, mean = len(differences), statistics.fmean(differences)
    scatter = math.sqrt(sum((value - mean) ** 2 for value in differences) / max(1, count - 1))
    if count < FEWEST_RUNS or (scatter < _NO_SCATTER and not all(resolutions)):
        return Contrast(mean, count, is_paired=True)
    error = scatter / math.sqrt(count) if scatter >= _NO_SCATTER else 0
    return Contrast(mean, count, True, error, count - 1, sum(map(_log_rounding, (values, references), resolutions)))


def unpaired(
    values: Sequence[float], references: Sequence[float], resolutions: Resolutions = (0, 0)
) -> Contrast | None:
    """Yuen's t on trimmed means of the logarithms. None unless all values are above zero."""
    over, under = _logs(values), _logs(references)
    if over is None or under is None:
        return None
    rounding = sum(map(_log_rounding, (_winsorised(values), _winsorised(references)), resolutions))
    return _yuen(over, under, rounding if all(resolutions) else None)


def relative_difference(values: Sequence[float], references: Sequence[float], resolutions: Resolutions) -> Contrast:
    """For values of any sign. In place of a log ratio, it has the difference as a share of the larger side."""
    sides = (_winsorised(values), _winsorised(references))
    scale = max(*(abs(value) for side in sides for value in side), *resolutions)
    over, under = ([value / scale for value in side] for side in (values, references))
    return _yuen(over, under, sum(map(_rounding, sides, resolutions)) / scale)


def _yuen(over: Sequence[float], under: Sequence[float], rounding: float | None) -> Contrast:
    count = min(len(over), len(under))
    (mean, variance, kept), (other_mean, other_variance, other_kept) = _trimmed(over), _trimmed(under)
    error = math.sqrt(total := variance + other_variance)
    if count < FEWEST_RUNS or (error < _NO_SCATTER and rounding is None):
        return Contrast(mean - other_mean, count, is_paired=False)
    if error < _NO_SCATTER:
        return Contrast(mean - other_mean, count, False, 0, count - 1, rounding or 0)
    freedom = total**2 / (variance**2 / (kept - 1) + other_variance**2 / (other_kept - 1))
    return Contrast(mean - other_mean, count, False, error, freedom, rounding or 0)


def between(first: Contrast, other: Contrast) -> Contrast:
    """Of two points that were each compared with the same reference, in rounds of their own."""
    runs, log_ratio = min(first.runs, other.runs), first.log_ratio - other.log_ratio
    if first.error is None or other.error is None:
        return Contrast(log_ratio, runs, is_paired=True)
    error, freedom = math.hypot(first.error, other.error), min(first.freedom, other.freedom)
    return Contrast(log_ratio, runs, True, error, freedom, first.rounding + other.rounding)


def against_peers(contrast: Contrast, medians: Sequence[float]) -> Contrast:
    """For a GPU or node, estimates the noise from the scatter of its peers' medians."""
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


def _winsorised(values: Sequence[float]) -> list[float]:
    """In order, with each trimmed value replaced by the nearest that is kept."""
    ordered, cut = sorted(values), int(_TRIMMED * len(values))
    kept = ordered[cut : len(ordered) - cut]
    return [kept[0]] * cut + kept + [kept[-1]] * cut


def _trimmed(values: Sequence[float]) -> tuple[float, float, int]:
    """The trimmed mean, its variance, and the number of values kept."""
    clamped, cut = _winsorised(values), int(_TRIMMED * len(values))
    kept, centre = clamped[cut : len(clamped) - cut], statistics.fmean(clamped)
    squares = sum((value - centre) ** 2 for value in clamped)
    return statistics.fmean(kept), squares / max(1, len(kept) * (len(kept) - 1)), len(kept)
