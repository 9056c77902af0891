"""Makes a search's runs comparable where its program chooses a metric's unit from run to run."""

from collections.abc import Collection
from dataclasses import dataclass

from warpsweep.metrics.joining import in_unit
from warpsweep.metrics.units import convert
from warpsweep.model.measurement import Measurement


@dataclass(frozen=True, order=True)
class ReportedUnit:
    name: str
    # False for one that followed a pattern's number, in a metric without `unit`.
    converts: bool


class CommonUnits:
    """Brings each metric to the unit in which it first came."""

    def __init__(self) -> None:
        self._units: dict[str, str] = {}

    def convert(self, metric: Measurement) -> Measurement:
        unit = self._units.setdefault(metric.metric, metric.unit)
        return metric if unit == metric.unit else in_unit(metric, unit) or metric


def unit_conflict(metric: str, units: Collection[ReportedUnit], *, has_bare_bound: bool) -> str:
    """Why values in these units cannot decide a search. A bare bound is one without a unit."""
    if len(units) < 2:
        return ""
    first, *others = sorted(units)
    for other in others:
        if has_bare_bound or not (first.converts and other.converts and convert(1, other.name, first.name)):
            both = " and in ".join(unit.name or "no unit" for unit in (first, other))
            return f"The runs report '{metric}' in {both}. Give the metric a 'unit'."
    return ""
