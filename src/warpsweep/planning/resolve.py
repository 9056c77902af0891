"""The second step of planning: gives proposed points their tasks, their series and their states."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from warpsweep.config.file import ConfigFile
from warpsweep.masking import remember_values
from warpsweep.model.manifest import Origin
from warpsweep.model.point import Adaptive, Goal
from warpsweep.model.study import StudySweep
from warpsweep.planning.commits.gaps import known_gaps
from warpsweep.planning.packing import Pending
from warpsweep.planning.placement.sites import Site
from warpsweep.planning.points.grid import Point
from warpsweep.planning.revision import InputReader, MadeAs
from warpsweep.planning.state import PointState, StateFinder
from warpsweep.planning.study import describe_sweep, main_metric, varied_axes
from warpsweep.planning.tasks.maker import PlacedTask, TaskMaker
from warpsweep.planning.warnings import config_warnings
from warpsweep.provenance.series import Present
from warpsweep.store.folder import Results
from warpsweep.store.identity import MISSING

_MOST_MISSING_FILES = 5


@dataclass(frozen=True)
class Resolved:
    sweeps: list[StudySweep]
    # By series. A point that two sweeps have is here once.
    tasks: dict[str, PlacedTask]
    states: dict[str, PointState]
    warnings: list[str]
    origin: Origin
    # The files that the user's rules make, each with its rule's output.
    made_inputs: Mapping[str, str]
    searches: list[Pending] = field(default_factory=list)


class Resolver:
    """It works the same for the points of a grid and for those of a search."""

    def __init__(self, file: ConfigFile, config_key: str, site: Site, results: Results, made_as: MadeAs | None) -> None:
        self._file = file
        self.config_key = config_key
        self._results = results
        self._inputs = InputReader(made_as=made_as)
        self._makers = {name: TaskMaker(file, config_key, name, site, self._inputs) for name in file.config.sweeps}

    def maker(self, sweep: str) -> TaskMaker:
        return self._makers[sweep]

    @cached_property
    def _present(self) -> Present:
        return Present(self._results, str(self._file.path))

    def state_finder(self, *, force: bool, retry_all: bool) -> StateFinder:
        return StateFinder(self._results, self._present, force=force, retry_all=retry_all)

    def resolve(self, proposed: Mapping[str, Sequence[Point]], *, force: bool, retry_all: bool) -> Resolved:
        sweeps, warnings = [], list[str]()
        placed: dict[str, PlacedTask] = {}
        for name, points in proposed.items():
            for point in points:
                remember_values(point.params)
            varied, metric = varied_axes(points), main_metric(self._file.config.sweeps[name], points)
            tasks = [self._makers[name].make(point, varied, metric) for point in points]
            self._makers[name].refuse_idle_filters()
            sweeps.append(describe_sweep(self._file, self.config_key, name, points, tasks, varied))
            warnings += config_warnings(self._file, name, points, tasks, varied)
            for task in tasks:
                placed[task.task.series] = _merged(placed.get(task.task.series), task)
        finder = self.state_finder(force=force, retry_all=retry_all)
        found = {first_series: finder.look_up(task) for first_series, task in placed.items()}
        for described in (point for sweep in sweeps for point in sweep.points):
            chosen, state = found[described.series]
            goal = chosen.task.goal
            described.series, described.earlier_series = chosen.task.series, state.earlier_series
            if described.goal.adaptive and described.goal.adaptive != goal.adaptive:
                # Runs that two sweeps share end once, for both.
                described.goal = described.goal.model_copy(update={"adaptive": goal.adaptive})
            if described.goal.profiling != goal.profiling:
                # They share one trace too, taken with the first sweep's options.
                described.goal = described.goal.model_copy(update={"profiling": goal.profiling})
        gaps = {} if retry_all else dict(gap for sweep in sweeps for gap in known_gaps(sweep, self._results))
        missing = sorted(self._inputs.missing - self._inputs.made.keys())[:_MOST_MISSING_FILES]
        return Resolved(
            sweeps,
            {chosen.task.series: chosen for chosen, _ in found.values()},
            {chosen.task.series: self._unless_waiting(chosen, state) for chosen, state in found.values()} | gaps,
            warnings + [f"A command names {path}, which does not exist here." for path in missing],
            self._present.origin,
            self._inputs.made,
        )

    def _unless_waiting(self, placed: PlacedTask, state: PointState) -> PointState:
        watched = placed.task.inputs.watched if self._inputs.made and not placed.skip_reason else ()
        if missing := [file.path for file in watched if file.identity == MISSING]:
            return replace(state, state="waiting", why=f"for its input {', '.join(missing)}, which a rule makes")
        return state


def _merged(first: PlacedTask | None, second: PlacedTask) -> PlacedTask:
    """A point that two sweeps have is measured once, for the larger needs of the two."""
    if first is None:
        return second
    goal, other = first.task.goal, second.task.goal
    is_same = (goal.metrics, goal.rows) == (other.metrics, other.rows)
    # Each sweep reads its other metrics from the logs and files, so a wrong one stops no other sweep.
    has_rows = goal.rows or other.rows
    common = (metric for metric in goal.metrics if metric.pattern or metric.file or not (metric.formula or has_rows))
    kept = max(first, second, key=lambda placed: (placed.skip_reason is None, placed.task.conditions.timeout_s))
    both = Goal(
        repeats=max(goal.repeats, other.repeats),
        adaptive=_stricter(goal.adaptive, other.adaptive),
        metrics=goal.metrics if is_same else tuple(metric for metric in common if metric in other.metrics),
        rows=goal.rows if is_same else None,
        files=tuple(dict.fromkeys(goal.files + other.files)),
        infeasible=kept.task.goal.infeasible,
        check=goal.check,
        profilers=tuple(dict.fromkeys(goal.profilers + other.profilers)),
        profiling=(*goal.profiling, *(options for options in other.profiling if options.name not in goal.profilers)),
        traces=max(goal.traces, other.traces),
    )
    update = {"goal": both, "warmup": max(first.task.warmup, second.task.warmup)}
    if not (first.task.program.preload and second.task.program.preload):
        update["program"] = kept.task.program.model_copy(update={"preload": ()})
    return replace(kept, task=kept.task.model_copy(update=update))


def _stricter(first: Adaptive | None, other: Adaptive | None) -> Adaptive | None:
    """By the first one's metric."""
    if first is None or other is None:
        return first or other
    budget_s = max(first.budget_s, other.budget_s) if first.budget_s and other.budget_s else None
    precision = min(first.precision, other.precision)
    return Adaptive(most=max(first.most, other.most), precision=precision, budget_s=budget_s, metric=first.metric)
