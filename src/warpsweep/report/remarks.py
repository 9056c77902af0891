"""What a reader should know about a sweep's figures: evidence, notes and warnings."""

from collections import Counter
from dataclasses import dataclass

from warpsweep.analysis.baseline import BaselineComparison, counterpart
from warpsweep.analysis.disturbances import disturbances_of
from warpsweep.analysis.outcome import PointOutcome, SweepOutcome
from warpsweep.analysis.traces import Traced
from warpsweep.model.measurement import WALL_TIME
from warpsweep.model.run import SERVICE
from warpsweep.model.study import label_of
from warpsweep.store.readings import TOTAL

_MOST_OF_EACH = 24
_HEAVY_TRACING = 2
_SLOWED = (
    "Tracing made the run over twice as long, so the trace's times are not those of the timed runs. "
    "Trace less, or only a range."
)
_CLIENTS = (
    "Of what several clients report, the worst counts, or the mean where no way is better. "
    "runs_per_s is their total throughput."
)
_STRAY = (
    "A point ran on {}, and its baseline on {}, so their ratio is not the setting's alone. "
    "Measure them together, with --forceall."
)
_TOTALS = " A _total adds up their own rates, which is right only if their timed parts overlap."


@dataclass(frozen=True)
class Remark:
    kind: str
    text: str
    # Empty where it holds for every point.
    points: list[str]

    @property
    def is_a_doubt(self) -> bool:
        return self.kind not in ("note", "verified")


def remarks_on(outcome: SweepOutcome) -> list[Remark]:
    measured = [point for point in outcome.points if point.metric_series]
    main = next(iter(outcome.key_metrics), WALL_TIME)
    seen: dict[tuple[str, str], list[str]] = {said: [] for said in _on_the_sweep(outcome)}
    axes = outcome.axes_with_results
    by_id = {point.point.id: point for point in outcome.points}
    for point in outcome.points:
        own = _on_the_point(point, outcome, main) if point.metric_series else []
        for said in dict.fromkeys(
            _on_devices(point, by_id.get(point.point.baseline or ""), main) + _on_traces(point) + own
        ):
            seen.setdefault(said, []).append(label_of(point.point.params, axes))
    remarks, counts = [], Counter[bool]()
    for (kind, text), labels in seen.items():
        counts[is_good := kind in ("note", "verified")] += 1
        if counts[is_good] <= _MOST_OF_EACH:
            remarks.append(Remark(kind, text, labels if len(labels) < len(measured) else []))
    if (more := counts[False] - _MOST_OF_EACH) > 0:
        remarks.append(Remark("warning", f"There are {more:,} more warnings. The points' records have them.", []))
    return remarks


def _on_devices(point: PointOutcome, baseline: PointOutcome | None, main: str) -> list[tuple[str, str]]:
    said = []
    for series in (series for series in point.metric_series if series.metric == main):
        reference = baseline and counterpart(series, baseline)
        if baseline and reference and (devices := BaselineComparison(point, series, baseline, reference).stray_devices):
            said.append(("warning", _STRAY.format(*devices)))
    return said


def _on_traces(point: PointOutcome) -> list[tuple[str, str]]:
    said = [("warning", f"No {run.kind} trace: {run.reason}") for run in point.failed_profiles]
    said += [("warning", note) for trace in point.profiles for note in trace.notes]
    said += [("warning", _SLOWED) for run in point.traces if (Traced(point, run).get("overhead") or 0) > _HEAVY_TRACING]
    return said + [
        ("note", "Of several clients, the first is traced.") for trace in point.traces if trace.process.clients > 1
    ]


def _on_the_point(point: PointOutcome, outcome: SweepOutcome, main: str) -> list[tuple[str, str]]:
    history = point.history
    runs = point.timed + history.good("check")
    said = [("note", note) for run in runs for note in run.notes]
    said += [(one.verdict, f"{one.label} is {one.verdict}. {one.detail}") for run in runs for one in run.evidence]
    said += [("warning", sign) for sign in disturbances_of(point, main)]
    if any(one.label == SERVICE for run in runs for one in run.evidence) and len(outcome.points) > 1:
        said.append(("note", "A point with a service takes its runs in a row, not in rounds with the others."))
    if len({frozenset(run.notes) for run in point.timed}) > 1:
        said.append(("warning", "A point's runs differ in their notes. If its program has changed, use --forceall."))
    if any(run.process.clients > 1 for run in runs):
        said.append(("note", _CLIENTS + (_TOTALS if any(name.endswith(TOTAL) for name in outcome.metrics) else "")))
    if point.status == "ok" and any(run.kind in ("warmup", "timed") and run.status != "ok" for run in history.runs):
        said.append(("warning", "Some runs went wrong, and do not count; timings.tsv has them."))
    if (goal := point.point.goal.adaptive) and history.stops:
        reached = history.stops[-1].reached
        if reached is None or reached > goal.precision:
            limit = "'max' or 'budget'" if goal.budget_s else "'max'"
            said.append(("warning", f"The runs reached {limit} before the precision of {100 * goal.precision:g}%."))
    return said


def _on_the_sweep(outcome: SweepOutcome) -> list[tuple[str, str]]:
    said = []
    if outcome.metrics and (main := outcome.sweep.metric) and main not in outcome.metrics:
        said.append(("warning", f"No run has reported the metric '{main}'."))
    runs = [run for point in outcome.points for run in point.timed]
    if (jobs := len({run.job for run in runs})) > 1:
        said.append(
            ("note", f"The runs come from {jobs:,} jobs. Only runs of one job were interleaved on the same hardware.")
        )
    if len(cpus := {run.fingerprint.cpu for run in runs if run.fingerprint}) > 1:
        said.append(("warning", f"The runs come from different CPUs: {', '.join(sorted(cpus))}."))
    if outcome.sweep.baseline_axes and (lone := sum(point.point.baseline is None for point in outcome.points)):
        said.append(("warning", f"The grid has no baseline for {lone:,} of its points, so they have no verdict."))
    return said
