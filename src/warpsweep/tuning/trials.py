"""A point that a search has tried, and what its runs show at each stage."""

import statistics
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from warpsweep.metrics.units import direction
from warpsweep.model.measurement import Measurement
from warpsweep.model.point import Goal
from warpsweep.model.run import Event, Round, Run, round_of, sequence_of
from warpsweep.model.study import StudyPoint, StudySweep
from warpsweep.store.folder import Results
from warpsweep.store.history import History
from warpsweep.store.measurements.observations import Observation, observe, printed_units, units_over_revisions
from warpsweep.tuning.bounds import Margin, margin_of
from warpsweep.tuning.units import CommonUnits, ReportedUnit


@dataclass(frozen=True)
class Stage:
    """Screening, confirmation, or the runs that give the figure."""

    sweep: StudySweep
    point: StudyPoint
    history: History
    runs: Sequence[Run]
    is_complete: bool
    # Why it will not be complete, unless that is to be tried again.
    failure: Run | Event | None
    is_retried: bool
    common_units: CommonUnits

    @property
    def is_open(self) -> bool:
        return not (self.is_complete or self.failure or self.point.skip_reason)

    @property
    def why_no_result(self) -> str:
        if self.failure is None:
            return self.point.skip_reason or ""
        cause = self.failure.cause
        return f"{self.failure.reason} {cause.line.removesuffix('.')}." if cause else self.failure.reason

    @property
    def shown_point(self) -> StudyPoint:
        """With a goal that its runs meet, also where a grid's runs have stood in for screening."""
        if not self.runs or self.runs[0].kind == self.point.goal.kind:
            return self.point
        return self.point.model_copy(update={"goal": self.point.goal.model_copy(update={"kind": self.runs[0].kind})})

    @cached_property
    def _observations(self) -> list[Observation]:
        return observe(self.runs, self.sweep, self.point.params)

    @cached_property
    def reported_units(self) -> dict[str, set[ReportedUnit]]:
        found: dict[str, set[ReportedUnit]] = {}
        for run, seen in zip(self.runs, self._observations, strict=True):
            printed = printed_units(self.point.goal, run)
            for name, metric in (item for metrics in (seen.metrics, *seen.rows.values()) for item in metrics.items()):
                found.setdefault(name, set()).add(ReportedUnit(printed.get(name, metric.unit), name not in printed))
        # A bound without a unit was not meant for the 2.7 s that 400 ms have become.
        declared = {metric.name for metric in self.point.goal.metrics if metric.unit}
        for name in {bound.metric for bound in self.sweep.subject_to if not bound.unit} & (found.keys() - declared):
            earlier = units_over_revisions(self.history.results, self.point, name)
            others = earlier - {unit.name for unit in found[name]}
            found[name] |= {ReportedUnit(unit, converts=False) for unit in others if len(earlier) > 1}
        return found

    @cached_property
    def _metrics(self) -> dict[str, list[Measurement]]:
        found: dict[str, list[Measurement]] = {}
        for observation in self._observations:
            for name, metric in observation.metrics.items():
                found.setdefault(name, []).append(self.common_units.convert(metric))
        return found

    @cached_property
    def by_row(self) -> dict[Hashable, list[tuple[Round | None, float]]]:
        """The main metric's values, with their rounds. The whole run is the row None."""
        found: dict[Hashable, list[tuple[Round | None, float]]] = {}
        for run, seen in zip(self.runs, self._observations, strict=True):
            for row, metrics in ((None, seen.metrics), *seen.rows.items()):
                if metric := metrics.get(self.objective):
                    found.setdefault(row, []).append((round_of(run), self.common_units.convert(metric).value))
        return found

    def values(self, metric: str) -> list[float]:
        return [found.value for found in self._metrics.get(metric, ())]

    def median(self, metric: str) -> float:
        return statistics.median(self.values(metric))

    def unit(self, metric: str) -> str:
        return self._metrics[metric][0].unit

    @cached_property
    def margin(self) -> Margin | None:
        printed = printed_units(self.point.goal, self.runs[-1]) if self.runs else {}
        medians = {name: (self.median(name), self.unit(name) or printed.get(name, "")) for name in self._metrics}
        return margin_of(self.sweep.subject_to, medians) if self.runs else None

    @property
    def keeps_bounds(self) -> bool:
        return not (self.margin and self.margin.broken)

    @property
    def objective(self) -> str:
        return self.sweep.metric or self.runs[0].first_own_metric

    @property
    def has_several_rows(self) -> bool:
        return bool(self.runs) and self.objective not in self._metrics and bool(self.by_row)

    @cached_property
    def unrankable(self) -> str:
        """Why its runs, though good, cannot be ranked."""
        if not self.runs:
            return ""
        if self.has_several_rows:
            return (
                f"A search needs one value of '{self.objective}' from each run, and there is one for each of several "
                "rows. Read only the row that matters, or use a 'baseline' without 'tune', which gives each row's best."
            )
        for name in (name for name in (self.objective, *self.sweep.agreements) if name not in self._metrics):
            return f"A search needs one value of '{name}' from each run, and the runs report none, or one for each row."
        found = self._metrics[self.objective]
        if direction(found[0].better, found[0].unit) is None:
            return f"Nothing says whether a lower or a higher '{self.objective}' is better. Give the metric 'better'."
        return ""

    @cached_property
    def cost(self) -> float | None:
        """The main metric's median, with the sign that makes lower better."""
        if not self.runs or self.unrankable:
            return None
        first = self._metrics[self.objective][0]
        sign = 1 if direction(first.better, first.unit) == "lower" else -1
        return sign * self.median(self.objective)


class Trial:
    """It reads the point's records once. Make a new one after the point has run."""

    def __init__(
        self, results: Results, sweep: StudySweep, point: StudyPoint, candidate: int, retried: int, units: CommonUnits
    ) -> None:
        self._units = units
        self._results = results
        self._sweep = sweep
        self._retried = retried
        self._stages: dict[Goal, Stage] = {}
        self.point = point
        self.candidate = candidate

    @cached_property
    def screening(self) -> Stage:
        """One run. Runs that a grid has left serve as well."""
        return self._stage(self._short_of_the_goal(kind="screen", repeats=1, check=False))

    def confirmation(self, since: int) -> Stage:
        return self._stage(self._short_of_the_goal(kind="confirm", since=since))

    def final(self, since: int = 0) -> Stage:
        return self._stage(self.point.goal.model_copy(update={"since": since}))

    def with_runs(self, repeats: int, *, with_profiles: bool = False) -> Stage:
        profilers = self.point.goal.profilers if with_profiles else ()
        return self._stage(self._short_of_the_goal(repeats=repeats, profilers=profilers))

    def _short_of_the_goal(self, **changes: object) -> Goal:
        return self.point.goal.model_copy(update={"adaptive": None, "profilers": (), **changes})

    def _stage(self, goal: Goal) -> Stage:
        if goal not in self._stages:
            history = History(self._results, self.point.series, goal)
            runs, is_complete = history.good(goal.kind), history.is_complete
            if goal.kind == "screen":
                earlier = takewhile(lambda run: run.kind != "confirm", history.runs)
                runs = runs or [run for run in earlier if run.kind == "timed" and run.status == "ok"]
                is_complete = bool(runs)
            problem = None if is_complete else history.problem()
            # A single failure does not end a point's runs.
            failure = problem if problem and not history.work_left(problem.invocation).timed else None
            is_retried = failure is not None and sequence_of(failure) < self._retried
            point = self.point.model_copy(update={"goal": goal})
            self._stages[goal] = Stage(
                self._sweep,
                point,
                history,
                runs,
                is_complete,
                failure=None if is_retried else failure,
                is_retried=is_retried and failure is not None and failure.status != "pending",
                common_units=self._units,
            )
        return self._stages[goal]
