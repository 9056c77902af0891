"""Works out a run's formulas, for the whole run or for each of its rows."""

import graphlib
import statistics
from collections.abc import Mapping, Sequence

from warpsweep import expressions
from warpsweep.metrics import formula_units, units
from warpsweep.metrics.tables.cells import show_row
from warpsweep.model.measurement import Measurement
from warpsweep.model.wanted import WantedMetric
from warpsweep.units import Value

# Before a row's axis whose name the point has too.
ROW_PREFIX = "row."
_Inputs = Mapping[str, Measurement | Value]


def in_order(formulas: Mapping[str, str]) -> list[str]:
    """Each comes after those that it uses."""
    uses = {
        name: [used for used in expressions.parse(text).names if used in formulas] for name, text in formulas.items()
    }
    try:
        return list(graphlib.TopologicalSorter(uses).static_order())
    except graphlib.CycleError as error:
        raise ValueError(f"the formulas go round in a circle: {', '.join(error.args[1])}") from None


def with_formulas(
    measurements: Sequence[Measurement], metrics: Sequence[WantedMetric], *, is_strict: bool = True
) -> list[Measurement]:
    """Unless `is_strict`, a formula whose inputs the run lacks is left out."""
    by_name = {metric.name: metric for metric in metrics if metric.formula}
    result = [measurement for measurement in measurements if measurement.metric not in by_name]
    for name in in_order({name: metric.formula or "" for name, metric in by_name.items()}):
        result += _worked_out(by_name[name], result, is_strict)
    return result


def _worked_out(metric: WantedMetric, measurements: Sequence[Measurement], is_strict: bool) -> list[Measurement]:
    expression = expressions.parse(metric.formula or "")
    of_run: dict[str, Measurement | Value] = {found.metric: found for found in measurements if not found.row}
    rows: dict[frozenset[tuple[str, Value]], tuple[dict[str, Value], dict[str, Measurement | Value]]] = {}
    for found in (found for found in measurements if found.row):
        if (key := frozenset(found.row.items())) not in rows:
            labels = {ROW_PREFIX + axis: label for axis, label in found.row.items()} | found.row
            rows[key] = found.row, {name: label for name, label in labels.items() if name not in dict(metric.axes)}
        rows[key][1][found.metric] = found
    of_rows = {name for _, own in rows.values() for name in own}
    if both := [name for name, _ in metric.axes if name in of_run or name in of_rows]:
        raise ValueError(f"'{metric.name}': its formula's '{both[0]}' is both an axis and a metric")
    of_run |= dict(metric.axes)
    needed = of_rows.intersection(expression.names)
    if not is_strict and not {*of_run, *of_rows}.issuperset(expression.names):
        return []
    cases = [(row, of_run | own) for row, own in rows.values() if needed <= own.keys()] if needed else [({}, of_run)]
    if not cases:
        raise ValueError(f"'{metric.name}': no row has all of {', '.join(sorted(needed))}")
    return [_of_one(metric, row, inputs) for row, inputs in cases]


def _of_one(metric: WantedMetric, row: dict[str, Value], inputs: _Inputs) -> Measurement:
    unit_of = {name: given.unit for name, given in inputs.items() if isinstance(given, Measurement)}
    try:
        expression = formula_units.giving(metric.unit, metric.formula or "", unit_of)
    except ValueError as error:
        raise ValueError(f"'{metric.name}': {error}. {formula_units.ADVICE}") from None
    values = {name: given.value if isinstance(given, Measurement) else given for name, given in inputs.items()}
    used = [given for name in expression.names if isinstance(given := inputs.get(name), Measurement)]
    copies = {len(given.each) for given in used if given.each}
    try:
        value = expression.number(values)
        each = tuple(
            expression.number(values | {given.metric: given.each[copy] for given in used if given.each})
            for copy in range(min(copies) if len(copies) == 1 else 0)
        )
    except ValueError as error:
        where = f" of the row {show_row(row)}" if row else ""
        raise ValueError(f"'{metric.name}'{where}: in its formula, {error}") from None
    return Measurement(
        metric=metric.name,
        value=statistics.fmean(each) if each else value,
        unit=metric.unit,
        better=metric.better or units.direction(None, metric.unit),
        row=row,
        each=each,
        resolution=_resolution(expression, values, used, value),
    )


def _resolution(
    expression: expressions.Expression, values: dict[str, Value], used: Sequence[Measurement], value: float
) -> float | None:
    """How far the last printed digits of its inputs move it."""
    try:
        moved = [
            expression.number(values | {given.metric: given.value + given.resolution})
            for given in used
            if given.resolution
        ]
    except ValueError:  # The formula has no value just beside this one.
        return None
    return sum(abs(other - value) for other in moved) or None
