"""What a plot calls settings, the baseline and its own source. These are shorter than a sentence's words."""

import re
from collections.abc import Collection, Mapping, Sequence

from warpsweep.analysis.comparisons.baseline import BaselineComparison
from warpsweep.analysis.dataset import PointOutcome, SweepOutcome
from warpsweep.analysis.findings.finding import Setting
from warpsweep.model.labels import Labels
from warpsweep.report.sentences.words import Words
from warpsweep.units import Value

_ARTICLE = re.compile(r"^(?:an?|the) ")
_MOST_FIXED = 8


def setting_name(sweep: SweepOutcome, params: Mapping[str, Value], axes: Collection[str], device: str = "") -> str:
    """In the sweep's order of axes, so that a series has one name, and so one colour, in every plot."""
    ordered = [axis for axis in dict.fromkeys([*sweep.sweep.axes, *axes]) if axis in axes and axis in params]
    names = [_value_name(sweep.labels, axis, params[axis]) for axis in ordered]
    is_bare = names == [f"{axis}={sweep.labels.shown(axis, params[axis])}" for axis in ordered]
    return (" " if is_bare else ", ").join(filter(None, [*names, device]))


def point_name(sweep: SweepOutcome, point: PointOutcome) -> str:
    """By what tells it from the others that have a result."""
    return setting_name(sweep, point.point.params, sweep.axes_with_results)


def _value_name(labels: Labels, axis: str, value: Value) -> str:
    if own := labels.of_value(axis, value):
        return without_article(own)
    if (label := labels.get(axis)) is None:
        return f"{axis}={labels.shown(axis, value)}"
    if isinstance(value, bool):
        return label if value else f"no {label}"
    shown, words = labels.shown(axis, value), Words(labels, Setting())
    return words.at(axis, shown) if words.counts(axis) and shown[:1].isdigit() else f"{label}: {shown}"


def without_article(label: str) -> str:
    return _ARTICLE.sub("", label)


def in_a_title(sweep: SweepOutcome, params: Mapping[str, Value], axes: Collection[str]) -> str:
    """A setting, as the findings word it."""
    return Words(sweep.labels, Setting()).condition(Setting.of(params, axes))


def baseline_name(sweep: SweepOutcome, comparisons: Sequence[BaselineComparison]) -> str:
    names = {in_a_title(sweep, own.baseline.params, sweep.sweep.baseline_axes) for own in comparisons}
    return f"the baseline, {names.pop()}" if len(names) == 1 and "" not in names else "each point's baseline"


def which_is_better(better: str | None) -> str:
    return f" ({better} is better)" if better else ""


def source_of(sweep: SweepOutcome) -> str:
    """Stands under the title of a plot that is saved: the sweep, what it holds fixed, and its GPUs."""
    points = [point for point in sweep.points if point.metric_series] or sweep.points
    params = points[0].point.params if points else {}
    fixed = [axis for axis, value in params.items() if all(own.point.params.get(axis) == value for own in points)]
    # Of a workload's many parameters, those that the sweep meant to vary say most.
    fixed.sort(key=lambda axis: axis not in sweep.varied)
    setting = setting_name(sweep, params, fixed[:_MOST_FIXED]) + ", ..." * (len(fixed) > _MOST_FIXED)
    models = dict.fromkeys(series.gpu_model for point in points for series in point.metric_series)
    return ". ".join(filter(None, [f"Sweep {sweep.sweep.name}", setting, ", ".join(filter(None, models))])) + "."
