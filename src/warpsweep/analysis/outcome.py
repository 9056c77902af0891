"""The dataset: a study's sweeps, their points, and each point's status, observations and metric series.

Analysis, the tables and the report read nothing else. It needs no pandas, so `status` starts fast.
"""

import statistics
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import get_args

from warpsweep.analysis.acceptance import applying, unmet
from warpsweep.analysis.dataset.observations import Observation, RowKey, observe
from warpsweep.analysis.dataset.shifts import Shift, mark_shifts
from warpsweep.analysis.dataset.units import unify_units
from warpsweep.analysis.metrics import details_among, direction
from warpsweep.metrics import units
from warpsweep.metrics.formulas import ROW_PREFIX
from warpsweep.model.measurement import ENERGY, FORKED_PREFIX, PROFILERS_PREFIXES, WALL_TIME, Measurement
from warpsweep.model.pairs import Round, round_of
from warpsweep.model.run import Run, Status
from warpsweep.model.study import Expectation, Study, StudyPoint, StudySweep, label_of
from warpsweep.model.tables import RESERVED_NAMES
from warpsweep.stats import ALPHA, ALPHA_WHEN_STOPPING_EARLY
from warpsweep.stats.contrast import last_digit
from warpsweep.stats.median import Summary, summarise
from warpsweep.store.folder import Results
from warpsweep.store.history import History
from warpsweep.tuning.agreement import objections_in
from warpsweep.tuning.bounds import margin_of
from warpsweep.tuning.search import Finished, SearchState
from warpsweep.tuning.states import states_of
from warpsweep.units import Value, plural

# A point's id, and the labels of a row of its runs.
Key = tuple[str, RowKey]
_ANSWERS = ("ok", "infeasible")
_SHIFTED = "Its later runs surely differ from its earlier ones, and are not pooled with them."
_STAGES = {
    "screen": "Screened by one run.",
    "confirm": "A finalist: these are the runs that chose the winner.",
}


@dataclass(frozen=True)
class MetricSeries:
    """One metric of one point on one GPU model and driver. Runs from different ones are never pooled."""

    metric: str
    unit: str
    better: str | None
    gpu_model: str
    driver: str
    values: list[float]
    rounds: list[Round | None]
    alpha: float
    # The worth of the last printed digit, of each value that was read from text.
    resolutions: list[float] = field(default_factory=list)
    invocations: list[str] = field(default_factory=list)
    # The runs from before a shift, which are not among `values`.
    earlier: "MetricSeries | None" = None
    # Where it stands in for a point that the latest run wanted elsewhere: the site that it was measured on.
    other_site: str = ""

    @property
    def device(self) -> tuple[str, str]:
        return self.gpu_model, self.driver

    @cached_property
    def summary(self) -> Summary:
        return summarise(self.values, self.alpha)

    @cached_property
    def resolution(self) -> float:
        """The finest, since many programs drop trailing zeros."""
        return min(self.resolutions or map(last_digit, self.values))

    def of_invocations(self, wanted: Collection[str]) -> "MetricSeries":
        places = [place for place, invocation in enumerate(self.invocations) if invocation in wanted]
        return replace(
            self,
            values=[self.values[place] for place in places],
            rounds=[self.rounds[place] for place in places],
            invocations=[self.invocations[place] for place in places],
        )

    def beside(self, other: "MetricSeries") -> "MetricSeries":
        """The runs from before its shift, if all of the other's are from then too."""
        theirs = set(other.invocations) if self.earlier else set()
        is_old = self.earlier and theirs.isdisjoint(self.invocations) and theirs & set(self.earlier.invocations)
        return self.earlier if self.earlier and is_old else self

    def in_unit(self, unit: str) -> "MetricSeries | None":
        """None where its own unit cannot be converted to that."""
        if unit == self.unit:
            return self
        if (factor := units.convert(1, self.unit, unit)) is None:
            return None
        values = [units.convert(value, self.unit, unit) or 0.0 for value in self.values]
        return replace(self, unit=unit, values=values, resolutions=[self.resolution * factor], earlier=None)


class PointOutcome:
    """What has metric series, and a place in the tables. Analysis knows it by `params` and `key`, not by `point`."""

    # Whether its runs are forks, in a sweep that also has fresh runs.
    is_beside_fresh = False
    shift: Shift | None = None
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
        """Its answer is not that of its group, by `agree`."""
        self.status, self._objection = "invalid", objection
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
        medians = (
            {one.metric: (one.summary.median, one.unit) for one in metric_series if one.device == device}
            for device in dict.fromkeys(series.device for series in metric_series)
        )
        return next((margin.broken for own in medians if (margin := margin_of(bounds, own)) and margin.broken), "")

    @property
    def is_gap(self) -> bool:
        """A commit inside a range that does not build. It is no failure of the study."""
        return self.sweep.commits is not None and self.sweep.commits.is_gap(self.params, self.problem)

    @property
    def label(self) -> str:
        return label_of(self.params, self.sweep.varied)

    @cached_property
    def site(self) -> str:
        """Where its runs were measured: this machine, or a cluster's partition."""
        record = self.history.results.point_record(self.point.series)
        return record.site if record else ""

    @property
    def preloaded(self) -> tuple[str, ...]:
        """Empty for fresh processes. A series never has both kinds."""
        return self.timed[0].process.preloaded if self.timed else ()

    @property
    def all_series(self) -> list[MetricSeries]:
        return self.metric_series + self.in_other_units.get(self.key[1], [])

    def forget_series(self) -> None:
        """They are made from the observations again when next needed."""
        for name in ("metric_series", "row_series"):
            vars(self).pop(name, None)

    @property
    def lacks_runs(self) -> bool:
        """Only a row can."""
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
    def unmet(self) -> list[str]:
        """What `expect` finds wrong with the point. Its status stays, since the measurement is sound."""
        others = [expectation for expectation in self.point.expect if not self._is_about_rows(expectation)]
        own = {series.metric for series in self.metric_series}
        whole = [one for one in self.point.expect if not one.rows and (one in others or one.metric in own)]
        found = self._unmet(whole, self.all_series)
        found += self._unmet([expectation for expectation in others if expectation.rows], [])
        if failing := self.unmet_by_row:
            row, reasons = next(iter(failing.items()))
            more = f" {plural(len(failing), 'row')} miss in all." * (len(failing) > 1)
            found.append(f"At {label_of(self.row_labels[row], list(self.row_labels[row]))}: {reasons[0]}{more}")
        return found

    def _unmet(self, expectations: Iterable[Expectation], metric_series: Sequence[MetricSeries]) -> list[str]:
        found = (
            unmet(
                expectation,
                self.status,
                [
                    (own.summary.median, own.unit)
                    for own in metric_series
                    if own.metric in (expectation.metric, FORKED_PREFIX + expectation.metric)
                ],
                has_one_unit=expectation.metric not in self.varying_units,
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
            (row, self._unmet(applying(self.point.expect, self.row_labels[row], [one.metric for one in own]), own))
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
        """With the repeats of each."""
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
        return observe(self.history.attempts, self.sweep, self.params, marks_forks=self.is_beside_fresh)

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
        """None for an invalid point: what was contradicted is not a result."""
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
        """Of the rows of all runs, warm-ups included."""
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


@dataclass(frozen=True)
class SweepOutcome:
    sweep: StudySweep
    points: list[PointOutcome]
    searches: Sequence[SearchState] = ()
    # Searches for a commit. They have no winner to show, so the report treats their points as those of a grid.
    bisections: Sequence[SearchState] = ()

    def __post_init__(self) -> None:
        has_fresh = any(point.timed and not point.preloaded for point in self.points)
        for point in self.points:
            point.is_beside_fresh = has_fresh and bool(point.preloaded)

    @property
    def axes(self) -> list[str]:
        return self.sweep.axes

    @property
    def varied(self) -> list[str]:
        return self.sweep.varied

    @cached_property
    def row_columns(self) -> dict[str, str]:
        """Each axis of its runs' rows, with its name among the sweep's axes and in the tables."""
        labels = (labels for point in self.points for labels in point.row_labels.values())
        axes, taken = dict.fromkeys(axis for own in labels for axis in own), {*self.axes, *RESERVED_NAMES}
        return {axis: ROW_PREFIX + axis if axis in taken else axis for axis in axes}

    def column_of(self, name: str) -> str:
        """For a name in the config, where a point's axis comes before a row's."""
        return name if name in self.axes else self.row_columns.get(name.removeprefix(ROW_PREFIX), name)

    @property
    def counts(self) -> dict[Status, int]:
        return count_statuses(self.points)

    @cached_property
    def metrics(self) -> dict[str, str]:
        """Name and unit of each timed metric, the main one first."""
        found = {series.metric: series.unit for point in self.points for series in point.metric_series}
        timed = [name for name in found if not name.startswith(PROFILERS_PREFIXES)]
        main = [name for name in found if name == self.sweep.metric]
        own = (name for name in timed if name.removeprefix(FORKED_PREFIX) not in (WALL_TIME, ENERGY))
        unmarked = (name for name in timed if not name.startswith(FORKED_PREFIX))
        return {name: found[name] for name in (*main, *own, *unmarked, *timed)}

    @property
    def key_metrics(self) -> list[str]:
        return list(dict.fromkeys([*list(self.metrics)[:1], *({WALL_TIME} & set(self.metrics))]))

    @cached_property
    def judged_metrics(self) -> list[str]:
        """The key metrics, and each other timed one that has a direction and is no mere detail of another."""
        every = (series for point in self.points for series in point.metric_series)
        directed = {series.metric for series in every if direction(series.better, series.unit)}
        others = directed - details_among(self.metrics) - {ENERGY}
        return list(dict.fromkeys([*self.key_metrics, *(name for name in self.metrics if name in others)]))

    @cached_property
    def axes_with_results(self) -> list[str]:
        """Those that vary among the points that have a result."""
        params = [point.params for point in self.points if point.metric_series]
        return [axis for axis in self.varied if len({values.get(axis) for values in params}) > 1]


@dataclass(frozen=True)
class StudyOutcome:
    study: Study
    sweeps: list[SweepOutcome]

    @property
    def selected(self) -> list[SweepOutcome]:
        return [outcome for outcome in self.sweeps if outcome.sweep.name in self.study.selected]

    def why_not_a_success(self) -> str | None:
        """Every point of a grid must have an answer or be skipped, and every search a winner.

        Some point must not be skipped. Under Slurm, one in each sweep.
        """
        of_grids = count_statuses(
            [
                point
                for outcome in self.selected
                if not outcome.sweep.tuning
                for point in outcome.points
                if not point.is_gap
            ]
        )
        wrong: dict[Status, int] = {key: n for key, n in of_grids.items() if key not in (*_ANSWERS, "skipped")}
        if wrong:
            return f"Not every point has its result: {describe_counts(wrong)}."
        for outcome in self.selected:
            if any(not search.search.skip_reason and search.winner is None for search in outcome.searches):
                return f"Not every search of {outcome.sweep.name} has a confirmed winner."
            for search in (search for search in outcome.bisections if not (search.winner or search.search.skip_reason)):
                action = search.next_action()
                return action.why_none if isinstance(action, Finished) else f"{outcome.sweep.name} is not yet bisected."
        if failing := sum(bool(point.unmet) for outcome in self.selected for point in outcome.points):
            return f"What the config expects does not hold for {plural(failing, 'point')}."
        idle = [outcome.sweep.name for outcome in self.selected if not outcome.counts.keys() & _ANSWERS]
        if len(idle) == len(self.selected):
            return "Every point was skipped."
        return f"Every point of {', '.join(idle)} was skipped." if idle and self.study.under_slurm else None


def count_statuses(points: list[PointOutcome]) -> dict[Status, int]:
    counts = Counter(point.status for point in points)
    return {status: counts[status] for status in get_args(Status) if counts[status]}


def describe_counts(counts: dict[Status, int]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in counts.items())


def read_outcome(results: Results, study: Study, *, shows_earlier_series: bool = True) -> StudyOutcome:
    """Without `shows_earlier_series`, each point has what its latest attempt gave, and nothing else."""
    study = results.with_proposals(study)
    sweeps = [_read_sweep(results, sweep) for sweep in study.sweeps]
    for sweep in sweeps:
        unify_units(sweep.points)
    mark_shifts([point for sweep in sweeps for point in sweep.points])
    return StudyOutcome(study, list(map(with_earlier_series, sweeps)) if shows_earlier_series else sweeps)


def _read_sweep(results: Results, sweep: StudySweep) -> SweepOutcome:
    searches = states_of(results, sweep)
    shown = [point for search in searches for point in search.shown_points()] if searches else sweep.points
    points = [PointOutcome(results, sweep, point) for point in shown]
    objections = _objections(sweep, points, searches) if sweep.agreements else {}
    for point in (point for point in points if objections.get(point.point.id)):
        point.reject(objections[point.point.id])
    return SweepOutcome(sweep, points, bisections=searches) if sweep.commits else SweepOutcome(sweep, points, searches)


def with_earlier_series(sweep: SweepOutcome) -> SweepOutcome:
    """As the tables show it: a point's earlier good runs stay until its latest attempt has better ones."""
    if (tuning := sweep.sweep.tuning) and any(search.earlier for search in tuning.searches):
        tuning = tuning.model_copy(update={"searches": [search.earlier or search for search in tuning.searches]})
        return _read_sweep(sweep.searches[0].results, sweep.sweep.model_copy(update={"tuning": tuning}))
    points = list(map(_latest_or_earlier, sweep.points))
    if points == sweep.points:
        return sweep
    shown = replace(sweep, points=points)
    unify_units(points)
    mark_shifts([point for point in points if point.newer and not point.shift])
    return shown


def _latest_or_earlier(latest: PointOutcome) -> PointOutcome:
    point, results = latest.point, latest.history.results
    if latest.newer or (series := point.earlier_series) is None or latest.status in ("ok", "invalid"):
        return latest
    record = results.point_record(series)
    update = {"series": series, "revision": record.revision if record else point.revision, "skip_reason": None}
    earlier = PointOutcome(results, latest.sweep, point.model_copy(update=update), newer=latest)
    return earlier if earlier.status == "ok" or len(earlier.timed) > len(latest.timed) else latest


def _objections(sweep: StudySweep, points: list[PointOutcome], searches: list[SearchState]) -> dict[str, str]:
    """By id, why a point's answer is wrong."""
    if searches:
        return {key: search.objection_to(trial) for search in searches for key, trial in search.trials.items()}
    values: dict[tuple[str, RowKey], dict[str, list[float]]] = {}
    for point in points:
        for row, metric_series in [(frozenset(), point.metric_series), *point.row_series.items()]:
            for series in (series for series in metric_series if series.metric in sweep.agreements):
                values.setdefault((series.metric, row), {}).setdefault(point.point.id, []).extend(series.values)
    return {key: why for (metric, _), own in values.items() for key, why in objections_in(sweep, metric, own).items()}
