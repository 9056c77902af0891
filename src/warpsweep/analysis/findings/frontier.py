"""The finding of a sweep whose `x` is a metric."""

from dataclasses import dataclass

from warpsweep.analysis.findings.facts import Facts
from warpsweep.analysis.findings.finding import Finding, Setting
from warpsweep.analysis.frontier import Position, frontier_of


@dataclass(frozen=True)
class Unbeaten(Finding):
    total: int
    # Along x.
    positions: tuple[tuple[Setting, Position], ...]


def unbeaten(facts: Facts) -> list[Finding]:
    frontier = frontier_of(facts.sweep)
    if not (frontier and frontier.unbeaten and frontier.positions[1:]):
        return []
    named = tuple((facts.where(position.point.params, position.x), position) for position in frontier.unbeaten)
    return [Unbeaten(len(frontier.positions), named)]
