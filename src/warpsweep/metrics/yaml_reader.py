"""A reader that is written as data. docs/reference/readers.md describes its keys."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Self, TextIO

import regex
import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from warpsweep import expressions
from warpsweep.masking import mask
from warpsweep.metrics import units
from warpsweep.metrics.formulas import with_formulas
from warpsweep.metrics.joining import in_unit
from warpsweep.metrics.patterns import all_matches, refuse_cut, search
from warpsweep.metrics.series import check_take
from warpsweep.metrics.tables.documents import check_key, look_up
from warpsweep.metrics.tables.reading import LARGEST_FILE, NotFoundError, Source, read_metric, read_rows
from warpsweep.model.measurement import Better, Measurement
from warpsweep.model.wanted import WantedMetric, WantedRows
from warpsweep.sdk.reader import Reader, Reading
from warpsweep.text import quoted, without_escapes
from warpsweep.units import format_size

_LISTED = BeforeValidator(lambda node: node if isinstance(node, list) else [node])
_Pattern = Annotated[str, AfterValidator(lambda pattern: regex.compile(pattern).pattern)]
_Key = Annotated[str, AfterValidator(check_key)]


class _Closed(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class _Rows(_Closed):
    pattern: _Pattern | None = None
    header: _Pattern | None = None
    each: Annotated[tuple[_Key, ...], _LISTED] = ()
    axes: Annotated[
        dict[str, str], BeforeValidator(lambda node: {name: name for name in node} if isinstance(node, list) else node)
    ] = {}

    @property
    def wanted(self) -> WantedRows:
        return WantedRows(pattern=self.pattern, header=self.header, each=self.each, axes=tuple(self.axes.items()))


class _Metric(_Closed):
    pattern: _Pattern | None = None
    key: str | None = None
    formula: Annotated[str, AfterValidator(lambda text: expressions.parse(text).text)] | None = None
    unit: str = ""
    label: str = ""
    better: Better | None = None
    skip: int = Field(0, ge=0)
    take: Annotated[str, AfterValidator(check_take)] | None = None
    # By unit: a pattern that shows that the text's bare numbers are in that one.
    printed_in: dict[str, _Pattern] = {}

    @model_validator(mode="after")
    def _convertible(self) -> Self:
        if other := next((unit for unit in self.printed_in if units.convert(1, unit, self.unit) is None), None):
            raise ValueError(f"'{other}' cannot be converted to the metric's unit")
        return self

    def wanted(self, name: str, text: str) -> WantedMetric:
        unit = next((unit for unit, sign in self.printed_in.items() if search(sign, text)), self.unit)
        return WantedMetric(name=name, unit=unit, **self.model_dump(exclude={"unit", "label", "printed_in"}))


class _Sign(_Closed):
    """It shows where `pattern` matches, where `key` has a true value, or where a text lacks the pattern `missing`."""

    pattern: _Pattern | None = None
    key: _Key | None = None
    missing: _Pattern | None = None
    reason: str

    @model_validator(mode="after")
    def _one_test(self) -> Self:
        if sum(test is not None for test in (self.pattern, self.key, self.missing)) != 1:
            raise ValueError("give one of 'pattern', 'key' and 'missing'")
        return self

    def shown_in(self, source: Source, is_json: bool) -> str | None:
        """The reason, with what was found in place of {}."""
        found: object
        if self.key:
            found = look_up(self.key, source.document) if is_json else None
        elif self.pattern:
            found = next((match[min(1, match.re.groups)] for match in all_matches(self.pattern, source.text)), None)
        else:
            found = not is_json and not search(self.missing or "", source.text)
        return self.reason.replace("{}", quoted(mask(str(found)))[1:-1]) if found else None


class _Description(_Closed):
    marks: list[str] = Field(min_length=1)
    files: list[str] = ["*.txt", "*.out", "*.log", "*.json"]
    # How to make the tool give what the reader needs.
    hint: str = ""
    rows: Annotated[list[_Rows], _LISTED] = []
    metrics: dict[str, _Metric] = Field(min_length=1)
    labels: dict[str, str] = {}
    size_axes: list[str] = []
    keeps_samples: bool = True
    invalid: list[_Sign] = []
    failed: list[_Sign] = []
    notes: list[_Sign] = []

    def read(self, file: TextIO) -> Reading:
        source = Source(without_escapes(file.read(LARGEST_FILE + 1)))
        try:
            if len(source.text) > LARGEST_FILE:
                raise NotFoundError(f"it is larger than the limit of {format_size(LARGEST_FILE)}")
            if not any(mark in source.text for mark in self.marks):
                raise NotFoundError("it is not this tool's")
            return self._reading(source)
        except NotFoundError as error:
            return Reading("failed", f"The output holds no result: {error}. {self.hint}".strip(), lacks_verdict=True)
        except ValueError as error:
            return Reading("failed", f"The result cannot be read: {mask(str(error))}.")

    @property
    def _reads_json(self) -> bool:
        by_key = not self.rows and any(metric.key for metric in self.metrics.values())
        return by_key or any(rows.each for rows in self.rows)

    def _reading(self, source: Source) -> Reading:
        refuse_cut(source.text)
        # A tool's text may stand beside another program's JSON.
        json_marks = [mark for mark in self.marks if mark.startswith('"')] or self.marks
        is_json = self._reads_json and any(mark in source.text for mark in json_marks) and source.is_json
        for sign in (*self.invalid, *self.failed):
            if reason := sign.shown_in(source, is_json):
                return Reading("invalid" if sign in self.invalid else "failed", reason)
        metrics = [metric.wanted(name, source.text) for name, metric in self.metrics.items()]
        found: dict[object, Measurement] = {}
        for measurement in self._measurements(metrics, source, is_json):
            declared = self.metrics.get(measurement.metric)
            is_in_another = declared and measurement.unit in declared.printed_in
            converted = in_unit(measurement, declared.unit) if declared and is_in_another else None
            found.setdefault(measurement.key, converted or measurement)
        if not found:
            raise NotFoundError("it has none of the tool's numbers")
        places = {name: place for place, name in enumerate(self.metrics)}
        measurements = with_formulas(list(found.values()), metrics, is_strict=False)
        measurements.sort(key=lambda measurement: places.get(measurement.metric, len(places)))
        if not self.keeps_samples:
            measurements = [measurement.model_copy(update={"samples": ()}) for measurement in measurements]
        notes = list(filter(None, (sign.shown_in(source, is_json) for sign in self.notes)))
        # The same run's JSON has more digits than what it printed, and so comes first.
        return Reading("ok", measurements=measurements, notes=notes, lacks_verdict=self._reads_json and not is_json)

    def _measurements(self, metrics: list[WantedMetric], source: Source, is_json: bool) -> list[Measurement]:
        """What a file lacks is left out, since tools print more or less by their version and their flags."""
        in_rows = [metric for metric in metrics if self.rows and not metric.pattern and not metric.formula]
        found: list[Measurement] = []
        for rows in (rows for rows in self.rows if bool(rows.each) == is_json):
            with suppress(NotFoundError):
                found += read_rows(rows.wanted, in_rows, source, is_strict=False)
        if self.rows and not found:
            raise NotFoundError("it has no row")
        for metric in (metric for metric in metrics if metric not in in_rows and not metric.formula):
            with suppress(NotFoundError):
                found += [read_metric(metric, source)] if metric.pattern or is_json else []
        return found


def load(path: Path) -> Reader:
    description = _Description.model_validate(
        yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    )
    axes = dict.fromkeys(axis for rows in description.rows for axis in rows.axes)
    groups = (group for rows in description.rows if rows.pattern for group in regex.compile(rows.pattern).groupindex)
    metrics = dict.fromkeys([*description.metrics, *(group for group in groups if group not in axes)])
    labels = description.labels | {name: metric.label for name, metric in description.metrics.items() if metric.label}
    if unknown := [axis for axis in description.size_axes if axis not in axes]:
        raise ValueError(f"'size_axes' names '{unknown[0]}', which is no axis of the rows")
    return Reader(
        description.read, description.marks, description.files, list(axes), list(metrics), labels, description.size_axes
    )
