"""Plans one search for each group of a sweep: what it has tried, what its job needs, and whether it has work left."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from warpsweep.config.file import ConfigFile
from warpsweep.masking import remember_values
from warpsweep.model.job import Request, SearchSpec
from warpsweep.model.measurement import WALL_TIME
from warpsweep.model.searches.tuning import Search, Tuning
from warpsweep.model.study import Study, StudyPoint
from warpsweep.planning.packing import Pending
from warpsweep.planning.placement.fleets import expand
from warpsweep.planning.points.grid import Point
from warpsweep.planning.resolve import Resolved, Resolver
from warpsweep.planning.searches.knowledge import Knowledge
from warpsweep.planning.searches.space import Group, Space
from warpsweep.planning.state import PointState
from warpsweep.planning.study import describe_point, describe_sweep, main_metric
from warpsweep.planning.tasks.maker import PlacedTask
from warpsweep.planning.warnings import config_warnings
from warpsweep.store.files import digest
from warpsweep.store.folder import Results
from warpsweep.store.history import is_worth_retrying
from warpsweep.store.masked import masked_values
from warpsweep.tuning.search import Finished, SearchState
from warpsweep.tuning.states import state_of
from warpsweep.units import Value

_FLEET_AXES = ("node", "gpu_index")
# The groups before it, from whose finalists a search starts.
_MOST_SIBLINGS = 5


@dataclass(frozen=True)
class _Where:
    """A group, on one node and GPU where the config names several."""

    group: Group
    number: int
    place: dict[str, Value]

    def point(self, candidate: int) -> Point:
        return self.group.point(candidate, self.place)


class SearchPlanner:
    def __init__(self, file: ConfigFile, name: str, resolver: Resolver, results: Results) -> None:
        self._file, self._name, self._resolver, self._results = file, name, resolver, results
        self._place, config = file.place.at("sweeps", name), file.config.sweeps[name]
        assert config.tune is not None
        self._maker = resolver.maker(name)
        self._space = space = Space(config, self._place)
        self._wheres = [where for number, group in enumerate(space.groups) for where in self._placed(group, number)]
        self._samples = [list(map(where.point, dict.fromkeys(where.group.samples()))) for where in self._wheres]
        points = list({point.id: point for samples in self._samples for point in samples}.values())
        fleet = [axis for axis in _FLEET_AXES if len({where.place.get(axis) for where in self._wheres}) > 1]
        self._varied, self._metric = list(dict.fromkeys([*space.varied, *fleet])), main_metric(config, points)
        self._made: dict[str, PlacedTask] = {}
        tasks = list(map(self._make, points))
        self._refuse_mixed_preloads()
        self._sweep = describe_sweep(file, resolver.config_key, name, points, tasks, self._varied)
        self._sweep.points, self._warnings = [], list(config_warnings(file, name, points, tasks, self._varied))
        self._sweep.tuning = self._tuning = Tuning(
            over=space.over,
            largest=config.tune.largest is not None,
            budget_points=None if config.git else config.tune.budget_points,
            budget_s=config.tune.budget_s,
            confirm=config.tune.confirm,
            seed=config.tune.seed,
            repeats=tasks[0].task.goal.repeats,
        )
        programs = {case.title for case in space.grid.cases}
        self._knowledge = Knowledge(results, self._sweep, programs, space.over, tasks[0].task.goal)

    def _refuse_mixed_preloads(self) -> None:
        metric = self._metric or WALL_TIME
        for samples in self._samples:
            tasks = [self._make(point).task for point in samples]
            is_mixed = len({frozenset(task.program.preload) for task in tasks}) > 1
            if is_mixed and any(task.goal.includes_imports(metric) for task in tasks):
                raise self._place.at("tune").error(
                    f"its cases differ in 'preload', and their {metric} leaves out the imports, so they "
                    "cannot be ranked by it. Give all of them the same 'preload', or name another 'metric'."
                )

    def _placed(self, group: Group, number: int) -> list[_Where]:
        case, params = self._space.candidates.params(int(group.rows[0]))
        several = expand(params, case.defaults, self._maker)
        return [
            _Where(group, number, {axis: placed[axis] for axis in _FLEET_AXES if axis in placed}) for placed in several
        ]

    def _make(self, point: Point) -> PlacedTask:
        if point.id not in self._made:
            remember_values(point.params)
            self._made[point.id] = self._maker.make(point, self._varied, self._metric)
        return self._made[point.id]

    def add_to(self, resolved: Resolved, earlier: Study | None, *, force: bool, retry_all: bool) -> None:
        self._finder = self._resolver.state_finder(force=False, retry_all=retry_all)
        self._fresh_finder = self._resolver.state_finder(force=True, retry_all=retry_all)
        for where, samples in zip(self._wheres, self._samples, strict=True):
            sampled, void = list(map(self._make, samples)), []
            state, known = self._look_up(where, sampled, (), retry_all=retry_all)
            if force or self._has_lost_its_finalists(state, known):
                stored = ((point, series) for point in known.values() for series in self._results.all_series(point.id))
                void = [series for point, series in stored if series.startswith(f"{point.id}/{point.revision}")]
                state, known = self._look_up(where, sampled, void, retry_all=retry_all)
            self._tuning.searches.append(state.search)
            for trial in state.trials.values():
                self._sweep.points.append(trial.point)
                resolved.states.setdefault(trial.point.series, _point_state(state, trial.point.id))
            if state.has_work:
                resolved.searches.append(self._pending(where, state, sampled, known, void))
            elif state.search.skip_reason and earlier and not state.trials:
                self._keep_earlier(state.search, where, earlier)
        resolved.sweeps.append(self._sweep)
        resolved.warnings.extend(self._warnings)

    def _keep_earlier(self, search: Search, where: _Where, earlier: Study) -> None:
        """So that a run on the login node does not take the cluster's answer out of the tables."""
        for sweep in (sweep for sweep in earlier.sweeps if sweep.tuning and sweep.name == self._name):
            assert sweep.tuning is not None
            points = {point.id: point for point in sweep.points}
            for old in (old.earlier or old for old in sweep.tuning.searches if old.id == search.id):
                winner = state_of(self._results, self._sweep, old, points).winner if old.space == search.space else None
                now = winner and self._finder.look_up(self._make(where.point(old.points[winner.point.id])))[1]
                if winner and now and now.earlier_series == winner.point.series:
                    search.earlier = old
                    self._sweep.points += map(points.__getitem__, old.points)

    def _look_up(
        self, where: _Where, sampled: list[PlacedTask], void: Collection[str], *, retry_all: bool
    ) -> tuple[SearchState, dict[str, StudyPoint]]:
        """The search, and each of its candidates that has records, with the series that it would add to."""
        group, values = where.group, where.group.values | where.place
        search_id = digest([self._resolver.config_key, self._name, self._space.over, self._tuning.largest, values])
        steps = self._results.search_steps(search_id)
        void = {*void, *(series for step in steps for series in step.void)}
        proposed = [step.proposal.point for step in steps if step.proposal]
        stored = {point.id: point.params for point in proposed}
        stored |= {record.id: record.params for record in self._knowledge.stored(masked_values(values))}
        known, tried, proposed_series = {}, {}, {point.series for point in proposed}
        for point_id, params in stored.items():
            if (candidate := group.find(params)) is not None and (point := where.point(candidate)).id == point_id:
                placed = self._finder.look_up(self._make(point))[0]
                placed = self._fresh_finder.look_up(self._make(point))[0] if placed.task.series in void else placed
                known[point_id] = found = describe_point(placed)
                if found.series in proposed_series or self._results.records(found.series):
                    tried[point_id] = candidate
        baseline = self._space.baseline_of(group)
        skips = [placed.placement.skip_reason for placed in sampled]
        search = Search(
            id=search_id,
            group={axis: value for axis, value in values.items() if axis in self._varied},
            candidates=len(group.rows),
            space=group.digest,
            points=tried,
            next_step=steps[-1].number + 1 if steps else 0,
            baseline=None if baseline is None else (where.point(baseline).id, baseline),
            skip_reason=skips[0] if all(skips) else None,
        )
        state = state_of(self._results, self._sweep, search, known)
        search.retried = self._retried(state, retry_all=retry_all)
        return state_of(self._results, self._sweep, search, known) if search.retried else state, known

    def _retried(self, state: SearchState, *, retry_all: bool) -> dict[str, int]:
        """A failure is part of what a search has learnt. It is tried again only if the search has found nothing."""
        action, retried = state.next_action(), {}
        has_nothing = isinstance(action, Finished) and action.winner is None and not state.interruption
        for point_id, trial in state.trials.items():
            stage = state.last_stage(trial)
            if failure := stage.failure:
                has_changed = is_worth_retrying(failure, self._made[point_id].task.conditions)
                if retry_all or (has_nothing if failure.status == "failed" else has_changed):
                    retried[point_id] = stage.history.next_sequence
        return retried

    def _has_lost_its_finalists(self, state: SearchState, known: Mapping[str, StudyPoint]) -> bool:
        """Their warm-ups are watched more closely than screening. A change to them all reaches the rest too."""
        steps = self._results.search_steps(state.search.id)
        if not steps or (shortlist := steps[-1].shortlist) is None:
            return False
        finalists = ((series, known.get(series.partition("/")[0])) for series in shortlist.since)
        return all(
            now and now.series != series and series.startswith(f"{now.id}/{now.revision}") for series, now in finalists
        )

    def _pending(
        self,
        where: _Where,
        state: SearchState,
        sampled: list[PlacedTask],
        known: Mapping[str, StudyPoint],
        void: list[str],
    ) -> Pending:
        runnable = [placed for placed in sampled if not placed.placement.skip_reason]
        first = runnable[0]
        spec = SearchSpec(
            sweep=self._sweep.model_copy(
                update={
                    "points": [trial.point for trial in state.trials.values()],
                    "tuning": self._tuning.model_copy(update={"searches": [state.search]}),
                }
            ),
            config=self._file.text,
            group=where.number,
            place=where.place,
            site=first.placement.site,
            hardware=first.placement.hardware,
            example_tasks=list({placed.task.environment.conda: placed.task for placed in runnable}.values()),
            watched=list(dict.fromkeys(file for placed in runnable for file in placed.task.inputs.watched)),
            series={point.id: point.series for point in known.values()},
            void=void,
            best_elsewhere=self._knowledge.best_elsewhere(where.group, first.record.params),
            siblings=[search.id for search in self._tuning.searches if search is not state.search][-_MOST_SIBLINGS:],
            checkouts=self._file.checkouts.get(self._name),
        )
        return Pending(
            task=first.task,
            request=self._request(runnable),
            work=state.runs_left(),
            warm_ups=first.task.warmup * (2 if self._tuning.largest else 1 + self._tuning.confirm),
            earlier_run_s=state.typical_run_s,
            points_per_job=first.points_per_job,
            sweep=self._name,
            search=spec,
        )

    def _request(self, sampled: Iterable[PlacedTask]) -> Request | None:
        """One that serves them all. Their memory and their time may differ, and the largest count."""
        placements = {placed.placement for placed in sampled}
        requests = [placement.request for placement in placements if placement.request]
        alike = {request.model_copy(update={"memory_mib": None, "time_s": 0}) for request in requests}
        kinds = {(placement.site, "" if requests else placement.hardware) for placement in placements}
        if len(alike) > 1 or len(kinds) > 1:
            raise self._place.at("tune").error(
                "the candidates of one group need different hardware or Slurm requests, and a search stays in one job. "
                "Leave the axis that decides this out of 'over'."
            )
        if not requests:
            return None
        memory_mib = max(request.memory_mib or 0 for request in requests) or None
        time_s = max(request.time_s for request in requests)
        return requests[0].model_copy(update={"memory_mib": memory_mib, "time_s": time_s})


def _point_state(state: SearchState, point_id: str) -> PointState:
    trial = state.trials[point_id]
    stage = state.last_stage(trial)
    if stage.failure:
        return PointState(stage.failure.status, f"{stage.failure.reason} To try it again: --config retry=all")
    if trial.point.skip_reason:
        return PointState("skipped", trial.point.skip_reason)
    if objection := state.objection_to(trial):
        return PointState("invalid", objection)
    return PointState("done" if stage.is_complete else "retry" if point_id in state.search.retried else "partial")
