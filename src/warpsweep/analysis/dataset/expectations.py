"""Holds points to what the config `expect`s of them."""

from collections.abc import Collection, Iterable, Mapping

from warpsweep.metrics.declared_units import convert_limit
from warpsweep.metrics.units import convert
from warpsweep.model.study import Expectation
from warpsweep.units import Value, as_text, format_beside


def applying(expect: Iterable[Expectation], row: Mapping[str, Value], metrics: Collection[str]) -> list[Expectation]:
    """For each of a row's metrics, the last one that is about that row."""
    matching = {
        expectation.metric: expectation
        for expectation in expect
        if expectation.metric in metrics and all(row.get(axis) in labels for axis, labels in expectation.rows.items())
    }
    return list(matching.values())


def unmet(expectation: Expectation, status: str, medians: list[tuple[float, str]], *, has_one_unit: bool) -> str | None:
    """Why the point fails it. `medians` are the metric's with their units, one for each GPU model and driver."""
    limits = {"at least": expectation.min, "at most": expectation.max}
    # A bare limit is in the metric's unit.
    unit = f" {expectation.unit or (medians[0][1] if medians and has_one_unit else '')}".rstrip()
    bounds = " and ".join(f"{side} {limit:g}{unit}" for side, limit in limits.items() if limit is not None)
    wanted = f"Expected {expectation.metric} of {bounds}"
    if expectation.rows:
        wanted += " for " + " ".join(f"{axis}={','.join(map(as_text, own))}" for axis, own in expectation.rows.items())
    if status != "ok":
        return f"{wanted}, but the point has no result."
    if not medians:
        return f"{wanted}, but no run has reported it."
    if not (has_one_unit or expectation.unit):
        return f"{wanted}, but the metric's unit differs between runs. Give the limit or the metric a unit."
    for measured, own_unit in medians:
        median = _in_unit_of_limit(measured, own_unit, expectation.unit) if expectation.unit else measured
        if median is None:
            return f"{wanted}, but the metric {f'is in {own_unit}' if own_unit else 'has no unit'}."
        shown_in = unit or f" {own_unit}".rstrip()
        if expectation.min is not None and median < expectation.min:
            return f"{wanted}, but it is {format_beside(median, expectation.min)}{shown_in}."
        if expectation.max is not None and median > expectation.max:
            return f"{wanted}, but it is {format_beside(median, expectation.max)}{shown_in}."
    return None


def _in_unit_of_limit(value: float, unit: str, limit_unit: str) -> float | None:
    if (converted := convert(value, unit, limit_unit)) is not None:
        return converted
    factor = convert_limit(1, limit_unit, unit)
    return None if factor is None else value / factor
