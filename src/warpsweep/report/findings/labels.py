"""Findings that need no comparison: what was expected, what the evidence showed, and errors."""

from warpsweep.report.findings.finding import Facts, Finding
from warpsweep.report.wording import listed
from warpsweep.units import plural

# warpsweep's own labels, which it checks whether or not the config has the axis.
_OWN_LABELS = ("gpus", "mig", "mps", "ranks", "cpus", "cache", "gpu_type", "gpu_memory")
_MOST_DETAILS = 2
_ERRORS = "errors"


def expectations(facts: Facts) -> list[Finding]:
    held = [point for point in facts.sweep.points if point.point.expect]
    if not held or any(point.status == "pending" for point in held):
        return []
    failing = [point.label or point.sweep.name for point in held if point.unmet]
    if not failing:
        return [
            Finding(
                f"What the config expects holds for {'all ' * (len(held) > 1)}{plural(len(held), 'point')}.", "points"
            )
        ]
    text = f"What the config expects fails for {len(failing):,} of {plural(len(held), 'point')}: {listed(failing)}."
    return [Finding(text, "points")]


def discoveries(facts: Facts) -> list[Finding]:
    """Evidence such as `path: POSIX`, which is not about an axis: it tells what the config left open."""
    seen: dict[str, dict[str, list[str]]] = {}
    for point in (point for point in facts.sweep.points if point.metric_series):
        for label, detail in dict.fromkeys(
            (one.label, one.detail)
            for run in point.timed
            for one in run.evidence
            if one.verdict == "verified" and one.detail and ": " in one.label
        ):
            if label.partition(": ")[0] not in (*point.point.params, *_OWN_LABELS):
                seen.setdefault(label, {}).setdefault(detail, []).append(facts.label(point))
    by_reach = sorted(seen.values(), key=lambda details: -sum(map(len, details.values())))
    return [Finding(" ".join(list(details)[:_MOST_DETAILS]), "evidence") for details in by_reach]


def errors(facts: Facts) -> list[Finding]:
    """Of a count named `errors`. A run that fails on its errors reports none, so those without a count are told."""
    points = facts.sweep.points
    counts = [
        (point, max(own))
        for point in points
        if (own := [one.summary.max for one in point.metric_series if (one.metric, one.unit) == (_ERRORS, "")])
    ]
    if wrong := [point.label or point.sweep.name for point, most in counts if most > 0]:
        text = f"There were errors in {len(wrong):,} of {plural(len(points), 'point')}: {listed(wrong)}."
    elif not (clean := sum(point.status == "ok" for point, _ in counts)):
        return []
    elif clean < len(points):
        text = f"There were no errors in {clean:,} of {plural(len(points), 'point')}. The rest give no count."
    else:
        text = "There were no errors."
    return [Finding(text, "points")]
