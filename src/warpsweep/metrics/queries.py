"""Sorts a config's metrics by where they come from. A query is one reading of an output or a file."""

import hashlib
from dataclasses import dataclass
from functools import cached_property, lru_cache

from warpsweep import expressions
from warpsweep.metrics.json_lines import read_series
from warpsweep.metrics.tables.matches import groups_of
from warpsweep.metrics.tables.reading import NotFoundError, Source, read_metric, read_rows
from warpsweep.model.measurement import Answer
from warpsweep.model.wanted import WantedMetric, WantedRows

# Stands for the file of JSON lines among a run's stored files.
JSON_LINES = "$WARPSWEEP_METRICS"


@dataclass(frozen=True)
class Query:
    # None for the output.
    file: str | None
    metrics: tuple[WantedMetric, ...]
    rows: WantedRows | None = None
    # Names in formulas, which may be columns of the rows.
    also: tuple[str, ...] = ()

    @cached_property
    def key(self) -> str:
        """Its answer is stored under this, and so is used until the query changes."""
        parts = [part.model_dump_json(exclude_defaults=True) for part in (*self.metrics, self.rows) if part]
        return hashlib.sha256(repr((self.file, parts, self.also)).encode()).hexdigest()[:12]

    @property
    def subject(self) -> str:
        where = f" in {self.file}" if self.file else ""
        return (
            f"No rows{where}" if self.rows or self.file == JSON_LINES else f"No metric '{self.metrics[0].name}'{where}"
        )

    def answer(self, source: Source) -> Answer:
        try:
            if self.file == JSON_LINES:
                return Answer(measurements=read_series(source.text, self.metrics))
            if self.rows:
                return Answer(measurements=read_rows(self.rows, self.metrics, source, self.also))
            return Answer(measurements=[read_metric(self.metrics[0], source)])
        except ValueError as error:
            return Answer(problem=str(error), is_absent=isinstance(error, NotFoundError))


@dataclass(frozen=True)
class Queries:
    # Those whose last match in the output counts.
    last_matches: tuple[WantedMetric, ...]
    of_texts: tuple[Query, ...]
    # Those that JSON lines or a reader must give.
    reported: tuple[WantedMetric, ...]
    formulas: tuple[WantedMetric, ...]

    @cached_property
    def of_json_lines(self) -> Query:
        series = (metric for metric in self.reported if metric.skip or metric.take)
        return Query(JSON_LINES, tuple(WantedMetric(name=own.name, skip=own.skip, take=own.take) for own in series))


@lru_cache(maxsize=1024)
def queries_of(metrics: tuple[WantedMetric, ...], rows: WantedRows | None) -> Queries:
    last_matches, of_texts, in_rows, reported, formulas = [], [], [], [], []
    for metric in metrics:
        if metric.formula:
            formulas.append(metric)
        elif metric.is_last_match:
            last_matches.append(metric)
        elif metric.pattern or metric.file or (metric.key and (not rows or rows.pattern)):
            of_texts.append(Query(metric.file, (metric,)))
        elif rows and (not rows.pattern or metric.name in groups_of(rows.pattern)):
            in_rows.append(metric)
        else:
            reported.append(metric)
    if rows:
        known = {*(metric.name for metric in metrics), *dict(rows.axes)}
        known |= {axis for metric in formulas for axis, _ in metric.axes}
        used = {name for metric in formulas for name in expressions.parse(metric.formula or "").names}
        also = tuple(sorted(used - known)) if not rows.pattern else ()
        of_texts.insert(0, Query(rows.file, tuple(in_rows), rows, also))
    return Queries(tuple(last_matches), tuple(of_texts), tuple(reported), tuple(formulas))
