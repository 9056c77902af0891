"""Commits inside a range that do not build. A later run does not try them again."""

from collections.abc import Iterator

from warpsweep.model.study import StudySweep
from warpsweep.planning.state import PointState
from warpsweep.store.folder import Results
from warpsweep.store.history import History


def known_gaps(sweep: StudySweep, results: Results) -> Iterator[tuple[str, PointState]]:
    """By series. Only where another commit has built in the same run, since otherwise the toolchain may be at fault."""
    if sweep.commits is None:
        return
    histories = [(point, History(results, point.series, point.goal)) for point in sweep.points]
    with_a_build = {run.invocation for _, history in histories for run in history.runs}
    for point, history in histories:
        problem = history.problem()
        if problem and sweep.commits.is_gap(point.params, problem) and problem.invocation in with_a_build:
            yield point.series, PointState("gap", f"{problem.reason} To try it again: --config retry=all")
