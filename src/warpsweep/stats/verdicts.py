"""Decides many comparisons at once, with Holm's control of the family-wise error rate."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from warpsweep.stats.contrast import Contrast

Change = Literal["higher", "lower", "same", "unclear"]
Verdict = Literal["better", "worse", "same", "unclear"]

MOST_RUNS = 10_000
# Runs that were not interleaved may have drifted apart, by up to this share of the tolerance.
_DRIFT = 0.5


@dataclass(frozen=True)
class ComparisonTest:
    change: Change
    contrast: Contrast
    margin: float
    alpha: float

    @property
    def runs_needed(self) -> int | None:
        """For `unclear`: how many runs in all would decide it, if the ratio and the noise stay as they are."""
        return _runs_needed(self.contrast, self.margin, self.alpha) if self.change == "unclear" else None

    def verdict(self, better: str | None) -> Verdict | None:
        """None for a real change in a metric of which no way is better."""
        if self.change in ("same", "unclear"):
            return "same" if self.change == "same" else "unclear"
        return None if better is None else "better" if better == self.change else "worse"


def decide(contrasts: Sequence[Contrast], tolerance: float | Sequence[float], alpha: float) -> list[ComparisonTest]:
    """With one tolerance for all, or one for each."""
    margins = list(map(math.log1p, tolerance if isinstance(tolerance, Sequence) else [tolerance] * len(contrasts)))
    tested = sum(contrast.error is not None for contrast in contrasts)
    differ = _holm(list(map(_p_of_no_change, contrasts, margins)), tested, alpha)
    agree = _holm(list(map(_p_of_change, contrasts, margins)), tested, alpha)
    tests = []
    for contrast, margin, differs, agrees in zip(contrasts, margins, differ, agree, strict=True):
        change: Change = "unclear"
        if agrees:
            change = "same"
        elif differs and abs(contrast.log_ratio) > margin:
            change = "higher" if contrast.log_ratio > 0 else "lower"
        tests.append(ComparisonTest(change, contrast, margin, alpha / max(1, tested)))
    return tests


def _p_of_no_change(contrast: Contrast, margin: float) -> float:
    return contrast.p_value(abs(contrast.log_ratio) - (0 if contrast.is_paired else _DRIFT * margin))


def _p_of_change(contrast: Contrast, margin: float) -> float:
    return contrast.p_value(margin - abs(contrast.log_ratio))


def _holm(p_values: Sequence[float], tested: int, alpha: float) -> list[bool]:
    rejected = [False] * len(p_values)
    for step, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)[:tested]):
        if p_values[index] > alpha / (tested - step):
            break
        rejected[index] = True
    return rejected


def _runs_needed(contrast: Contrast, margin: float, alpha: float) -> int | None:
    if (error := contrast.error) is None:
        return None
    p_value = _p_of_no_change if abs(contrast.log_ratio) > margin else _p_of_change

    def decides(runs: int) -> bool:
        growth = runs / contrast.runs
        freedom = (contrast.freedom + 1) * growth - 1
        return p_value(replace(contrast, runs=runs, error=error / math.sqrt(growth), freedom=freedom), margin) <= alpha

    counts = _counts_above(contrast.runs)
    place = bisect_left(counts, True, key=decides)
    return counts[place] if place < len(counts) else None


@cache
def _counts_above(runs: int) -> list[int]:
    """In steps of a tenth: the estimate is no finer."""
    counts = []
    while (runs := max(runs + 1, round(1.1 * runs))) <= MOST_RUNS:
        counts.append(runs)
    return counts
