"""Where a finding leads: to the plot that shows its claim, or else to the table that has its figures."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from warpsweep.analysis.findings import Finding, scaling
from warpsweep.report.findings.statements import Statement
from warpsweep.report.marks import AnyChart, Chart

# For a plot that is not drawn, by the first word of its name. Otherwise the table has the plot's name, or is `points`.
_TABLES = {"per": "models", "speedup": "speed-up", "slowdown": "slices", "commits": "changes"} | dict.fromkeys(
    ("trace", "timeline", "mpi"), "traces"
)


@dataclass(frozen=True)
class Link:
    kind: Literal["plot", "table", "evidence"]
    # A plot's place among the sweep's, or a table's name.
    target: int | str


def link_of(statement: Statement, charts: Sequence[AnyChart], tables: Collection[str]) -> Link | None:
    finding, name = statement.finding, statement.sentence.shown_in
    if name == "evidence":
        return Link("evidence", name)
    for place, chart in enumerate(charts):
        if chart.name == name and _shows(chart, finding):
            return Link("plot", place)
    is_of_a_fit = isinstance(finding, scaling.Crossover | scaling.MostlyFixedCost | scaling.CostPerUnit)
    wanted = ("fixed" if is_of_a_fit else name, _TABLES.get(name.partition("-")[0], name), "points")
    return next((Link("table", table) for table in wanted if table in tables), None)


def _shows(chart: AnyChart, finding: Finding) -> bool:
    """A plot fits lines along one axis only, and has room for only so many."""
    if not isinstance(chart, Chart):
        return True
    match finding:
        case scaling.Crossover() | scaling.MostlyFixedCost():
            return any(model.fit.fixed == finding.fixed for model in chart.models)
        case scaling.CostPerUnit():
            return any(model.fit.per_unit == finding.per_unit for model in chart.models)
        case scaling.Speedup():
            return any(mark.value == finding.speedup.value for mark in chart.marks)
        case scaling.SliceSlowdown():
            return any(mark.value == finding.slowdown.value for mark in chart.marks)
    return True
