"""The steps in an ordered sequence of metric series."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from warpsweep.analysis.dataset import MetricSeries
from warpsweep.analysis.estimates import Estimate
from warpsweep.metrics.units import direction
from warpsweep.stats import ALPHA
from warpsweep.stats.levels import Runs, levels_of
from warpsweep.stats.steps import Step, find_steps
from warpsweep.stats.verdicts import Verdict


@dataclass(frozen=True)
class Change:
    step: Step
    # The level after it, over the level before.
    ratio: Estimate
    # None where no way is better.
    verdict: Verdict | None
    # The typical median before it, and after. Unlike the ratio, these include any drift of the machine.
    medians: tuple[float, float]


def has_ratios(series: MetricSeries) -> bool:
    return all(0 < value < math.inf for value in series.values)


def changes_in(
    sequence: Sequence[MetricSeries], tolerance: float, most_scatter: float, family: int, *, in_rounds: bool
) -> list[Change] | None:
    """`family` sequences share the error rate. None where there are too few series or runs to tell."""
    if len(sequence) < 2:
        return None
    members = [_in_rounds(series) if in_rounds else [(None, value) for value in series.values] for series in sequence]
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
        ratio = Estimate(step.contrast.ratio, *(step.contrast.interval(alpha) or ()))
        before, after = (
            statistics.median(series.summary.median for series in side)
            for side in (sequence[step.start : step.at], sequence[step.at : step.end])
        )
        changes.append(Change(step, ratio, verdict, (before, after)))
    return changes


def _in_rounds(series: MetricSeries) -> Runs:
    """The runs from before a shift too: their rounds link the earlier job's members to the later one's."""
    parts = (part for part in (series.earlier, series) if part and has_ratios(part))
    return [run for part in parts for run in zip(part.rounds, part.values, strict=True)]


def _rounding(series: MetricSeries) -> float:
    """Runs that all print the same number may lie anywhere within its last digit."""
    return series.resolution / series.values[0] / math.sqrt(12) if len(set(series.values)) == 1 else 0
