"""Sentences on a sweep's runs. A warning says what was seen, and what to do."""

from collections.abc import Callable
from typing import Any

from warpsweep.analysis import disturbances
from warpsweep.analysis.findings import remarks
from warpsweep.analysis.findings.finding import Setting
from warpsweep.model.labels import Labels, capitalised
from warpsweep.report.sentences.figures import tolerance_of
from warpsweep.report.sentences.words import Words
from warpsweep.report.wording import listed

_ADVICE_FOR_THROTTLING = {
    "power cap": "That is no fault, but the speed then depends on the GPU and its power limit.",
    "heat": "Try another node, and tell the administrators.",
}


_UNSETTLED = {
    "falling": "The samples of {} had not settled: they still fall through the run.",
    "rising": "The samples of {} had not settled: they rise through the run.",
    "first": "The samples of {} had not settled: the first that counts is far from the rest.",
}


def remark_text(remark: remarks.Remark | disturbances.Disturbance, labels: Labels | None = None) -> str:
    if isinstance(remark, remarks.Disturbed):
        return remark_text(remark.disturbance, labels)
    wording, words = WORDING[type(remark)], Words(labels or Labels(), Setting())
    metric = words.metric(getattr(remark, "metric", ""))
    if isinstance(remark, remarks.NotSettled):
        return f"{_UNSETTLED[remark.how].format(metric)} {wording}"
    if isinstance(wording, str):
        return wording.format_map(vars(remark) | {"the_metric": metric})
    return wording(remark)


def checked(label: str, verdict: str, detail: str) -> str:
    """A label such as `cache: cold` is quoted from the config, and keeps its case."""
    return f"{label if ': ' in label else capitalised(label)} is {verdict}. {detail}"


def _throttled(sign: disturbances.Throttled) -> str:
    faulty = "The GPU or its power supply may be faulty: tell the administrators."
    return f"The GPU was throttled ({sign.cause}). {_ADVICE_FOR_THROTTLING.get(sign.cause, faulty)}"


def _several_clients(remark: remarks.SeveralClients) -> str:
    totals = " A _total adds up their own rates, which is right only if their timed parts overlap."
    return (
        "With several clients, each metric is the worst client's, or their mean if it has no direction. "
        f"runs_per_s is their total throughput.{totals * remark.has_totals}"
    )


def _different_systems(remark: remarks.DifferentSystems) -> str:
    named = [
        f"{name} ({' or '.join(values[:3])}{' or more' * (len(values) > 3)})" for name, values in remark.differences
    ]
    return (
        f"The runs differ in what their machines had: {listed(named, 5)}. That may be part of a gap between them. "
        "To rule it out, measure them on one machine, with --forceall."
    )


def _precision_not_reached(remark: remarks.PrecisionNotReached) -> str:
    limit = "'max' or 'budget'" if remark.has_budget else "'max'"
    return f"The runs reached {limit} before the precision of {tolerance_of(remark.precision)}."


# A text is filled in with the remark's fields, and with its metric in words.
WORDING: dict[type, str | Callable[[Any], str]] = {
    remarks.ProgramNote: "{text}",
    remarks.ProfilerNote: "{text}",
    remarks.CheckedLabel: lambda remark: checked(remark.label, remark.verdict, remark.detail),
    remarks.SeveralJobs: (
        "The runs come from {jobs:,} jobs. Only runs of one job were interleaved on the same hardware."
    ),
    remarks.SeveralClients: _several_clients,
    remarks.Forked: lambda remark: (
        f"Each run is a fork of a process that has imported {listed(remark.modules, 5)}. "
        "The wall time, the energy and start-up times leave those imports out."
    ),
    remarks.FirstClientTraced: "Of several clients, the first is traced.",
    remarks.NotInterleaved: "A point with a service takes its runs in a row, not in rounds with the others.",
    remarks.UncheckedStoredRuns: (
        "An earlier version stored these numbers, and their logs are gone. It may have read only part of a number "
        "such as 1.25e+03. If the program prints any like that, use --forceall."
    ),
    remarks.MissingMetric: "No run has reported the metric '{metric}'.",
    remarks.MissingAxis: "The config names '{name}', but it is no axis, and no run has reported it.",
    remarks.NoBaselineRow: "No run has the baseline of {row_count:,} of the rows, so they have no verdict.",
    remarks.RowLacksRuns: "Some runs lack a row, or one of its metrics, so it has fewer runs than its point.",
    remarks.NotSettled: "If that is a warm-up, raise 'skip', and take more steps.",
    remarks.OtherUnit: lambda remark: (
        f"Some runs give {remark.metric} {f'in {remark.unit}' if remark.unit else 'with no unit'}, unlike most. "
        "They are in summary.tsv, and in no comparison or plot. Give the metric a 'unit' if they convert."
    ),
    remarks.DifferentCpus: lambda remark: f"The runs come from different CPUs: {', '.join(remark.cpus)}.",
    remarks.DifferentSystems: _different_systems,
    remarks.Unwatched: "{text} If you change a file that is not watched, measure again with --forceall.",
    remarks.NoBaseline: "The grid has no baseline for {point_count:,} of its points, so they have no verdict.",
    remarks.OtherDeviceThanBaseline: (
        "A point ran on {device}, and its baseline on {baseline_device}, so their ratio is not the setting's alone. "
        "Measure them together, with --forceall."
    ),
    remarks.OtherSiteThanBaseline: "A point and its baseline show runs from different sites, so there is no ratio.",
    remarks.FailedProfile: "No {profiler} profile: {reason}",
    remarks.HeavyTracing: (
        "Tracing made the run over twice as long, so the trace's times are not those of the timed runs. "
        "Trace less, or only a range."
    ),
    remarks.DifferentNotes: "A point's runs differ in their notes. If its program has changed, use --forceall.",
    remarks.SomeRunsFailed: "Some runs went wrong, and do not count; timings.tsv has them.",
    remarks.PrecisionNotReached: _precision_not_reached,
    disturbances.Throttled: _throttled,
    disturbances.OtherGpuProcess: (
        "Another process was on the GPU. Measure again when it is free, "
        "or on a cluster with 'slurm: {{exclusive: true}}'."
    ),
    disturbances.BusyCpus: (
        "Other work kept much of the machine's CPUs busy. "
        "Measure again on an idle machine, or on a cluster with 'slurm: {{exclusive: true}}'."
    ),
    disturbances.BadFirstRun: (
        "In the first run, {the_metric} was much worse than in the rest, as when a cache fills. Raise 'warmup'."
    ),
    disturbances.Outliers: (
        "Some runs are outliers in {the_metric}. They still count, and widen the intervals. "
        "Look at timings.tsv, and add repeats."
    ),
    disturbances.Drift: (
        "There is a drift in {the_metric} from run to run. Points in the same rounds share it, so compare this one "
        "only with those. If the machine was warming up, raise 'warmup'."
    ),
}
