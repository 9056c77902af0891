"""Gives the measurements that a config or a reader asks for in one text. Each raises ValueError with the cause."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial, reduce
from itertools import islice
from typing import Any

from warpsweep.errors import full_stop
from warpsweep.metrics.matching.labels import is_statistic, unit_in_name
from warpsweep.metrics.patterns import all_matches, match_last, no_match
from warpsweep.metrics.series import MOST_SAMPLES, Number, Sample, measurement_of
from warpsweep.metrics.tables import columns, documents, matches, printed
from warpsweep.metrics.tables.cells import Row, is_blank, label_in, measurements_of, number_in, show_row, summary_labels
from warpsweep.metrics.tables.unit_fields import has_one_quantity, unit_beside
from warpsweep.model.measurement import Measurement
from warpsweep.model.wanted import WantedMetric, WantedRows

LARGEST_FILE = 64 * 2**20
_TOTAL = re.compile(r"(?i)(?:grand )?totals?:?")
_PATH = re.compile(r'(?:[\w.]|\[[-0-9*]*\]|"[^".]*")+')


class NotFoundError(ValueError):
    """The text holds nothing of what was asked for."""


class Source:
    """A file or an output, whose JSON is parsed once."""

    def __init__(self, text: str) -> None:
        self.text = text.removeprefix("\ufeff")

    @cached_property
    def is_json(self) -> bool:
        return documents.holds_json(self.text)

    @cached_property
    def document(self) -> Any:
        return documents.document_in(self.text)


def read_metric(metric: WantedMetric, source: Source) -> Measurement:
    """A metric of the whole run."""
    samples = _by_pattern(metric, metric.pattern, source.text) if metric.pattern else _by_key(metric, source)
    if len(samples) > MOST_SAMPLES:
        raise ValueError(f"there are more than the limit of {MOST_SAMPLES:,} samples")
    return measurement_of(metric, samples)


def _by_pattern(metric: WantedMetric, pattern: str, text: str) -> list[Sample]:
    try:
        if metric.take or metric.skip:
            return matches.samples_of(pattern, text)
        if isinstance(found := match_last(pattern, text), str):
            raise ValueError(found)
    except ValueError as error:
        raise (NotFoundError(error) if str(error) == no_match(pattern) else error) from None
    return [Number(found.value, found.unit, found.resolution)]


def _by_key(metric: WantedMetric, source: Source) -> list[Sample]:
    key = metric.key or metric.name
    if not source.is_json and not metric.key:
        return [number_in(line) for line in source.text.split("\n") if line.strip()]
    if not source.is_json and metric.file and not metric.file.lower().endswith((".json", ".jsonl")):
        records = columns.csv_records(source.text, [key])
        records = records if metric.take in (None, "last") else _without_totals(records, metric.take)
        samples = [sample for record in records for sample in _in_column(key, record) or ()]
        # An empty cell is of a line that logs something else.
        last = next(filter(None, (record.get(_heading(key, record) or "") for record in reversed(records))), "")
    else:
        document = source.document
        samples, last = _in_json(key, document) or [], ""
        if not samples and isinstance(document, list):  # JSON Lines, of which some may be of another kind.
            samples = [sample for item in document for sample in _in_json(key, item) or ()]
            last = documents.last_value(key, document)
        if not samples:
            raise NotFoundError(
                documents.no_key(key, document[-1] if isinstance(document, list) and document else document)
            )
    if not samples:
        raise NotFoundError(f"the column '{key}' is empty")
    if metric.take in (None, "last") and last and is_blank(last):
        raise ValueError(f"the last value is '{last}', which is not a finite number")
    if samples[1:] and not metric.take:
        raise ValueError(f"'{key}' has {len(samples):,} values. Say which counts, with a 'take' such as median or last")
    return samples


def _without_totals(records: list[columns.Record], take: str | None) -> list[columns.Record]:
    """The Total below a column is no sample of it."""
    for name in records[0] if records else ():
        cells = [record[name] for record in records]
        if summaries := summary_labels(cells):
            return [record for record in records if record[name] not in summaries]
        if take != "first" and cells[1:] and cells.count(cells[-1]) == 1 and _TOTAL.fullmatch(cells[-1]):
            raise ValueError(
                f"the row '{cells[-1]}' may add up the others, and so is no part of their {take}. "
                f"Take 'last', or read the table as 'rows' with the axis '{name}'"
            )
    return records


def _in_json(key: str, item: Any, *, reads_unit_field: bool = True) -> list[Sample] | None:
    found = documents.look_up(key, item)
    if found is None or (isinstance(found, str) and is_blank(found)):
        return None
    path, _, name = key.rpartition(".")
    owner = reduce(lambda node, step: node.get(step) if isinstance(node, dict) else None, path.split("."), item)
    unit = unit_beside(name, owner if path else item) if reads_unit_field else ""
    unit = unit or _unit_in_key(key)
    return [_or_in(unit, number_in(cell)) for cell in (found if isinstance(found, list) else [found])] or None


def _unit_in_key(key: str) -> str:
    """Of `stats.time_ms` or `latency_ms.p99`. A key that computes or chooses says nothing about its result."""
    if not _PATH.fullmatch(key):
        return ""
    *parents, name = re.sub(r"\[[-0-9*]*\]", "", key).split(".")
    return unit_in_name(name) or (unit_in_name(parents[-1]) if parents and is_statistic(name) else "")


def _or_in(unit: str, sample: Sample) -> Sample:
    return sample if isinstance(sample, str) or sample.unit or not unit else sample._replace(unit=unit)


def _heading(key: str, record: columns.Record) -> str | None:
    """A key may name several columns, as `a || b`."""
    return next(filter(None, (columns.column_of(name.strip(), record) for name in key.split("||"))), None)


def _in_column(
    key: str, record: columns.Record, *, reads_unit_field: bool = True, found_by: str | None = None
) -> list[Sample] | None:
    heading = _heading(key, record)
    if heading is None or is_blank(record[heading]):
        return None
    number = number_in(columns.without_repeated_unit(record[heading], heading), found_by)
    unit = columns.unit_of(heading) or (unit_beside(heading, record) if reads_unit_field else "")
    return [_or_in(unit or unit_in_name(heading), number)]


def read_rows(
    rows: WantedRows,
    metrics: Sequence[WantedMetric],
    source: Source,
    also: Sequence[str] = (),
    *,
    is_strict: bool = True,
) -> list[Measurement]:
    """`metrics` are the table's own. With none, each column of numbers is one. `also` are columns that may be absent.

    Unless `is_strict`, a row may lack an axis or a key.
    """
    if rows.pattern:
        found: Iterable[Row] = matches.rows_of(rows.pattern, rows.axes, source.text)
    else:
        found = _keyed_rows(rows, metrics, also, source, is_strict)
    if measurements := measurements_of(found, {metric.name: metric for metric in metrics}):
        return measurements
    if rows.header and not all_matches(rows.header, source.text):
        raise NotFoundError(f"no line matches the header '{rows.header}', which is a regular expression")
    if pattern := rows.pattern or rows.header:
        raise NotFoundError(f"the pattern '{pattern}' finds no row")
    raise NotFoundError("no row holds a number. One that is nested needs a metric with a 'key'")


def _records(rows: WantedRows, needed: Sequence[str], source: Source, is_json: bool) -> Iterable[dict[str, Any]]:
    if rows.header:
        return printed.printed_records(rows.header, source.text, [key for _, key in rows.axes])
    if not is_json:
        return columns.csv_records(source.text, needed)
    each, document = rows.each or ("@",), source.document
    if not rows.each and isinstance(document, dict):
        document = [document]
    if documents.look_up(each[0], document) is None:
        raise NotFoundError(documents.no_key(each[0], document))
    return documents.items_of(each, document)


def _keyed_rows(
    rows: WantedRows, metrics: Sequence[WantedMetric], also: Sequence[str], source: Source, is_strict: bool
) -> Iterator[Row]:
    is_named_json = (rows.file or "").lower().endswith((".json", ".jsonl"))
    is_json = not rows.header and (bool(rows.each) or is_named_json or source.is_json)
    read = _in_json if is_json else partial(_in_column, found_by=rows.header and "header")
    keys = {metric.name: metric.key or metric.name for metric in metrics}
    takes = {metric.name for metric in metrics if metric.take}
    axis_keys = [key for _, key in rows.axes]
    needed = [*axis_keys, *(metric.key for metric in metrics if metric.key)]
    records = list(islice(_records(rows, needed, source, is_json), MOST_SAMPLES + 1))
    others = also if metrics else _other_columns(records, axis_keys, is_json)
    keys |= {name: name for name in others if name not in keys}
    declared = {metric.name for metric in metrics if metric.unit}
    as_they_are = {name for name, key in keys.items() if name not in declared and not has_one_quantity(key, records)}
    for number, record in enumerate(records, start=1):
        row = Row(_labels(rows, record, number, is_json, is_strict), {})
        for name, key in keys.items():
            samples = read(key, record, reads_unit_field=name not in as_they_are)
            if samples and samples[1:] and name not in takes:
                raise ValueError(f"'{key}' has several values in a row. Give '{name}' a 'take' such as median")
            if samples:
                row.cells[name] = samples
            elif (
                is_strict
                and is_json
                and key in needed
                and not (problem := documents.no_key(key, record)).endswith("null")
            ):
                raise ValueError(f"in the row {show_row(row.labels) or number}, {problem}")
        yield row


def _labels(rows: WantedRows, record: dict[str, Any], number: int, is_json: bool, is_strict: bool) -> dict[str, Any]:
    labels = {}
    for axis, key in rows.axes:
        cell = documents.look_up(key, record) if is_json else record.get(_heading(key, record) or "")
        if cell is not None and cell != "":
            labels[axis] = label_in(cell, axis)
        elif is_strict:
            cause = f"'{key}' is empty" if cell == "" else documents.no_key(key, record)
            is_whole_file = is_json and not rows.each and any(isinstance(own, list) for own in record.values())
            hint = " If the rows are in a list, name it in 'each'" * is_whole_file
            raise ValueError(f"in row {number}, {full_stop(cause)}{hint}".rstrip("."))
    return labels


def _other_columns(records: Sequence[dict[str, Any]], axis_keys: Sequence[str], is_json: bool) -> list[str]:
    """Those that are no axis, and in which at least half of the values are numbers."""
    balance: Counter[str] = Counter()
    for name, cell in (item for record in records for item in record.items()):
        if cell is not None and not (isinstance(cell, str) and is_blank(cell)):
            balance[name] += 1 if (type(cell) in (int, float) if is_json else columns.is_numeric(cell)) else -1
    taken = (*axis_keys, *documents.ADDED) if is_json else [columns.column_of(key, balance) for key in axis_keys]
    return [name for name, count in balance.items() if count >= 0 and name not in taken]
