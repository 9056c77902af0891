"""Holds a point's medians to the bounds of `subject_to`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from warpsweep.metrics.declared_units import convert_limit
from warpsweep.model.study import Expectation
from warpsweep.units import format_beside


@dataclass(frozen=True)
class Margin:
    # The share by which the worst bound is broken. It is below 0 where all are kept.
    excess: float
    # Why the point cannot win, if it cannot.
    broken: str = ""


def limits_in(bound: Expectation, unit: str) -> tuple[float | None, float | None] | None:
    """Its lower and its upper limit in a metric's unit. None where they cannot be converted."""
    if convert_limit(1, bound.unit, unit) is None:
        return None
    low, high = (limit and convert_limit(limit, bound.unit, unit) for limit in (bound.min, bound.max))
    return low, high


def margin_of(bounds: Sequence[Expectation], medians: Mapping[str, tuple[float, str]]) -> Margin | None:
    """`medians` has each metric's value and unit. None without bounds."""
    margins = [_margin(bound, medians.get(bound.metric)) for bound in bounds]
    broken = " ".join(margin.broken for margin in margins if margin.broken)
    return Margin(max(margin.excess for margin in margins), broken) if margins else None


def _margin(bound: Expectation, median: tuple[float, str] | None) -> Margin:
    if median is None:
        return Margin(1, f"'subject_to' bounds {bound.metric}, which no run has reported.")
    value, unit = median
    if (limits := limits_in(bound, unit)) is None:
        return Margin(1, f"'subject_to' bounds {bound.metric} in {bound.unit}, but it is in {unit or 'no unit'}.")
    excess, word, limit = max(
        (sign * (value - limit) / (abs(limit) or 1), word, limit)
        for sign, word, limit in ((-1, "below", limits[0]), (1, "above", limits[1]))
        if limit is not None
    )
    if excess <= 0:
        return Margin(excess)
    shown, bound_shown = (f"{number} {unit}".strip() for number in (format_beside(value, limit), f"{limit:g}"))
    return Margin(excess, f"{bound.metric} is {shown}, {word} its bound of {bound_shown}.")
