"""How a study stands: each point's status and metric series. It needs no pandas, so `status` starts fast."""

import statistics
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

from warpsweep.analysis.acceptance import unmet
from warpsweep.analysis.clients import over_clients
from warpsweep.analysis.ranks import over_ranks
from warpsweep.model.measurement import ENERGY, PROFILERS_PREFIXES, TRACE_PREFIX, WALL_TIME, Measurement, Reduction
from warpsweep.model.pairs import Round, round_of
from warpsweep.model.run import Run, Status
from warpsweep.model.study import Study, StudyPoint, StudySweep
from warpsweep.stats import ALPHA, ALPHA_WHEN_STOPPING_EARLY
from warpsweep.stats.median import Summary, summarise
from warpsweep.store.folder import Results
from warpsweep.store.history import History
from warpsweep.units import plural

_SLOWEST: Reduction = "max"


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

    @property
    def device(self) -> tuple[str, str]:
        return self.gpu_model, self.driver

    @cached_property
    def summary(self) -> Summary:
        return summarise(self.values, self.alpha)


class PointOutcome:
    def __init__(
        self, results: Results, sweep: StudySweep, point: StudyPoint, newer: "PointOutcome | None" = None
    ) -> None:
        self.sweep = sweep
        self.point = point
        # The later attempt, after --forceall or on another site, that has no better result yet.
        self.newer = newer
        self.history = History(results, point.series, point.goal)
        self.timed = self.history.good("timed")
        is_skipped = point.skip_reason is not None and not self.history.is_complete
        self.problem = None if is_skipped else self.history.problem()
        self.status: Status = "skipped" if is_skipped else self.history.status()

    @property
    def label(self) -> str:
        return self.sweep.label(self.point)

    @property
    def reason(self) -> str:
        if self.newer:
            earlier = f"These are earlier runs of the same code. The latest attempt is {self.newer.status}:"
            return " ".join([*self.unmet, earlier, self.newer.reason])
        if self.status == "ok":
            return " ".join(self.unmet)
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
        found = (
            unmet(
                expectation,
                self.status,
                [series.summary.median for series in self.metric_series if series.metric == expectation.metric],
            )
            for expectation in self.point.expect
        )
        return list(filter(None, found))

    @property
    def profiles(self) -> list[Run]:
        """The latest good run of each profiler."""
        if self.status == "invalid":
            return []
        return [good[-1] for profiler in self.point.goal.profilers if (good := self.history.good(profiler))]

    @property
    def failed_profiles(self) -> list[Run]:
        """The last attempt of each profiler that has given nothing."""
        lacking = (name for name in self.point.goal.profilers if not self.history.good(name))
        return list(filter(None, map(self.history.latest, lacking)))

    @property
    def traces(self) -> list[Run]:
        return [run for run in self.profiles if run.kind == "nsys"]

    def metrics_of(self, run: Run) -> dict[str, Measurement]:
        """With the units that the config declares, so that correcting one needs no new run."""
        declared = self.sweep.metrics
        metrics = {
            name: metric.model_copy(update={"unit": own.unit or metric.unit, "better": own.better or metric.better})
            if (own := declared.get(name))
            else metric
            for name, metric in run.metrics.items()
        }
        if run.kind == "nsys":
            return metrics | self._overhead(run)
        if run.process.ranks and run.kind != "ncu":
            ways = {name: own.reduce for name, own in declared.items()} | {WALL_TIME: _SLOWEST}
            return {name: over_ranks(metric, ways.get(name) or self.sweep.reduce) for name, metric in metrics.items()}
        return over_clients(metrics, run.process.clients) if "clients" in self.point.params else metrics

    def _overhead(self, trace: Run) -> dict[str, Measurement]:
        """How many times as long the program took while it was traced."""
        traced = trace.metrics.get(TRACE_PREFIX + WALL_TIME)
        untraced = [run.metrics[WALL_TIME].value for run in self.timed if WALL_TIME in run.metrics]
        if traced is None or not untraced:
            return {}
        ratio = max(traced.each or [traced.value]) / statistics.median(untraced)
        name = f"{TRACE_PREFIX}overhead"
        return {name: Measurement(metric=name, value=ratio, unit="x", better="lower")}

    @cached_property
    def metric_series(self) -> list[MetricSeries]:
        """None for an invalid point: what was contradicted is not a result."""
        found: dict[tuple[str, ...], MetricSeries] = {}
        alpha = ALPHA_WHEN_STOPPING_EARLY if self.history.stops else ALPHA
        for run in [] if self.status == "invalid" else self.timed + self.profiles:
            model, driver = (run.fingerprint.gpu_model, run.fingerprint.driver or "") if run.fingerprint else ("", "")
            for name, metric in self.metrics_of(run).items():
                key = (model, driver, name, metric.unit)
                if key not in found:
                    found[key] = MetricSeries(name, metric.unit, metric.better, model, driver, [], [], alpha)
                found[key].values.append(metric.value)
                found[key].rounds.append(round_of(run))
        return list(found.values())


@dataclass(frozen=True)
class SweepOutcome:
    sweep: StudySweep
    points: list[PointOutcome]

    @property
    def counts(self) -> dict[Status, int]:
        return count_statuses(self.points)

    @cached_property
    def metrics(self) -> dict[str, str]:
        """Name and unit of each timed metric, the main one first."""
        found = {series.metric: series.unit for point in self.points for series in point.metric_series}
        timed = [name for name in found if not name.startswith(PROFILERS_PREFIXES)]
        main = [name for name in found if name == self.sweep.metric]
        return {
            name: found[name] for name in (*main, *(name for name in timed if name not in (WALL_TIME, ENERGY)), *timed)
        }

    @property
    def key_metrics(self) -> list[str]:
        return list(dict.fromkeys([*list(self.metrics)[:1], *({WALL_TIME} & set(self.metrics))]))

    @cached_property
    def axes_with_results(self) -> list[str]:
        """Those that vary among the points that have a result."""
        params = [point.point.params for point in self.points if point.metric_series]
        return [axis for axis in self.sweep.varied if len({values.get(axis) for values in params}) > 1]


@dataclass(frozen=True)
class StudyOutcome:
    study: Study
    sweeps: list[SweepOutcome]

    @property
    def selected(self) -> list[SweepOutcome]:
        return [outcome for outcome in self.sweeps if outcome.sweep.name in self.study.selected]

    def why_not_a_success(self) -> str | None:
        """Every point must be ok or skipped, and some point ok. Under Slurm, one in each sweep."""
        counts = count_statuses([point for outcome in self.selected for point in outcome.points])
        wrong: dict[Status, int] = {status: n for status, n in counts.items() if status not in ("ok", "skipped")}
        if wrong:
            return f"Not every point has its result: {describe_counts(wrong)}."
        if failing := sum(bool(point.unmet) for outcome in self.selected for point in outcome.points):
            return f"What the config expects does not hold for {plural(failing, 'point')}."
        if "ok" not in counts:
            return "Every point was skipped."
        idle = [outcome.sweep.name for outcome in self.selected if "ok" not in outcome.counts]
        return f"Every point of {', '.join(idle)} was skipped." if idle and self.study.under_slurm else None


def count_statuses(points: list[PointOutcome]) -> dict[Status, int]:
    counts = Counter(point.status for point in points)
    return {status: counts[status] for status in get_args(Status) if counts[status]}


def describe_counts(counts: dict[Status, int]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in counts.items())


def read_outcome(results: Results, study: Study, *, shows_earlier_series: bool = True) -> StudyOutcome:
    """Without `shows_earlier_series`, each point has what its latest attempt gave, and nothing else."""

    def outcome_of(sweep: StudySweep, point: StudyPoint) -> PointOutcome:
        latest = PointOutcome(results, sweep, point)
        series = point.earlier_series if shows_earlier_series else None
        if series is None or latest.status in ("ok", "invalid"):
            return latest
        record = results.point_record(series)
        update = {"series": series, "revision": record.revision if record else point.revision, "skip_reason": None}
        earlier = PointOutcome(results, sweep, point.model_copy(update=update), newer=latest)
        return earlier if earlier.status == "ok" or len(earlier.timed) > len(latest.timed) else latest

    sweeps = [SweepOutcome(sweep, [outcome_of(sweep, point) for point in sweep.points]) for sweep in study.sweeps]
    return StudyOutcome(study, sweeps)
