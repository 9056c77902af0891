"""What differs between two results folders besides their numbers: the machine, the software and the config."""

from dataclasses import dataclass

from warpsweep.analysis.dataset import PointOutcome
from warpsweep.analysis.dataset.machines import machine_values
from warpsweep.analysis.dataset.manifests import recorded_values


@dataclass(frozen=True)
class Difference:
    what: str
    before: list[str]
    after: list[str]


def differences_between(before: list[PointOutcome], after: list[PointOutcome]) -> list[Difference]:
    old, new = _circumstances(before), _circumstances(after)
    # A system file that only one side used is no difference.
    old_system, new_system = recorded_values(before), recorded_values(after)
    for name in sorted(old_system.keys() & new_system.keys()):
        old[name], new[name] = old_system[name], new_system[name]
    return [
        Difference(what, sorted(old.get(what, ())), sorted(new.get(what, ())))
        for what in old | new
        if old.get(what) != new.get(what)
    ]


def _circumstances(points: list[PointOutcome]) -> dict[str, set[str]]:
    """What the runs ran on, how their metrics are read, and the parts of their revisions."""
    found = machine_values(run for point in points for run in point.timed)
    found["runs, whose wall_s, energy_j and start-up are not compared"] = {
        f"forks after {', '.join(sorted(point.preloaded))}" if point.preloaded else "fresh processes"
        for point in points
    }
    for metric in {metric for point in points for metric in point.point.goal.metrics}:
        if source := metric.formula or metric.key or metric.pattern:
            found.setdefault(f"the definition of {metric.name}", set()).add(source)
    for record in filter(None, (point.history.results.point_record(point.point.series) for point in points)):
        for name, part in record.revision_parts.items():
            found.setdefault(name, set()).add(part)
    return found
