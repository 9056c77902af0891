"""What tells a finding from a like one in another sweep of the same program: the values that they hold fixed."""

from collections.abc import Hashable, Sequence

from warpsweep.analysis.dataset import SweepOutcome
from warpsweep.analysis.findings import axes, baselines, best, fleet, scaling, searches
from warpsweep.analysis.findings.finding import Finding, Setting
from warpsweep.units import Value, numeric


def _topic(finding: Finding) -> Hashable | None:
    """Findings of one topic give figures that a reader will hold against each other."""
    match finding:
        case scaling.AlongAxis():
            return "along", finding.series.metric, finding.axis
        case best.Headline():
            return "level", finding.metric
        case searches.Winner() | searches.LargestValue():
            return "level", finding.best.series.metric
        case fleet.ModelFinding():
            return finding.per or "level", finding.model.series.metric
        case axes.AxisEffect() | axes.NoAxisEffect():
            return "effect", finding.difference.series.metric, finding.difference.subject
        case baselines.GroupFinding() | baselines.NoGroupGains():
            return "baseline", finding.metric, finding.baseline
        case baselines.FrequentWinner():
            return "baseline", finding.gain.series.metric, finding.baseline
    return None


def fixed_values(sweep: SweepOutcome) -> dict[str, Value]:
    """The values that all points with a result have."""
    first, *rest = (
        [point.point.params for point in sweep.points if point.metric_series]
        or [point.params for point in sweep.sweep.points]
        or [{}]
    )
    return {axis: value for axis, value in first.items() if all(params.get(axis) == value for params in rest)}


def contexts_of(sweeps: Sequence[tuple[SweepOutcome, Sequence[Finding]]]) -> list[list[Setting]]:
    """For each finding of each sweep."""
    fixed = [fixed_values(sweep) for sweep, _ in sweeps]
    having: dict[Hashable, set[int]] = {}
    for place, (sweep, findings) in enumerate(sweeps):
        for topic in filter(None, map(_topic, findings)):
            having.setdefault((sweep.sweep.program, topic), set()).add(place)

    def context(place: int, finding: Finding) -> Setting:
        own, others = fixed[place], having.get((sweeps[place][0].sweep.program, _topic(finding)), set()) - {place}
        return Setting.of(
            own, [axis for axis in own if any(_differs(axis, own[axis], fixed[other]) for other in others)]
        )

    return [[context(place, finding) for finding in findings] for place, (_, findings) in enumerate(sweeps)]


def _differs(axis: str, value: Value, others: dict[str, Value]) -> bool:
    """Where the other sweep varies the axis or lacks it, a name is mostly a default, and only an amount is news."""
    return others[axis] != value if axis in others else numeric(value) is not None
