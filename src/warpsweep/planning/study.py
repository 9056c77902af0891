"""Describes planned sweeps for study.json, and joins them with the sweeps that it has from earlier runs."""

from collections.abc import Sequence

from warpsweep.config.axes import CASE, is_own
from warpsweep.config.file import ConfigFile
from warpsweep.config.metrics import MetricSpec
from warpsweep.config.schema import Sweep
from warpsweep.masking import mask
from warpsweep.model.study import DEFAULT_TOLERANCE, DeclaredMetric, Expectation, Study, StudyPoint, StudySweep
from warpsweep.model.traits import Traits, combined
from warpsweep.planning.labels import labels_of, size_axes_of
from warpsweep.planning.points.baselines import baselines_of
from warpsweep.planning.points.grid import Point
from warpsweep.planning.tasks.maker import PlacedTask
from warpsweep.units import as_text

# The path of format 1's config, which it did not store.
_UNKNOWN = ""


def _axes(points: Sequence[Point]) -> list[str]:
    return list(dict.fromkeys(axis for point in points for axis in point.params))


def varied_axes(points: Sequence[Point]) -> list[str]:
    def spellings(axis: str) -> set[str | None]:
        using = (point for point in points if axis not in point.ignored)
        return {as_text(point.params[axis]) if axis in point.params else None for point in using}

    return [axis for axis in _axes(points) if len(spellings(axis)) > 1]


def _declared_metrics(sweep: Sweep, points: Sequence[Point]) -> dict[str, MetricSpec]:
    """The first mention of a metric, which is the sweep's own if it has one, gives its unit."""
    metrics = {name: spec for name, spec in sweep.metrics.items() if not spec.is_only_a_label}
    for case in {point.case.name: point.case for point in points}.values():
        metrics |= {metric: spec for metric, spec in case.program.metrics.items() if metric not in metrics}
    return metrics


def main_metric(sweep: Sweep, points: Sequence[Point]) -> str | None:
    workload = points[0].case.workload
    own = workload and workload.main_metric([point.params for point in points if point.case.workload is workload])
    return sweep.metric or own or next(iter(_declared_metrics(sweep, points)), None)


def describe_sweep(
    file: ConfigFile,
    config_key: str,
    name: str,
    points: Sequence[Point],
    tasks: Sequence[PlacedTask],
    varied: list[str],
) -> StudySweep:
    sweep, all_axes = file.config.sweeps[name], _axes(points)
    place, row_axes = file.place.at("sweeps", name), points[0].row_axes
    if sweep.x is not None:
        row_axes.check(sweep.x, all_axes, place.at("x"), or_metric=True)
    for axis in sweep.scaling:
        row_axes.check(axis, all_axes, place.at("scaling", axis))
    row_baseline = row_axes.labels({axis: [typed] for axis, typed in sweep.baseline.items()}, place.at("baseline"))
    cases = {point.case.name: point.case for point in points}.values()
    metrics, defaults = _declared_metrics(sweep, points), file.config.defaults
    baselines = {} if sweep.tune else baselines_of(sweep, points, place.at("baseline"))
    return StudySweep(
        name=name,
        config=config_key,
        question=sweep.question or "",
        labels=labels_of(sweep, points, all_axes, place),
        size_axes=size_axes_of(points, all_axes),
        program="\n".join(dict.fromkeys(case.title for case in cases)),
        axes=all_axes,
        varied=varied,
        metric=main_metric(sweep, points),
        x=sweep.x,
        baseline_axes=[axis for axis in sweep.baseline if not row_axes.has(axis)],
        row_baseline={axis: label for axis, (label,) in row_baseline.items()},
        scaling=sweep.scaling,
        tolerance=sweep.tolerance or (defaults.tolerance if defaults else None) or DEFAULT_TOLERANCE,
        metrics={
            metric: DeclaredMetric(unit=spec.unit, better=spec.better, reduce=spec.reduce, agree=spec.agree)
            for metric, spec in metrics.items()
        },
        reduce=sweep.reduce,
        traits=combined(case.workload.traits if case.workload else Traits() for case in cases),
        commits=file.commits.get(name),
        subject_to=[Expectation(metric=name, **bounds.limits()) for name, bounds in sweep.subject_to.items()],
        group_axes=[axis for axis in varied if not (is_own(axis) or axis == CASE)],
        points=[describe_point(placed, baselines.get(placed.record.id)) for placed in tasks],
    )


def describe_point(placed: PlacedTask, baseline: str | None = None) -> StudyPoint:
    return StudyPoint(
        id=placed.record.id,
        revision=placed.record.revision,
        series=placed.task.series,
        params=placed.record.params,
        goal=placed.task.goal,
        skip_reason=placed.skip_reason,
        baseline=baseline,
        expect=placed.expect,
    )


def next_study(
    earlier: Study | None, file: ConfigFile, key: str, planned: Sequence[StudySweep], *, keeps_unselected: bool
) -> Study:
    """Each config's latest sweeps. Of two with one name, the tables show the one that was planned later."""
    earlier = _with_config_path(earlier, file, key) if earlier else None
    # The oldest first.
    known = [*earlier.replaced, *earlier.sweeps] if earlier else []
    names = {sweep.name for sweep in planned}
    unselected = (file.config.sweeps.keys() - names) if keeps_unselected else set()
    known = [*(sweep for sweep in known if sweep.config != key or sweep.name in unselected), *planned]
    shown = {sweep.name: sweep for sweep in known}
    # This config's sweeps in its order, and the configs in the order of their first run.
    texts = (earlier.configs if earlier else {}) | {key: file.text}
    places = {name: place for place, name in enumerate(file.config.sweeps)}
    sweeps = sorted(
        shown.values(), key=lambda sweep: (list(texts).index(sweep.config), sweep.config == key and places[sweep.name])
    )
    of_others = earlier if len({sweep.config for sweep in sweeps}) > 1 else None
    return Study(
        title=file.config.title or (of_others.title if of_others else ""),
        under_slurm=False,
        configs={path: text for path, text in texts.items() if any(sweep.config == path for sweep in known)},
        selected=[sweep.name for sweep in planned],
        sweeps=sweeps,
        replaced=[sweep for sweep in known if shown[sweep.name] is not sweep],
        prices=(of_others.prices if of_others else {}) | file.config.prices,
    )


def _with_config_path(earlier: Study, file: ConfigFile, key: str) -> Study:
    """Format 1's config is taken for this one if it has the same text, or a sweep of the same name."""
    unknown = [sweep for sweep in earlier.sweeps if sweep.config == _UNKNOWN]
    is_same = earlier.configs.get(_UNKNOWN) == mask(file.text) or any(
        sweep.name in file.config.sweeps for sweep in unknown
    )
    if not is_same or key in earlier.configs:
        return earlier
    sweeps = [sweep.model_copy(update={"config": sweep.config or key}) for sweep in earlier.sweeps]
    configs = {path or key: text for path, text in earlier.configs.items()}
    return earlier.model_copy(update={"sweeps": sweeps, "configs": configs})
