"""A point's status, observations and metric series."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from warpsweep.analysis.dataset.expectations import applying, unmet
from warpsweep.analysis.dataset.series import MetricSeries
from warpsweep.analysis.dataset.shifts import Shift
from warpsweep.analysis.dataset.units import has_one_unit, unit_of
from warpsweep.failures import MOST_LOGS, cause_of
from warpsweep.metrics import units
from warpsweep.model.labels import Labels, notations_of
from warpsweep.model.measurement import Measurement
from warpsweep.model.run import Cause, Run, Status, round_of
from warpsweep.model.study import Expectation, StudyPoint, StudySweep
from warpsweep.stats import ALPHA, ALPHA_WHEN_STOPPING_EARLY
from warpsweep.store.folder import Results
from warpsweep.store.history import History
from warpsweep.store.measurements.observations import Observation, RowKey, observe
from warpsweep.tuning.bounds import margin_of
from warpsweep.units import Value, plural

# A point's id, and the labels of a row of its runs.
Key = tuple[str, RowKey]
_SHIFTED = "Its later runs surely differ from its earlier ones, and are not pooled with them."
_STAGES = {
    "screen": "Screened by one run.",
    "confirm": "A finalist: these are the runs that chose the winner.",
}


class PointOutcome:
    """A point's status and results. A row of a table is one too, so tell them apart by `params` and `key`."""

    # Set where its runs are forks, and some of its sweep's runs leave out no imports or others.
    fork_prefix = ""
    shift: Shift | None = None
    # How its sweep writes the values of each axis.
    notation = Labels()
    _objection = ""

    def __init__(
        self, results: Results, sweep: StudySweep, point: StudyPoint, newer: "PointOutcome | None" = None
    ) -> None:
        self.sweep = sweep
        self.point = point
        self.params = point.params
        self.key: Key = (point.id, frozenset())
        self.baseline_key: Key | None = (point.baseline, frozenset()) if point.baseline else None
        # The later attempt, after --forceall or on another site, that has no better result yet.
        self.newer = newer
        # By row. Only the tables and `compare` have these, since the sweep's other points are in another unit.
        self.in_other_units: dict[RowKey, list[MetricSeries]] = {}
        # The metrics that the sweep's runs gave in several units.
        self.varying_units: frozenset[str] = frozenset()
        self.history = History(results, point.series, point.goal)
        self.timed = self.history.counted
        is_skipped = point.skip_reason is not None and not self.history.is_complete
        self.problem = None if is_skipped else self.history.problem()
        self.status: Status = "skipped" if is_skipped else self.history.status()

    def reject(self, objection: str) -> None:
        """Makes it invalid, since its answer differs from that of its group by more than `agree` allows."""
        self.status, self._objection = "invalid", objection
        self.in_other_units = {}
        self.forget_series()

    @cached_property
    def broken_bounds(self) -> str:
        """What it breaks of `subject_to`. It is then still a result, but cannot win."""
        return self.broken_by(self.metric_series)

    def broken_by(self, metric_series: Sequence[MetricSeries]) -> str:
        """A bound on a metric of the rows holds for each row on its own."""
        if not (self.sweep.subject_to and metric_series):
            return ""
        of_others = {series.metric for own in self.row_series.values() for series in own}
        of_others -= {series.metric for series in metric_series}
        bounds = [bound for bound in self.sweep.subject_to if bound.metric not in of_others]
        # A search checks its own runs for this.
        for bound in () if self.sweep.tuning else bounds:
            if not (bound.unit or has_one_unit(self, bound.metric)):
                return f"The unit of {bound.metric} differs between runs. Give its bound or the metric a unit."
        medians = (
            {
                series.metric.removeprefix(self.fork_prefix): (
                    series.summary.median,
                    unit_of(self, series),
                )
                for series in metric_series
                if series.device == device
            }
            for device in dict.fromkeys(series.device for series in metric_series)
        )
        return next((margin.broken for own in medians if (margin := margin_of(bounds, own)) and margin.broken), "")

    @property
    def is_gap(self) -> bool:
        """A commit inside a range that does not build. It is no failure of the study."""
        return self.sweep.commits is not None and self.sweep.commits.is_gap(self.params, self.problem)

    @property
    def label(self) -> str:
        return self.notation.as_typed(self.params, self.sweep.varied)

    @cached_property
    def site(self) -> str:
        """Where its runs were measured: this machine, or a cluster's partition."""
        record = self.history.results.point_record(self.point.series)
        return record.site if record else ""

    @property
    def preloaded(self) -> tuple[str, ...]:
        """Empty for fresh processes. A series never has both kinds."""
        modules = self.timed[0].process.preloaded if self.timed else ()
        # A workload's own modules mean nothing to a reader.
        return tuple(name for name in modules if not name.startswith("warpsweep.")) or modules

    @property
    def all_series(self) -> list[MetricSeries]:
        return self.metric_series + self.in_other_units.get(self.key[1], [])

    def set_fork_prefix(self, prefix: str) -> None:
        if prefix != self.fork_prefix:
            self.fork_prefix = prefix
            for name in ("observations", "_by_run"):
                vars(self).pop(name, None)
            self.forget_series()

    def forget_series(self) -> None:
        """Drops the cached series, so that they are made from the observations again."""
        for name in ("metric_series", "row_series"):
            vars(self).pop(name, None)

    @property
    def lacks_runs(self) -> bool:
        """Whether some of its runs lack its metrics. That can only be so for a row."""
        return False

    @property
    def reason(self) -> str:
        if self._objection:
            return self._objection
        if self.newer:
            earlier = f"These are earlier runs of the same code. The latest attempt is {self.newer.status}:"
            return " ".join([*self.unmet, earlier, self.newer.reason])
        if self.status == "ok":
            return " ".join(
                filter(
                    None,
                    [
                        *self.unmet,
                        self.broken_bounds,
                        _SHIFTED if self.shift else "",
                        _STAGES.get(self.point.goal.kind),
                    ],
                )
            )
        if self.status == "skipped":
            why = self.problem.reason if self.problem else self.point.skip_reason or ""
            return " ".join([*why.split(), *self.unmet[:1]])
        if self.problem:
            return " ".join(self.problem.reason.split())
        done, goal = len(self.timed), self.point.goal
        return f"{done} of {f'up to {goal.adaptive.most}' if goal.adaptive else goal.repeats} runs are done."

    @cached_property
    def cause(self) -> Cause | None:
        """What the output of the run that went wrong names as the cause."""
        if (problem := self.problem) is None:
            return None
        copies = range(min(problem.process.copies, MOST_LOGS))
        logs = (self.history.results.read_log(self.point.series, problem, copy) or b"" for copy in copies)
        return problem.cause or cause_of(problem.status, problem.reason, logs)

    @property
    def reason_and_cause(self) -> str:
        return f"{self.reason} {self.cause.line}" if self.cause else self.reason

    @cached_property
    def unmet(self) -> list[str]:
        """What `expect` finds wrong with the point. Its status stays, since the measurement is sound."""
        others = [expectation for expectation in self.point.expect if not self._is_about_rows(expectation)]
        own = {series.metric for series in self.metric_series}
        whole = [
            expectation
            for expectation in self.point.expect
            if not expectation.rows and (expectation in others or expectation.metric in own)
        ]
        found = self._unmet(whole, self.all_series)
        found += self._unmet([expectation for expectation in others if expectation.rows], [])
        if failing := self.unmet_by_row:
            row, reasons = next(iter(failing.items()))
            more = f" {plural(len(failing), 'row')} miss in all." * (len(failing) > 1)
            notation = replace(self.notation, notations=notations_of(self.row_labels.values()))
            found.append(f"At {notation.as_typed(self.row_labels[row], self.row_labels[row])}: {reasons[0]}{more}")
        return found

    def _unmet(self, expectations: Iterable[Expectation], metric_series: Sequence[MetricSeries]) -> list[str]:
        found = (
            unmet(
                expectation,
                self.status,
                [
                    (own.summary.median, unit_of(self, own))
                    for own in metric_series
                    if own.metric in (expectation.metric, self.fork_prefix + expectation.metric)
                ],
                has_one_unit=has_one_unit(self, expectation.metric),
            )
            for expectation in expectations
        )
        return list(filter(None, found))

    def _is_about_rows(self, expectation: Expectation) -> bool:
        """Whether some row has its metric and its labels."""
        return self.status == "ok" and any(
            applying([expectation], self.row_labels[row], [series.metric for series in own])
            for row, own in self.row_series.items()
        )

    @cached_property
    def unmet_by_row(self) -> dict[RowKey, list[str]]:
        rows = self.row_series.items() if self.point.expect and self.status == "ok" else ()
        found = (
            (
                row,
                self._unmet(applying(self.point.expect, self.row_labels[row], [series.metric for series in own]), own),
            )
            for row, own in rows
        )
        return {row: reasons for row, reasons in found if reasons}

    @property
    def profiles(self) -> list[Run]:
        """The latest good run of each profiler."""
        if self.status == "invalid":
            return []
        return [good[-1] for profiler in self.point.goal.profilers if (good := self.history.good(profiler))]

    @property
    def profiled_runs(self) -> list[Run]:
        """All good runs of each profiler, and not only the latest."""
        return [run for latest in self.profiles for run in self.history.good(latest.kind)]

    @property
    def failed_profiles(self) -> list[Run]:
        """The last attempt of each profiler that has given nothing."""
        lacking = (name for name in self.point.goal.profilers if not self.history.good(name))
        return list(filter(None, map(self.history.latest, lacking)))

    @property
    def traces(self) -> list[Run]:
        return [run for run in self.profiles if run.kind == "nsys"]

    @cached_property
    def observations(self) -> list[Observation]:
        """One for each run and event, in their order."""
        mark = (self.fork_prefix, self.point.goal) if self.fork_prefix else None
        return observe(self.history.attempts, self.sweep, self.params, mark=mark)

    @cached_property
    def _by_run(self) -> dict[str, Observation]:
        return {observation.run.name: observation for observation in self.observations}

    def observation_of(self, run: Run) -> Observation:
        return self._by_run[run.name]

    def metrics_of(self, run: Run) -> dict[str, Measurement]:
        return self._by_run[run.name].metrics

    @cached_property
    def by_rank(self) -> dict[tuple[str, str], list[float]]:
        """By name and unit, for the metrics that every rank has: each rank's median."""
        runs: dict[tuple[str, str], list[Sequence[float]]] = {}
        earlier = self.shift.earlier_invocations if self.shift and not self.shift.is_of_wall_time_alone else ()
        later = [run for run in self.timed if run.invocation not in earlier]
        for run in later + self.traces if self.metric_series else ():
            for metric in self.metrics_of(run).values():
                if len(values := metric.each or [metric.value]) == run.process.ranks:
                    runs.setdefault((metric.metric, metric.unit), []).append(values)
        return {key: [statistics.median(rank) for rank in zip(*values, strict=True)] for key, values in runs.items()}

    @cached_property
    def metric_series(self) -> list[MetricSeries]:
        """Empty for an invalid point, whose numbers must not be shown."""
        runs = [] if self.status == "invalid" else self.timed + self.profiled_runs
        return self._series_of((run, self.metrics_of(run)) for run in runs)

    @cached_property
    def row_series(self) -> dict[RowKey, list[MetricSeries]]:
        runs: dict[RowKey, list[tuple[Run, dict[str, Measurement]]]] = {}
        for run in [] if self.status == "invalid" else self.timed:
            for row, metrics in self.observation_of(run).rows.items():
                runs.setdefault(row, []).append((run, metrics))
        return {row: self._series_of(own) for row, own in runs.items()}

    @cached_property
    def row_labels(self) -> dict[RowKey, dict[str, Value]]:
        """The labels of each row that any run has, warm-ups included."""
        rows = (item for observation in self.observations for item in observation.rows.items())
        return {row: next(iter(metrics.values())).row for row, metrics in rows}

    def _series_of(self, runs: Iterable[tuple[Run, dict[str, Measurement]]]) -> list[MetricSeries]:
        found: dict[tuple[str, ...], MetricSeries] = {}
        alpha = ALPHA_WHEN_STOPPING_EARLY if self.history.stops else ALPHA
        site = self.site if self.newer and self.newer.site != self.site else ""
        for run, metrics in runs:
            model, driver = (run.fingerprint.gpu_model, run.fingerprint.driver or "") if run.fingerprint else ("", "")
            for name, metric in metrics.items():
                key = (model, driver, name, metric.unit)
                if key not in found:
                    better = metric.better or ("higher" if units.direction(None, metric.unit) == "higher" else None)
                    found[key] = MetricSeries(name, metric.unit, better, model, driver, [], [], alpha, other_site=site)
                found[key].values.append(metric.value)
                found[key].rounds.append(round_of(run))
                found[key].invocations.append(run.invocation)
                if metric.resolution:
                    found[key].resolutions.append(metric.resolution)
        return list(map(self.shift.split, found.values()) if self.shift else found.values())
