"""A table's rows, and the numbers and labels in their cells."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import regex

from warpsweep.metrics.matching.capture import Capture
from warpsweep.metrics.matching.commas import AmbiguousCommaError
from warpsweep.metrics.series import MOST_KEPT, MOST_SAMPLES, Number, Sample, measurement_of, printed_unit
from warpsweep.model.measurement import Measurement, is_reserved_metric
from warpsweep.model.wanted import WantedMetric
from warpsweep.units import Value, as_text, from_text, plural

MOST_ROWS = 10_000
_MOST_KEPT_IN_A_RUN = 100_000
_LONGEST_LABEL = 1000
PLAIN = re.compile(r"[-+]?[0-9]{1,30}(?:\.([0-9]{0,30}))?(?:[eE]([-+]?[0-9]{1,2}))?")
# What a table shows where a row has no such value.
_BLANK = re.compile(r"(?i)|n/?a|none|null|-+")
_SUMMARY = re.compile(r"(?i)\W*(?:(?:grand )?totals?|sum|overall|(?:geo)?mean|average|avg|median|std\.? ?dev)\W*")
_WHOLE = regex.compile(r"(?s)(.+)")


@dataclass(frozen=True, slots=True)
class Row:
    labels: dict[str, Value]
    # A metric that the row lacks is left out.
    cells: dict[str, list[Sample]]


def is_blank(text: str) -> bool:
    return _BLANK.fullmatch(text.strip()) is not None


def summary_labels(labels: Sequence[Value]) -> set[Value]:
    """Such as the Total below a column of numbers. Below names, `sum` or `mean` may be one more name."""
    words = {label for label in labels if isinstance(label, str) and not re.match(r"[-+.]?[0-9]|$", label)}
    summaries: set[Value] = {word for word in words if _SUMMARY.fullmatch(word)}
    others = [label for label in labels if label not in summaries]
    is_below = not summaries.intersection(labels[: len(others)])
    return summaries if summaries == words and len(set(others)) > 1 and is_below else set()


def plain_number(plain: re.Match[str], unit: str = "") -> Number:
    return Number(float(plain[0]), unit, float(f"1e{int(plain[2] or 0) - len(plain[1] or '')}"))


def number_in(cell: object, found_by: str | None = None) -> Sample:
    """A text may be any printed number, with its unit. `found_by` is the key of the pattern that found the table."""
    if isinstance(cell, str) and (whole := _WHOLE.match(cell.strip())):
        if plain := PLAIN.fullmatch(whole[0]):
            return plain_number(plain)
        try:
            found = Capture(whole).read()
        except AmbiguousCommaError as error:
            return error.with_remedy(found_by)
        except ValueError as error:
            return str(error)
        return Number(found.value, found.unit, found.resolution)
    if isinstance(cell, int | float) and not isinstance(cell, bool) and abs(cell) < 1e308:
        return Number(float(cell))
    return f"{json.dumps(cell)[:60]} is not a finite number"


def label_in(cell: object, axis: str) -> Value:
    """8, 8.0 and "8" are one label, as they are in a config."""
    if isinstance(cell, list) and all(isinstance(item, Value) for item in cell):
        cell = "x".join(map(as_text, cell))
    if not isinstance(cell, Value) or (isinstance(cell, float) and not math.isfinite(cell)):
        raise ValueError(f"the axis '{axis}' is {json.dumps(cell)[:60]}, which is no single value")
    if len(str(cell)) > _LONGEST_LABEL:
        raise ValueError(f"a value of the axis '{axis}' is longer than the limit of {_LONGEST_LABEL:,} characters")
    label = from_text(cell.strip().encode(errors="replace").decode()) if isinstance(cell, str) else cell
    # C's %g prints a million so. With its sign, the exponent is no part of a hash.
    if isinstance(label, str) and PLAIN.fullmatch(label) and re.search("[eE][-+]", label):
        label = float(label)
    return int(label) if isinstance(label, float) and label.is_integer() and abs(label) < 2**53 else label


def show_row(labels: Mapping[str, Value]) -> str:
    return " ".join(f"{axis}={as_text(value)[:80]}" for axis, value in labels.items())


def measurements_of(rows: Iterable[Row], metrics: Mapping[str, WantedMetric]) -> list[Measurement]:
    """The declared metrics come first. A row may repeat only where `take` says how to join its samples."""
    columns = _columns(rows, metrics)
    most_kept = min(MOST_KEPT, max(2, _MOST_KEPT_IN_A_RUN // max(1, sum(map(len, columns.values())))))
    measurements = []
    for name, column in columns.items():
        if is_reserved_metric(name):
            raise ValueError(f"warpsweep measures '{name}' itself. Choose another name")
        metric = metrics.get(name) or WantedMetric(name=name)
        if not metric.unit:
            unit = printed_unit([sample for _, samples in column.values() for sample in samples])
            metric = metric.model_copy(update={"unit": unit})
        for labels, samples in column.values():
            try:
                measurements.append(measurement_of(metric, samples, labels, most_kept))
            except ValueError as error:
                where = f" of the row {show_row(labels)}" if labels else ""
                raise ValueError(f"'{name}'{where}: {error}") from None
    return measurements


_Column = dict[frozenset[tuple[str, Value]], tuple[dict[str, Value], list[Sample]]]


def _columns(rows: Iterable[Row], metrics: Mapping[str, WantedMetric]) -> dict[str, _Column]:
    columns: dict[str, _Column] = {name: {} for name in metrics}
    distinct, count = set(), 0
    for row in rows:
        distinct.add(key := frozenset(row.labels.items()))
        count += max(map(len, row.cells.values()), default=1)
        if len(distinct) > MOST_ROWS or count > MOST_SAMPLES:
            limit = plural(MOST_ROWS, "row") if len(distinct) > MOST_ROWS else plural(MOST_SAMPLES, "sample")
            raise ValueError(f"there are more than the limit of {limit} in a run")
        for name, samples in row.cells.items():
            column = columns.setdefault(name, {})
            if key in column and not (name in metrics and metrics[name].take):
                which = f"the row {show_row(row.labels)}" if row.labels else "a row without axes"
                raise ValueError(
                    f"{which} has '{name}' more than once. Add the axis that tells them apart, "
                    f"or give '{name}' a 'take' such as median"
                )
            column.setdefault(key, (row.labels, []))[1].extend(samples)
    return {name: _without_summaries(column) for name, column in columns.items() if column}


def _without_summaries(column: _Column) -> _Column:
    for axis in {axis for labels, _ in column.values() for axis in labels}:
        summaries = summary_labels([labels.get(axis, "") for labels, _ in column.values()])
        column = {key: row for key, row in column.items() if row[0].get(axis) not in summaries}
    return column
