"""The steps in an ordered sequence of metric series."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from warpsweep.analysis.dataset import MetricSeries
from warpsweep.analysis.estimates import Estimate
from warpsweep.metrics.units import direction
from warpsweep.stats import ALPHA
from warpsweep.stats.levels import levels_of
from warpsweep.stats.steps import Step, find_steps
from warpsweep.stats.verdicts import Verdict


@dataclass(frozen=True)
class Change:
    step: Step
    # The level after it, over the level before.
    ratio: Estimate
    # None where no way is better.
    verdict: Verdict | None


def has_ratios(series: MetricSeries) -> bool:
    return all(0 < value < math.inf for value in series.values)


def changes_in(
    sequence: Sequence[MetricSeries], tolerance: float, most_scatter: float, family: int, *, in_rounds: bool
) -> list[Change] | None:
    """`family` sequences share the error rate. None where there are too few series or runs to tell."""
    if len(sequence) < 2:
        return None
    members = [
        [(round_ if in_rounds else None, value) for round_, value in zip(series.rounds, series.values, strict=True)]
        for series in sequence
    ]
    if (levels := levels_of(members, most_scatter, list(map(_rounding, sequence)))) is None:
        return None
    alpha, better = (
        min(ALPHA, *(series.alpha for series in sequence)),
        direction(sequence[-1].better, sequence[-1].unit),
    )
    changes = []
    for step in find_steps(levels, tolerance, alpha / family):
        way = "higher" if step.contrast.log_ratio > 0 else "lower"
        verdict: Verdict | None = None if better is None else "better" if way == better else "worse"
        changes.append(Change(step, Estimate(step.contrast.ratio, *(step.contrast.interval(alpha) or ())), verdict))
    return changes


def _rounding(series: MetricSeries) -> float:
    """Runs that all print the same number may lie anywhere within its last digit."""
    return series.resolution / series.values[0] / math.sqrt(12) if len(set(series.values)) == 1 else 0
