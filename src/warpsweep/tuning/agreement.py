"""Finds the settings whose answer differs from that of their group, by the metrics that have `agree`."""

import statistics
from collections.abc import Collection, Mapping, Sequence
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
    centre, has_majority = _centre(medians.values(), tolerance)
    return Consensus(metric, tolerance, centre, "the median of its group", has_majority)


def _centre(answers: Collection[float], tolerance: float) -> tuple[float, bool]:
    """Their median, and whether most agree with it."""

    def support(centre: float) -> int:
        return sum(_agree(answer, centre, tolerance) for answer in answers)

    centre = max(statistics.median_low(answers), statistics.median_high(answers), key=support)
    return centre, 2 * support(centre) > len(answers)


@dataclass(frozen=True)
class GridAgreement:
    # By id, why a point's answer is wrong.
    objections: dict[str, str]
    # The axes that were taken to choose the problem, so that nothing was compared across them.
    problem_axes: list[str]


def agreement_in(sweep: StudySweep, metric: str, values: Mapping[str, Sequence[float]]) -> GridAgreement:
    """Of a grid. A group has one baseline, or else the same hardware and the same problem."""
    problem_axes = [] if sweep.baseline_axes else _problem_axes(sweep, sweep.agreements[metric], values)
    groups: dict[tuple[str | None, object], list[str]] = {}
    for point in sweep.points:
        shared = () if sweep.baseline_axes else tuple(map(point.params.get, [*sweep.group_axes, *problem_axes]))
        if point.baseline or not sweep.baseline_axes:
            groups.setdefault((point.baseline, shared), []).append(point.id)
    objections: dict[str, str] = {}
    for (baseline, _), members in groups.items():
        own = {member: values.get(member, ()) for member in members}
        if consensus := consensus_of(metric, sweep.agreements[metric], own, baseline):
            objections |= {key: why for key in members if (why := consensus.objection_to(own[key]))}
    return GridAgreement(objections, problem_axes)


def _problem_axes(sweep: StudySweep, tolerance: float, values: Mapping[str, Sequence[float]]) -> list[str]:
    """A setting leaves the answer as it is, but for a few wrong ones. Any other axis may be a problem's size."""
    answers = [(point.params, statistics.median_low(own)) for point in sweep.points if (own := values.get(point.id))]

    def lines_along(axis: str, fixed: Sequence[str]) -> list[list[float]]:
        """For each setting of `fixed`, an answer for each value of the axis."""
        lines: dict[object, dict[object, list[float]]] = {}
        for params, answer in answers:
            lines.setdefault(tuple(map(params.get, fixed)), {}).setdefault(params.get(axis), []).append(answer)
        return [list(map(statistics.median_low, line.values())) for line in lines.values() if len(line) > 1]

    def changes_the_answer(axis: str) -> bool:
        # No two points differ in a zipped axis alone.
        lines = lines_along(axis, [other for other in sweep.varied if other != axis]) or lines_along(axis, [])
        return bool(lines) and 2 * sum(_centre(line, tolerance)[1] for line in lines) <= len(lines)

    return [axis for axis in sweep.varied if axis not in sweep.group_axes and changes_the_answer(axis)]
