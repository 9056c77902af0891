"""The parts of runs' manifests that make no point stale, and that a reader must therefore be told of."""

from collections.abc import Iterable, Iterator

from warpsweep.analysis.dataset.points import PointOutcome
from warpsweep.model.manifest import Manifest


def _of_each_run(points: Iterable[PointOutcome]) -> Iterator[list[Manifest]]:
    """Timed runs that name the same manifests count once."""
    holders = {run.manifests: point.history.results for point in points for run in point.timed}
    return (list(filter(None, map(results.manifest, ids))) for ids, results in holders.items())


def recorded_values(points: Iterable[PointOutcome]) -> dict[str, set[str]]:
    """For each file of the system or of a node alone, and each variable set there: the values that runs saw."""
    values: dict[str, set[str]] = {}
    for manifests in _of_each_run(points):
        # One run may use two files of one name, such as its build's and its own.
        of_run: dict[str, set[str]] = {}
        for name, value in (item for manifest in manifests for item in manifest.recorded.items()):
            of_run.setdefault(name, set()).add(value)
        for name, own in of_run.items():
            values.setdefault(name, set()).add(" and ".join(sorted(own)))
    return values


def unwatched(point: PointOutcome) -> list[str]:
    return [text for manifests in _of_each_run([point]) for manifest in manifests for text in manifest.unwatched]
