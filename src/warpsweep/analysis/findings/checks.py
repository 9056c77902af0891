"""Findings that need no comparison: what was expected, what the evidence showed, and errors."""

from dataclasses import dataclass

from warpsweep.analysis.findings.facts import Facts, name_in_sweep
from warpsweep.analysis.findings.finding import Finding, Setting

# warpsweep's own labels, which it checks whether or not the config has the axis.
_OWN_LABELS = ("gpus", "mig", "mps", "ranks", "cpus", "cache", "gpu_type", "gpu_memory")
_ERRORS = "errors"


@dataclass(frozen=True)
class Expectations(Finding):
    checked: int
    failing: tuple[Setting, ...]


@dataclass(frozen=True)
class Discovery(Finding):
    """Verified evidence such as `path: POSIX`, which is not about an axis: it tells what the config left open."""

    label: str
    # The program's own sentences.
    details: tuple[str, ...]


@dataclass(frozen=True)
class ErrorCount(Finding):
    """A run that fails on its errors reports no count, so some points may be neither clean nor failing."""

    total: int
    clean: int
    failing: tuple[Setting, ...]


def expectations(facts: Facts) -> list[Finding]:
    checked = [point for point in facts.sweep.points if point.point.expect]
    if not checked or any(point.status == "pending" for point in checked):
        return []
    return [Expectations(len(checked), tuple(name_in_sweep(point) for point in checked if point.unmet))]


def discoveries(facts: Facts) -> list[Finding]:
    """The label that most points have comes first."""
    seen: dict[str, list[str]] = {}
    for point in (point for point in facts.sweep.points if point.metric_series):
        for label, detail in dict.fromkeys(
            (evidence.label, evidence.detail)
            for run in point.timed
            for evidence in run.evidence
            if evidence.verdict == "verified" and evidence.detail and ": " in evidence.label
        ):
            name, _, value = label.partition(": ")
            if name not in (*point.point.params, *_OWN_LABELS) and value not in point.point.params.values():
                seen.setdefault(label, []).append(detail)
    by_reach = sorted(seen.items(), key=lambda pair: -len(pair[1]))
    return [Discovery(label, tuple(dict.fromkeys(details))) for label, details in by_reach]


def errors(facts: Facts) -> list[Finding]:
    """Of a metric named `errors` that has no unit."""
    points = facts.sweep.points
    counts = [
        (point, max(own))
        for point in points
        if (
            own := [
                series.summary.max for series in point.metric_series if (series.metric, series.unit) == (_ERRORS, "")
            ]
        )
    ]
    failing = tuple(name_in_sweep(point) for point, most in counts if most > 0)
    clean = sum(point.status == "ok" and most <= 0 for point, most in counts)
    return [ErrorCount(len(points), clean, failing)] if failing or clean else []
