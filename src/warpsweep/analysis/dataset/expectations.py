"""Holds points to what the config `expect`s of them."""

from collections.abc import Collection, Iterable, Mapping

from warpsweep.metrics.units import convert, in_unit
from warpsweep.model.measurement import PatternMatch
from warpsweep.model.study import Expectation
from warpsweep.units import Value, as_text, format_number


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
    unit = f" {expectation.unit}".rstrip()
    bounds = " and ".join(f"{words} {limit:g}{unit}" for words, limit in limits.items() if limit is not None)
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
        is_low = expectation.min is not None and median < expectation.min
        if is_low or (expectation.max is not None and median > expectation.max):
            # 599.99 must not read as 600.
            looks_met = format_number(median) in (
                format_number(limit) for limit in limits.values() if limit is not None
            )
            return f"{wanted}, but it is {median if looks_met else format_number(median)}{unit}."
    return None


def _in_unit_of_limit(value: float, unit: str, wanted: str) -> float | None:
    """A metric's unit may be a label, such as `gb/s` or `ms (median)`."""
    if not unit:
        return None
    if (converted := convert(value, unit, wanted)) is not None:
        return converted
    try:
        return value / in_unit(PatternMatch(value=1, unit=wanted), unit)[0]
    except ValueError:  # They measure different things.
        return None
