"""Reads the JSON lines that a program appends to $WARPSWEEP_METRICS."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError

from warpsweep.masking import mask_output
from warpsweep.metrics.series import Number, Sample
from warpsweep.metrics.tables.cells import Row, label_in, measurements_of
from warpsweep.model.measurement import Better, Measurement, Reference, is_reserved_metric
from warpsweep.model.run import Evidence, Verdict
from warpsweep.model.wanted import WantedMetric
from warpsweep.units import Value

MAX_BYTES = 8 * 2**20
MAX_METRICS = 1000
_MAX_NOTES = 20


class _Line(BaseModel):
    model_config = ConfigDict(strict=True)


class _MetricLine(_Line):
    metric: str = Field(min_length=1, max_length=200)
    unit: str = Field("", max_length=40)
    better: Better | None = None


class _ValueLine(_MetricLine):
    value: FiniteFloat


class _SamplesLine(_MetricLine):
    samples: list[FiniteFloat] = Field(min_length=1)


@dataclass(frozen=True)
class _Given:
    """One line's numbers."""

    line: _MetricLine
    row: dict[str, Value]
    numbers: list[float]


class _NoteLine(_Line):
    note: str = Field(max_length=2000)


class _EvidenceLine(_Line):
    evidence: str = Field(min_length=1, max_length=200)
    verdict: Verdict
    detail: str = Field("The program says so.", max_length=2000)


class _ReferenceLine(_Line):
    reference: str = Field(min_length=1, max_length=200)
    metric: str = Field(min_length=1, max_length=200)
    value: float = Field(gt=0, allow_inf_nan=False)
    detail: str = Field("", max_length=2000)


class _InputLine(_Line):
    input: str


class _WrappedLine(_Line):
    wrapped_s: float = Field(gt=0, allow_inf_nan=False)


class StatusLine(_Line):
    status: Literal["failed", "invalid", "skipped"]
    reason: str = Field("The program says so.", max_length=2000)


@dataclass
class Reported:
    metrics: dict[str, Measurement] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)
    references: list[Reference] = field(default_factory=list)
    # From built-in workloads only.
    inputs: list[str] = field(default_factory=list)
    wrapped_s: float | None = None
    status: StatusLine | None = None
    problem: str | None = None
    # `metrics` has the last value of each. Rows and series are read from the stored file.
    given: list[_Given] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    raw: bytes = b""

    @property
    def has_series(self) -> bool:
        return len(self.given) > len(self.metrics)


def read_reported(path: Path) -> Reported:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        return Reported()
    return parse_reported(raw if len(raw) > MAX_BYTES else mask_output(raw))


def parse_reported(raw: bytes) -> Reported:
    if len(raw) > MAX_BYTES:
        return Reported(problem=f"$WARPSWEEP_METRICS is larger than the limit of {MAX_BYTES // 2**20} MiB.")
    reported = Reported(raw=raw)
    for number, line in enumerate(raw.decode("utf-8-sig", errors="replace").split("\n"), start=1):
        try:
            if line.strip():
                _add(reported, line)
        except ValueError as error:
            reported.problem = f"Line {number} of $WARPSWEEP_METRICS {error}: {line.strip()[:120]}"
            break
    return reported


def _add(reported: Reported, line: str) -> None:
    try:
        keys = json.loads(line)
    except (ValueError, RecursionError):
        raise ValueError("is not JSON") from None
    if not isinstance(keys, dict):
        raise ValueError("is not a JSON object")
    try:
        _take(reported, keys, line)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"has a wrong '{'.'.join(map(str, first['loc']))}' ({first['msg'].lower()})") from None
    if len(reported.names) > MAX_METRICS:
        raise ValueError(f"passes the limit of {MAX_METRICS:,} metrics")


def _take(reported: Reported, keys: dict[str, object], line: str) -> None:
    if keys.get("status", "ok") != "ok":
        reported.status = StatusLine.model_validate_json(line)
    elif "note" in keys:
        reported.notes = [*reported.notes, _NoteLine.model_validate_json(line).note][:_MAX_NOTES]
    elif "evidence" in keys and "metric" not in keys:
        said = _EvidenceLine.model_validate_json(line)
        if len(reported.evidence) < _MAX_NOTES or said.verdict == "contradicted":
            reported.evidence[_MAX_NOTES:] = []
            reported.evidence.append(Evidence(label=said.evidence, verdict=said.verdict, detail=said.detail))
    elif isinstance(keys.get("reference"), str):
        given = _ReferenceLine.model_validate_json(line)
        reference = Reference(name=given.reference, metric=given.metric, value=given.value, detail=given.detail)
        reported.references = [*reported.references, reference][:_MAX_NOTES]
    elif keys.keys() == {"input"}:
        reported.inputs.append(_InputLine.model_validate_json(line).input)
    elif keys.keys() == {"wrapped_s"}:
        reported.wrapped_s = _WrappedLine.model_validate_json(line).wrapped_s
    elif keys.keys() != {"status"}:
        _take_numbers(reported, keys, line)


def _take_numbers(reported: Reported, keys: dict[str, object], line: str) -> None:
    is_series = "samples" in keys and "value" not in keys
    said = _SamplesLine.model_validate_json(line) if is_series else _ValueLine.model_validate_json(line)
    if is_reserved_metric(said.metric):
        raise ValueError("uses a name that warpsweep measures itself")
    at = keys.get("at")
    try:
        row = {axis: label_in(label, axis) for axis, label in at.items()} if isinstance(at, dict) else {}
    except ValueError as error:
        raise ValueError(f"has a wrong 'at' ({error})") from None
    reported.names.add(said.metric)
    reported.given.append(_Given(said, row, said.samples if isinstance(said, _SamplesLine) else [said.value]))
    if isinstance(said, _ValueLine) and not row:
        reported.metrics[said.metric] = Measurement(
            metric=said.metric, value=said.value, unit=said.unit, better=said.better
        )


def read_series(text: str, wanted: Sequence[WantedMetric]) -> list[Measurement]:
    """The rows, the lists of samples, and the metrics that have a `skip` or a `take`."""
    reported = parse_reported(text.encode())
    if reported.problem:
        raise ValueError(reported.problem)
    metrics = {metric.name: metric for metric in wanted}
    whole: dict[str, Row] = {}
    rows, better = [], {}
    for given in reported.given:
        name = given.line.metric
        samples: list[Sample] = [Number(number, given.line.unit) for number in given.numbers]
        better[name] = given.line.better
        if given.row:
            rows.append(Row(given.row, {name: samples}))
        elif name in metrics or name in whole or isinstance(given.line, _SamplesLine):
            whole.setdefault(name, Row({}, {name: []})).cells[name] += samples
    found = measurements_of([*rows, *whole.values()], metrics)
    return [measurement.model_copy(update={"better": better[measurement.metric]}) for measurement in found]
