"""One run of one point, with its measurements as every table and comparison sees them."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from warpsweep.metrics.joining import in_unit
from warpsweep.metrics.marks import name_of
from warpsweep.metrics.units import is_known
from warpsweep.model.measurement import (
    TRACE_PREFIX,
    WALL_TIME,
    Measurement,
    PatternMatch,
    Reduction,
)
from warpsweep.model.point import Goal
from warpsweep.model.run import MEASURED_KINDS, TIMED_KINDS, Event, Run
from warpsweep.model.study import DeclaredMetric, StudyPoint, StudySweep
from warpsweep.store.folder import Results
from warpsweep.store.measurements.joining import over_clients, over_ranks
from warpsweep.units import Value

_SLOWEST: Reduction = "max"
# The labels of a row of a run.
RowKey = frozenset[tuple[str, Value]]


@dataclass(slots=True)
class Observation:
    run: Run | Event
    # As in timings.tsv, which counts warm-ups and timed runs alone.
    number: int | None
    # Ranks and clients are joined. Empty unless the run is ok.
    metrics: dict[str, Measurement]
    rows: dict[RowKey, dict[str, Measurement]] = field(default_factory=dict)

    @property
    def job(self) -> str:
        return (self.run.fingerprint and self.run.fingerprint.slurm_job) or self.run.job


def observe(
    attempts: Sequence[Run | Event],
    sweep: StudySweep,
    params: Mapping[str, Value],
    *,
    mark: tuple[str, Goal] | None = None,
) -> list[Observation]:
    """`mark` is a prefix for those metrics of a fork that leave out its imports, and the goal that tells which."""
    timed = [run for run in attempts if isinstance(run, Run) and run.kind == "timed" and run.status == "ok"]
    observations, count = [], 0
    for run in attempts:
        is_counted = run.kind in MEASURED_KINDS
        count += is_counted
        metrics, rows = {}, {}
        if isinstance(run, Run) and run.status == "ok" and run.measurements:
            metrics = _joined(run, run.metrics, sweep, params)
            rows = {row: _joined(run, own, sweep, params) for row, own in _by_row(run).items()}
            if run.kind == "nsys":
                metrics |= _overhead(run, timed)
            if mark and run.process.preloaded:
                metrics = _marked_as_forked(metrics, *mark)
                rows = {row: _marked_as_forked(own, *mark) for row, own in rows.items()}
        observations.append(Observation(run, count if is_counted else None, metrics, rows))
    if sweep.tuning and not sweep.commits:
        _lift_single_rows(observations)
    return observations


def _lift_single_rows(observations: Sequence[Observation]) -> None:
    """A search ranks whole runs. A metric that has the same single row in every run, as fio's has, is the run's."""
    rows_of: dict[str, set[RowKey]] = {}
    for seen in observations:
        for row, metrics in seen.rows.items():
            for name in metrics:
                rows_of.setdefault(name, set()).add(row)
    for name, (row, *others) in rows_of.items():
        for seen in () if others else observations:
            if name in seen.rows.get(row, ()) and name not in seen.metrics:
                seen.metrics[name] = seen.rows[row].pop(name).model_copy(update={"row": {}})
                if not seen.rows[row]:
                    del seen.rows[row]


def printed_units(goal: Goal, run: Run) -> dict[str, str]:
    """For each metric that has no `unit`: the one that was printed with its number, if any."""
    return {own.metric: own.label_unit for own in run.measurements if own.label_unit and not own.unit} | {
        metric.name: name_of(match.unit)
        for metric in goal.metrics
        if metric.pattern and not metric.unit
        for match in run.matches.get(metric.pattern, ())
        if isinstance(match, PatternMatch) and name_of(match.unit)
    }


def units_over_revisions(results: Results, point: StudyPoint, metric: str) -> set[str]:
    """Each unit that the last good run of one of the point's revisions has given the metric."""
    found = set[str]()
    patterns = [wanted.pattern for wanted in point.goal.metrics if wanted.name == metric and wanted.pattern]
    for series in results.all_series(point.id):
        good = (run for run in reversed(results.records(series)) if isinstance(run, Run) and run.status == "ok")
        if run := next((run for run in good if run.kind in TIMED_KINDS), None):
            matches = (match for pattern in patterns for match in run.matches.get(pattern, ()))
            found.update(
                unit for own in matches if isinstance(own, PatternMatch) for unit in (own.unit, own.other_unit)
            )
            answered = (own for answers in run.answers.values() for answer in answers for own in answer.measurements)
            found.update(own.unit or own.label_unit for own in (*run.measurements, *answered) if own.metric == metric)
    return set(map(name_of, found)) - {""}


def _marked_as_forked(metrics: Mapping[str, Measurement], prefix: str, goal: Goal) -> dict[str, Measurement]:
    """Under a name of its own, nothing can compare it with one that includes other imports."""
    marked = (
        metric.model_copy(update={"metric": prefix + name}) if goal.includes_imports(name) else metric
        for name, metric in metrics.items()
    )
    return {metric.metric: metric for metric in marked}


def _by_row(run: Run) -> dict[RowKey, dict[str, Measurement]]:
    rows: dict[RowKey, dict[str, Measurement]] = {}
    for measurement in run.measurements:
        if measurement.row:
            rows.setdefault(frozenset(measurement.row.items()), {})[measurement.metric] = measurement
    return rows


def _joined(
    run: Run, measured: Mapping[str, Measurement], sweep: StudySweep, params: Mapping[str, Value]
) -> dict[str, Measurement]:
    metrics = {name: _as_declared(metric, sweep.metrics.get(name)) for name, metric in measured.items()}
    if run.kind == "nsys":
        return metrics
    if run.process.ranks and run.kind != "ncu":
        ways = {name: declared.reduce for name, declared in sweep.metrics.items()} | {WALL_TIME: _SLOWEST}
        return {name: over_ranks(metric, ways.get(name) or sweep.reduce) for name, metric in metrics.items()}
    return over_clients(metrics, run.process.clients) if "clients" in params else metrics


def _as_declared(metric: Measurement, declared: DeclaredMetric | None) -> Measurement:
    """So that correcting a unit or a direction in the config needs no new run."""
    if declared is None or (declared.unit in ("", metric.unit) and declared.better in (None, metric.better)):
        return metric
    metric = metric.model_copy(update={"better": declared.better or metric.better})
    if not declared.unit or is_known(metric.unit):
        # A sweep's cases may declare different units for one metric.
        return in_unit(metric, declared.unit) or metric
    return metric.model_copy(update={"unit": declared.unit})


def _overhead(trace: Run, timed: Iterable[Run]) -> dict[str, Measurement]:
    """How many times as long the program took while it was traced. A traced run is never a fork."""
    traced = trace.metrics.get(TRACE_PREFIX + WALL_TIME)
    untraced = [wall.value for run in timed if (wall := run.metrics.get(WALL_TIME)) and not run.process.preloaded]
    if traced is None or not untraced:
        return {}
    ratio = max(traced.each or [traced.value]) / statistics.median(untraced)
    name = f"{TRACE_PREFIX}overhead"
    return {name: Measurement(metric=name, value=ratio, unit="x", better="lower")}
