"""The samples within a point's runs, and whether those that counted had settled.

docs/reference/metrics.md has the method.
"""

import math
import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Literal

from warpsweep.analysis.dataset import PointOutcome
from warpsweep.model.measurement import Measurement
from warpsweep.stats.contrast import MAD_TO_DEVIATION

Unsettled = Literal["falling", "rising", "first"]

_FEWEST_SAMPLES = 6
# A smaller change is no reason to doubt a run's value.
_NOTICEABLE = 0.05
# In standard deviations: of the count of early samples that exceed late ones, and of the first sample from the rest.
_TREND_Z, _FAR = 2.8, 10
# These pick one sample, so it does not matter how the others move.
_PICKING = (None, "last", "first", "min", "max")


def sampled(point: PointOutcome, metric: str) -> list[Measurement]:
    """One for each timed run that has samples of it."""
    found = (point.metrics_of(run).get(metric) for run in point.timed)
    return [measurement for measurement in found if measurement and measurement.samples]


def unsettled(point: PointOutcome, metric: str) -> Unsettled | None:
    """How the samples move, if they do so in more than half of the runs."""
    wanted = next((wanted for wanted in point.point.goal.metrics if wanted.name == metric), None)
    if wanted and wanted.take in _PICKING:
        return None
    is_robust = wanted is None or wanted.take == "median"
    signs = [_sign(run.samples[run.skipped :], run.sample_step, is_robust) for run in sampled(point, metric)]
    return next((sign for sign in signs if sign and 2 * signs.count(sign) > len(signs)), None)


def _sign(samples: Sequence[float], step: int, is_robust: bool) -> Unsettled | None:
    if len(samples) < _FEWEST_SAMPLES:
        return None
    third = max(3, len(samples) // 3)
    early, late = samples[:third], samples[-third:]
    before, after = statistics.median(early), statistics.median(late)
    if abs(before - after) > _NOTICEABLE * abs(after) and _are_apart(early, late):
        return "falling" if after < before else "rising"
    first, *rest = samples
    middle = statistics.median(rest)
    noise = MAD_TO_DEVIATION * statistics.median(abs(sample - middle) for sample in rest)
    moves_the_mean = abs(first - middle) > _NOTICEABLE * abs(middle) * len(samples) * step
    return "first" if not is_robust and moves_the_mean and abs(first - middle) > _FAR * noise else None


def _are_apart(early: Sequence[float], late: Sequence[float]) -> bool:
    """Mann and Whitney's test. A few samples pass only if the two parts do not overlap."""
    count, ordered = len(early), sorted(late)
    above = sum(bisect_left(ordered, sample) + bisect_right(ordered, sample) for sample in early) / 2
    deviation = count * math.sqrt((2 * count + 1) / 12)
    return above in (0, count**2) or abs(above - count**2 / 2) > _TREND_Z * deviation
