"""Carries a search out inside its job. Each proposal is journalled before it runs, so another job can go on."""

import time
from collections.abc import Sequence
from functools import cached_property

from warpsweep.model.job import SearchSpec, Task
from warpsweep.model.searches.step import Proposal, Shortlist
from warpsweep.planning.searches.job_tasks import JobTasks
from warpsweep.planning.study import describe_point
from warpsweep.runner.context import JobContext
from warpsweep.runner.rounds import Rounds
from warpsweep.tuning.best_setting import BestSetting
from warpsweep.tuning.model_based import ModelBased
from warpsweep.tuning.search import Finished, Measure, Propose
from warpsweep.tuning.states import states_of
from warpsweep.tuning.trials import Stage


class SearchRunner:
    def __init__(self, job: JobContext, rounds: Rounds, spec: SearchSpec) -> None:
        self._job = job
        self._rounds = rounds
        self._spec = spec
        self._tasks = JobTasks(spec, job.spec.request)
        (self._state,) = states_of(job.results, spec.sweep)
        # The rest of the model's last batch.
        self._chosen: list[int] = []
        # Candidates that differ from a point only in what its workload ignores, with that point's id.
        self._twins: dict[int, str] = {}
        self._is_warm = False

    def run(self) -> None:
        state = self._state
        voided = {series for step in self._job.results.search_steps(state.search.id) for series in step.void}
        if not voided.issuperset(self._spec.void):
            state.journal(void=self._spec.void)
        while not state.interruption and not isinstance(action := state.next_action(), Finished):
            match action:
                case Propose(candidates=()):
                    self._propose_by_model()
                case Propose(candidates):
                    for candidate in candidates:
                        self._propose(candidate)
                case Measure(stages, baseline):
                    self._measure(stages, baseline)
                case Shortlist():
                    state.journal(shortlist=action)

    def _propose(self, candidate: int) -> None:
        placed = self._tasks.make(candidate)
        if placed.record.id in self._state.trials:
            self._twins[candidate] = placed.record.id
            return
        self._job.results.open_series(placed.task.series, placed.record)
        self._state.journal(proposal=Proposal(point=describe_point(placed), candidate=candidate))

    def _propose_by_model(self) -> None:
        state = self._state
        assert isinstance(state, BestSetting)
        if not self._chosen:
            ids = {trial.candidate: point_id for point_id, trial in state.trials.items()} | self._twins
            for candidate, point_id in ids.items():
                margin = (trial := state.trials[point_id]).screening.margin
                self._model.tell(candidate, state.screened_cost(trial), margin.excess if margin else None)
            self._chosen = self._model.ask()
        if self._chosen:
            self._propose(self._chosen.pop(0))
        else:
            state.journal(exhausted=state.exhaustion)

    @cached_property
    def _model(self) -> ModelBased:
        space = self._tasks.space
        rankings = [*map(self._finalists_of, reversed(self._spec.siblings)), *self._spec.best_elsewhere]
        axes = [space.candidates.values[axis] for axis in space.over]
        return ModelBased(axes, self._tasks.group.settings, self._state.tuning.seed, rankings)

    def _finalists_of(self, search_id: str) -> list[int]:
        """Another group may have finished since the plan was made."""
        results = self._job.results
        results.refresh()
        shortlists = [step.shortlist for step in results.search_steps(search_id) if step.shortlist]
        records = (results.point_record(series) for shortlist in shortlists[-1:] for series in shortlist.finalists)
        found = (self._tasks.group.find(record.params) for record in records if record)
        return [candidate for candidate in found if candidate is not None]

    def _measure(self, stages: Sequence[Stage], baseline: Stage | None) -> None:
        state, started = self._state, time.monotonic()
        tasks = [self._task(stage, baseline) for stage in stages] + ([self._task(baseline, None)] if baseline else [])
        before = self._records_of(tasks)
        self._rounds.measure_tasks(tasks)
        if self._records_of(tasks) == before:
            raise RuntimeError(f"The search asks for runs of {tasks[0].label}, which needs none.")
        self._is_warm = True
        for stage in (*stages, *filter(None, [baseline])):
            state.read_again(stage.point.id)
        if stages[0].point.goal.kind == "screen":
            trial, took_s = state.trials[stages[0].point.id], time.monotonic() - started
            state.journal(proposal=Proposal(point=trial.point, candidate=trial.candidate, took_s=took_s))

    def _records_of(self, tasks: Sequence[Task]) -> int:
        return sum(len(self._job.results.records(task.series)) for task in tasks)

    def _task(self, stage: Stage, baseline: Stage | None) -> Task:
        task = self._tasks.make(self._state.trials[stage.point.id].candidate).task
        # The job's first point warms the machine and its caches up for all. A service needs its own warm-up.
        starts_service = task.service and not self._job.services.has(task.service.key)
        is_cold = stage.point.goal.kind != "screen" or starts_service or not self._is_warm
        changes = {
            "series": stage.point.series,
            "goal": stage.point.goal,
            "warmup": task.warmup if is_cold else 0,
            "baselines": (baseline.point.series,) if baseline else (),
        }
        return task.model_copy(update=changes)
