"""A search's state, worked out from its journalled steps and its points' runs.

The planner, the job and the report all ask it what comes next, so a search goes on wherever it was stopped.
"""

import statistics
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from warpsweep.model.run import Event, Run
from warpsweep.model.searches.step import SearchStep, Shortlist
from warpsweep.model.searches.tuning import Search
from warpsweep.model.study import StudyPoint, StudySweep
from warpsweep.store.folder import Results
from warpsweep.tuning.trials import Stage, Trial
from warpsweep.tuning.units import CommonUnits, unit_conflict


@dataclass(frozen=True)
class Propose:
    """Makes these candidates points. Without any, the model chooses."""

    candidates: tuple[int, ...] = ()


@dataclass(frozen=True)
class Measure:
    """In paired rounds, until each has the runs of its stage or has failed."""

    stages: Sequence[Stage]
    # It runs in every round of the others.
    baseline: Stage | None = None


@dataclass(frozen=True)
class Finished:
    # Its last stage, which gives the figure.
    winner: Stage | None
    why_none: str = ""


Action = Propose | Measure | Shortlist | Finished


class SearchState(ABC):
    def __init__(self, results: Results, sweep: StudySweep, search: Search, points: Iterable[StudyPoint]) -> None:
        """`points` are those that `search.points` names, and any others."""
        assert sweep.tuning is not None
        self.results = results
        self.sweep = sweep
        self.tuning = sweep.tuning
        self.search = search
        # By id, in the order in which they were tried.
        self.trials: dict[str, Trial] = {}
        self._steps: list[SearchStep] = []
        # By series, for every proposal: how long its screening took.
        self._took_s: dict[str, float] = {}
        self._next_step = 0
        self._units = CommonUnits()
        by_id = {point.id: point for point in points}
        for point_id, candidate in search.points.items():
            self._add(by_id[point_id], candidate)
        for step in results.search_steps(search.id):
            self._take(step)

    def journal(self, **content: object) -> None:
        """Stores a step with this content."""
        step = SearchStep.model_validate({"number": self._next_step, **content})
        self.results.add_search_step(self.search.id, step)
        self._take(step)

    def _take(self, step: SearchStep) -> None:
        self._steps.append(step)
        self._next_step = step.number + 1
        if proposal := step.proposal:
            series = proposal.point.series
            self._took_s[series] = self._took_s.get(series, 0) + proposal.took_s
            if step.number >= self.search.next_step and proposal.point.id not in self.trials:
                self._add(proposal.point, proposal.candidate)

    def _add(self, point: StudyPoint, candidate: int) -> None:
        retried = self.search.retried.get(point.id, 0)
        self.trials[point.id] = Trial(self.results, self.sweep, point, candidate, retried, self._units)

    def read_again(self, point_id: str) -> None:
        self._add(self.trials[point_id].point, self.trials[point_id].candidate)

    @property
    def spent_points(self) -> int:
        """What a grid has measured is free, and so is what a workload skips."""
        return sum(
            trial.point.skip_reason is None
            and (trial.point.series in self._took_s or trial.screening.history.latest("screen") is not None)
            for trial in self.trials.values()
        )

    @property
    def spent_s(self) -> float:
        return sum(self._took_s.get(trial.point.series, 0) for trial in self.trials.values())

    @property
    def typical_run_s(self) -> float | None:
        times = [seconds for trial in self.trials.values() for seconds in trial.screening.history.wall_times()]
        return statistics.fmean(times) if times else None

    @property
    def interruption(self) -> Run | Event | None:
        """What keeps it from going on before the next plan, such as a script that was edited."""
        failures = (self.last_stage(trial).failure for trial in self.trials.values())
        return next((failure for failure in failures if failure and failure.status == "pending"), None)

    @property
    def has_work(self) -> bool:
        return not (isinstance(self.next_action(), Finished) or self.interruption)

    def next_action(self) -> Action:
        why_none = self.search.skip_reason or self._unit_conflict()
        return Finished(None, why_none) if why_none else self._next_action()

    def _unit_conflict(self) -> str:
        """Of the metrics that decide the search."""
        both = (stage for trial in self.trials.values() for stage in (trial.screening, self.last_stage(trial)))
        stages, bounds = [stage for stage in both if stage.runs], self.sweep.subject_to
        objectives = [] if self.tuning.largest else [stage.objective for stage in stages[:1]]
        for metric in (*objectives, *self.sweep.agreements, *(bound.metric for bound in bounds)):
            units = {unit for stage in stages for unit in stage.reported_units.get(metric, ())}
            has_bare_bound = any(bound.metric == metric and not bound.unit for bound in bounds)
            if conflict := unit_conflict(metric, units, has_bare_bound=has_bare_bound):
                return conflict
        return ""

    @property
    def winner(self) -> Stage | None:
        return action.winner if isinstance(action := self.next_action(), Finished) else None

    def shown_points(self) -> list[StudyPoint]:
        """Each with the goal of its last stage. Only the winner is held to `expect`, and compared with the baseline."""
        winner, baseline = self.winner, self.search.baseline[0] if self.search.baseline else None
        shown = []
        for point_id, trial in self.trials.items():
            point, is_winner = self.last_stage(trial).shown_point, winner is not None and winner.point.id == point_id
            is_compared = winner is not None and (is_winner or point_id == baseline)
            update = {"expect": point.expect if is_winner else [], "baseline": baseline if is_compared else None}
            shown.append(point.model_copy(update=update))
        return shown

    def objection_to(self, trial: Trial) -> str:
        """Why its answer is wrong, by `agree`."""
        return ""

    @abstractmethod
    def _next_action(self) -> Action: ...

    @abstractmethod
    def last_stage(self, trial: Trial) -> Stage:
        """The furthest that the point has come. The tables show its runs."""

    @abstractmethod
    def runs_left(self) -> int:
        """An estimate, with the warm-ups left out."""

    def _why_nothing_is_left(self) -> str:
        stages = [self.last_stage(trial) for trial in self.trials.values()]
        if broken := [stage.margin for stage in stages if stage.margin and stage.margin.broken]:
            closest = min(broken, key=lambda margin: margin.excess)
            return f"No setting that was tried keeps the bounds. In the closest, {closest.broken}"
        if objection := next(filter(None, map(self.objection_to, self.trials.values())), None):
            return f"No setting that was tried gives a right answer. {objection}"
        return f"No setting that was tried gives a result. {self._main_reason(stages)}".strip()

    def _main_reason(self, stages: Sequence[Stage]) -> str:
        """Of the stages' reasons for having no result, the one that says most."""
        return commonest_reason(stages)


def commonest_reason(stages: Iterable[Stage]) -> str:
    reasons = [stage.why_no_result for stage in stages if stage.why_no_result]
    return statistics.mode(reasons) if reasons else ""


def lacks_profiles(stage: Stage) -> bool:
    """Not where an event, such as a service that does not start, has just kept it from running."""
    history = stage.history
    lacking = (name for name in history.goal.profilers if len(history.good(name)) < history.goal.runs_under(name))
    return (
        stage.is_complete
        and history.attempts[-1].kind != "event"
        and any(run is None or run.status == "ok" for run in map(history.latest, lacking))
    )
