"""Plans a study: its points, what the results folder already has of them, and the jobs for the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from warpsweep.config.file import ConfigFile, load_config, naming
from warpsweep.config.schema import MetricSpec, Sweep
from warpsweep.errors import InputError, suggest
from warpsweep.execution.slurm.commands import queue
from warpsweep.model.job import JobSpec
from warpsweep.model.point import Adaptive, Goal, PointRecord
from warpsweep.model.study import DEFAULT_TOLERANCE, DeclaredMetric, Study, StudyPoint, StudySweep
from warpsweep.model.traits import Traits, combined
from warpsweep.planning.baselines import baselines_of
from warpsweep.planning.grid import MAX_POINTS, Grid, Point
from warpsweep.planning.packing import Batch, Pending, pack
from warpsweep.planning.revision import InputReader
from warpsweep.planning.sites import Site, SlurmCluster, ThisMachine
from warpsweep.planning.state import Standing, look_up, with_baselines
from warpsweep.planning.tasks import PlacedTask, TaskMaker
from warpsweep.planning.warnings import config_warnings
from warpsweep.store.collector import without_collecting
from warpsweep.store.files import CorruptError, load_if_present
from warpsweep.store.folder import Results
from warpsweep.units import as_text


@dataclass(frozen=True)
class Options:
    config: Path
    results: Path
    under_slurm: bool = False
    sweeps: Sequence[str] = ()
    force: bool = False
    retry_all: bool = False


@dataclass(frozen=True)
class Plan:
    study: Study
    records: Mapping[str, PointRecord]
    standings: Mapping[str, Standing]
    batches: list[Batch]
    warnings: list[str]


@without_collecting()
def make_plan(options: Options, results: Results) -> Plan:
    """Reads, and changes nothing."""
    file = load_config(options.config)
    selected = _select(file, options.sweeps)
    sweeps, warnings = [], list[str]()
    placed: dict[str, PlacedTask] = {}
    with naming(file.path):
        grids = _grids(file, selected)
        site: Site = SlurmCluster() if options.under_slurm else ThisMachine()
        inputs = InputReader()
        makers = {name: TaskMaker(file, name, site, inputs, results) for name in selected}
        points = {name: grid.points(makers[name]) for name, grid in grids.items()}
        for name, maker in makers.items():
            varied = _varied(points[name])
            metric = _main_metric(file.config.sweeps[name], points[name])
            tasks = [maker.make(point, varied, metric, anew=options.force) for point in points[name]]
            maker.refuse_idle_filters()
            sweeps.append(_describe(file, name, points[name], tasks, varied))
            warnings += config_warnings(file, name, points[name], tasks, varied)
            for one in tasks:
                placed[one.task.series] = _merged(placed.get(one.task.series), one)
    found = {series: look_up(one, results, retry_all=options.retry_all) for series, one in placed.items()}
    standings = {one.task.series: standing for one, standing in found.values()}
    for point in (point for sweep in sweeps for point in sweep.points):
        task = found[point.series][0].task
        point.series = task.series
        if point.goal.adaptive and point.goal.adaptive != task.goal.adaptive:
            # Runs that two sweeps share end once, for both.
            point.goal = point.goal.model_copy(update={"adaptive": task.goal.adaptive})
        if point.goal.profiling != task.goal.profiling:
            # They share one trace too, taken with the first sweep's options.
            point.goal = point.goal.model_copy(update={"profiling": task.goal.profiling})
    pending = with_baselines(sweeps, {one.task.series: one for one, _ in found.values()}, standings)
    adopted = _adopt(pending, results) if options.under_slurm and pending else []
    claimed = {one.task.series for batch in adopted for one in batch.members}
    batches = adopted + pack(one for one in pending if one.task.series not in claimed)
    earlier = earlier_study(results)
    warnings += [f"A command names {path}, which does not exist here." for path in sorted(inputs.missing)[:5]]
    if earlier and earlier.under_slurm and not options.under_slurm:
        warnings.append(
            "The last run went through Slurm, and this one does not. The cluster's results stay on disk, "
            "and return to the report with the next `--profile slurm`."
        )
    # Sweeps that this run leaves alone stay in the report, as they were last planned.
    described = {sweep.name: sweep for sweep in (*(earlier.sweeps if earlier and options.sweeps else ()), *sweeps)}
    study = Study(
        under_slurm=options.under_slurm,
        config_text=file.text,
        selected=selected,
        sweeps=[described[name] for name in file.config.sweeps if name in described],
        prices=file.config.prices,
        notices=earlier.notices if earlier and not batches else [],
    )
    return Plan(
        study=study,
        records={one.task.series: one.record for one, _ in found.values()},
        standings=standings,
        batches=batches,
        warnings=warnings,
    )


def earlier_study(results: Results) -> Study | None:
    try:
        return load_if_present(results.study_file, Study)
    except CorruptError as error:
        results.damaged[results.study_file] = str(error)
        return None


def _select(file: ConfigFile, asked: Sequence[str]) -> list[str]:
    """Naming a sweep runs it even where the config turns it off."""
    sweeps = file.config.sweeps
    for name in asked:
        if name not in sweeps:
            raise InputError(f"{file.path} has no sweep '{name}'. {suggest(name, sweeps)}")
    selected = [name for name, sweep in sweeps.items() if (name in asked if asked else sweep.enabled)]
    if not selected:
        raise InputError(f"every sweep in {file.path} has 'enabled: false'.")
    return selected


def _grids(file: ConfigFile, selected: list[str]) -> dict[str, Grid]:
    grids, total = {}, 0
    for name in selected:
        place = file.place.at("sweeps", name)
        grids[name] = Grid(file.config.sweeps[name], place)
        total += grids[name].size
        if total > MAX_POINTS:
            raise place.at("grid").error(f"this brings the study to {total:,} points; the limit is {MAX_POINTS:,}.")
    return grids


def _axes(points: list[Point]) -> list[str]:
    return list(dict.fromkeys(axis for point in points for axis in point.params))


def _varied(points: list[Point]) -> list[str]:
    def spellings(axis: str) -> set[str | None]:
        minding = (point for point in points if axis not in point.ignored)
        return {as_text(point.params[axis]) if axis in point.params else None for point in minding}

    return [axis for axis in _axes(points) if len(spellings(axis)) > 1]


def _declared_metrics(sweep: Sweep, points: list[Point]) -> dict[str, MetricSpec]:
    """The first mention of a metric, which is the sweep's own if it has one, gives its unit."""
    metrics = dict(sweep.metrics)
    for case in {point.case.name: point.case for point in points}.values():
        metrics |= {metric: spec for metric, spec in case.program.metrics.items() if metric not in metrics}
    return metrics


def _main_metric(sweep: Sweep, points: list[Point]) -> str | None:
    workload = points[0].case.workload
    own = workload and workload.main_metric([point.params for point in points if point.case.workload is workload])
    return sweep.metric or own or next(iter(_declared_metrics(sweep, points)), None)


def _describe(
    file: ConfigFile, name: str, points: list[Point], tasks: list[PlacedTask], varied: list[str]
) -> StudySweep:
    sweep, all_axes = file.config.sweeps[name], _axes(points)
    if sweep.x is not None and sweep.x not in all_axes:
        raise file.place.at("sweeps", name, "x").error(f"'{sweep.x}' is not an axis. {suggest(sweep.x, all_axes)}")
    cases = {point.case.name: point.case for point in points}.values()
    metrics, defaults = _declared_metrics(sweep, points), file.config.defaults
    baselines = baselines_of(sweep, points, file.place.at("sweeps", name, "baseline"))
    return StudySweep(
        name=name,
        program="\n".join(dict.fromkeys(case.title for case in cases)),
        axes=all_axes,
        varied=varied,
        metric=_main_metric(sweep, points),
        x=sweep.x,
        baseline_axes=list(sweep.baseline),
        tolerance=sweep.tolerance or (defaults.tolerance if defaults else None) or DEFAULT_TOLERANCE,
        metrics={
            metric: DeclaredMetric(unit=spec.unit, better=spec.better, reduce=spec.reduce)
            for metric, spec in metrics.items()
        },
        reduce=sweep.reduce,
        traits=combined(case.workload.traits if case.workload else Traits() for case in cases),
        points=[
            StudyPoint(
                id=one.record.id,
                revision=one.record.revision,
                series=one.task.series,
                params=one.record.params,
                goal=one.task.goal,
                skip_reason=one.skip_reason,
                baseline=baselines.get(one.record.id),
                expect=one.expect,
            )
            for one in tasks
        ],
    )


def _merged(first: PlacedTask | None, second: PlacedTask) -> PlacedTask:
    """A point that two sweeps have is measured once, for the larger needs of the two."""
    if first is None:
        return second
    one, other = first.task.goal, second.task.goal
    goal = Goal(
        repeats=max(one.repeats, other.repeats),
        adaptive=_stricter(one.adaptive, other.adaptive),
        # Each sweep reads its other patterns from the logs, so a wrong one stops no other sweep.
        patterns=tuple(pattern for pattern in one.patterns if pattern in other.patterns),
        check=one.check,
        profilers=tuple(dict.fromkeys(one.profilers + other.profilers)),
        profiling=(*one.profiling, *(own for own in other.profiling if own.name not in one.profilers)),
    )
    kept = max(first, second, key=lambda placed: (placed.skip_reason is None, placed.task.conditions.timeout_s))
    update = {"goal": goal, "warmup": max(first.task.warmup, second.task.warmup)}
    return replace(kept, task=kept.task.model_copy(update=update))


def _stricter(one: Adaptive | None, other: Adaptive | None) -> Adaptive | None:
    """By the first one's metric."""
    if one is None or other is None:
        return one or other
    budget_s = max(one.budget_s, other.budget_s) if one.budget_s and other.budget_s else None
    precision = min(one.precision, other.precision)
    return Adaptive(most=max(one.most, other.most), precision=precision, budget_s=budget_s, metric=one.metric)


def _adopt(pending: list[Pending], results: Results) -> list[Batch]:
    """Jobs of a Snakemake that was killed live on in the queue, and keep their claim on their points."""
    unclaimed = {one.task.series: one for one in pending}
    batches = []
    for job in queue():
        spec = load_if_present(results.job(job.job_id).spec, JobSpec) if job.job_id and not job.has_ended else None
        members = [unclaimed.pop(task.series) for task in spec.tasks if task.series in unclaimed] if spec else []
        if members:
            batches.append(Batch(members, adopts=job.slurm_id))
    return batches
