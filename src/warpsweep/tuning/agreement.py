"""Finds the settings whose answer differs from that of their group, by the metrics that have `agree`."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from warpsweep.model.study import StudySweep

_FEWEST_FOR_A_MEDIAN = 3


@dataclass(frozen=True)
class Consensus:
    metric: str
    tolerance: float
    value: float
    source: str
    # Without it, nothing says which answer is the right one.
    has_majority: bool = True

    def objection_to(self, values: Sequence[float]) -> str:
        """Empty if every run agrees: a race may show in one run alone."""
        if values and not self.has_majority:
            return f"The settings disagree on {self.metric}, and most have no value in common. Name a 'baseline'."
        if wrong := [value for value in values if not _agree(value, self.value, self.tolerance)]:
            return f"Its {self.metric} of {wrong[0]:.12g} does not agree with {self.value:.12g}, {self.source}."
        return ""


def _agree(one: float, other: float, tolerance: float) -> bool:
    return abs(one - other) <= tolerance * max(abs(one), abs(other))


def consensus_of(
    metric: str, tolerance: float, values: Mapping[str, Sequence[float]], baseline: str | None
) -> Consensus | None:
    """`values` has those of each setting's runs. None where they are too few to say."""
    medians = {setting: statistics.median_low(own) for setting, own in values.items() if own}
    if baseline is not None and baseline in medians:
        return Consensus(metric, tolerance, medians[baseline], "that of the baseline")
    if len(medians) < _FEWEST_FOR_A_MEDIAN:
        return None

    def support(centre: float) -> int:
        return sum(_agree(value, centre, tolerance) for value in medians.values())

    centre = max(statistics.median_low(medians.values()), statistics.median_high(medians.values()), key=support)
    source = "the median of its group"
    return Consensus(metric, tolerance, centre, source, has_majority=2 * support(centre) > len(medians))


def objections_in(sweep: StudySweep, metric: str, values: Mapping[str, Sequence[float]]) -> dict[str, str]:
    """Of a grid, by id. A group has one baseline, or else the same `group_axes`."""
    groups: dict[tuple[str | None, object], list[str]] = {}
    for point in sweep.points:
        shared = () if sweep.baseline_axes else tuple(map(point.params.get, sweep.group_axes))
        if point.baseline or not sweep.baseline_axes:
            groups.setdefault((point.baseline, shared), []).append(point.id)
    objections: dict[str, str] = {}
    for (baseline, _), members in groups.items():
        own = {member: values.get(member, ()) for member in members}
        if consensus := consensus_of(metric, sweep.agreements[metric], own, baseline):
            objections |= {key: why for key in members if (why := consensus.objection_to(own[key]))}
    return objections
