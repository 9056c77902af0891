"""A study's progress, findings and problems, as plain text."""

import os
from collections.abc import Sequence
from itertools import islice

from warpsweep.analysis.dataset import PointOutcome, SweepOutcome, count_outcomes, describe_counts, with_earlier_series
from warpsweep.model.run import Event, Run
from warpsweep.report.details import log_end, printed_nothing
from warpsweep.report.problems import group_problems, name_of
from warpsweep.text import printable
from warpsweep.units import plural

_MOST_CAUSES = 8
# A terminal has room for about this many findings.
_ON_A_SCREEN = 12


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [min(60, max(map(len, column))) for column in zip(*cells, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in cells]


def _log_tail(point: PointOutcome, run: Run | Event | None) -> list[str]:
    if run is None or (found := log_end(point, run)) is None:
        return []
    is_explained = run is point.problem and point.cause
    lines = [] if is_explained else [line for line in found.text.splitlines() if line != run.reason][-3:]
    root = point.history.results.root
    place = os.path.relpath(root / found.path) if found.path else found.command
    return [*(printable(f"  | {line[:200]}") for line in lines), printable(f"  {place}")]


def _missing_profiles(sweeps: Sequence[SweepOutcome]) -> list[str]:
    by_cause: dict[tuple[str, str], list[tuple[PointOutcome, Run]]] = {}
    for point in (point for sweep in sweeps for point in sweep.points):
        for run in point.failed_profiles:
            by_cause.setdefault((run.kind, run.reason), []).append((point, run))
    lines = []
    for (point, run), *others in islice(by_cause.values(), _MOST_CAUSES):
        more = f" and {len(others):,} more" if others else ""
        lines += ["", printable(f"no {run.kind} profile: {name_of(point)}{more}"), printable(f"  {run.reason}")]
        lines += _log_tail(point, run)
    return lines


def _runs_wanted(point: PointOutcome) -> int:
    goal = point.point.goal
    if goal.adaptive is None:
        return goal.repeats
    return max(goal.repeats, len(point.timed)) if point.history.needs_no_extra_repeats else goal.adaptive.most


def describe_findings(sweeps: Sequence[SweepOutcome]) -> list[str]:
    """Those of the report."""
    measured = [sweep for sweep in map(with_earlier_series, sweeps) if sweep.metrics or sweep.searches]
    if not measured:
        return []
    # Imported late: they need NumPy, and most commands need only this module's helpers.
    from warpsweep.analysis.findings import facts_of, findings_of
    from warpsweep.report.findings.statements import leading, statements_of

    first = measured[0]
    study = (first.searches[0].results if first.searches else first.points[0].history.results).study()
    found = [(sweep, findings_of(facts_of(sweep, study.prices))) for sweep in measured]
    most = _ON_A_SCREEN if len(study.sweeps) == 1 else max(2, min(3, _ON_A_SCREEN // len(study.sweeps)))
    lines = []
    for sweep, statements in zip(measured, statements_of(found), strict=True):
        if statements:
            lines += ["", f"{sweep.sweep.name}: {sweep.sweep.question}".strip()]
            lines += [f"  {statement.sentence.text}" for statement in leading(statements, most)]
    return list(map(printable, lines))


def _runs_of(sweep: SweepOutcome) -> str:
    """A search has no set number of runs, and needs none of a point that it has stepped around."""
    if searches := [*sweep.searches, *sweep.bisections]:
        return "more to come" if any(search.has_work or search.interruption for search in searches) else "all done"
    runnable = [point for point in sweep.points if point.status not in ("skipped", "infeasible")]
    done = sum(min(len(point.timed), _runs_wanted(point)) for point in runnable)
    return f"{done:,} of {sum(map(_runs_wanted, runnable)):,}"


def describe_sweeps(sweeps: Sequence[SweepOutcome]) -> str:
    rows = [("sweep", "runs", "points")]
    rows += [(sweep.sweep.name, _runs_of(sweep), describe_counts(count_outcomes(sweep.points))) for sweep in sweeps]
    lines = aligned(rows) + describe_findings(sweeps)
    problems = group_problems(
        point for sweep in sweeps for point in sweep.points if point.problem or point.unmet or point.status == "skipped"
    )
    for problem in problems[:_MOST_CAUSES]:
        more = f" and {len(problem.points) - 1:,} more" if len(problem.points) > 1 else ""
        lines += [
            "",
            printable(f"{problem.title}: {name_of(problem.points[0])}{more}"),
            printable(f"  {problem.reason}"),
        ]
        if problem.cause:
            lines.append(printable(f"  | {problem.cause}"))
        else:
            others = (f"  {name_of(point)}: {own}" for point in problem.points if (own := problem.what_differs(point)))
            lines += map(printable, islice(others, _MOST_CAUSES))
        lines += _log_tail(problem.points[0], problem.points[0].problem)
        if problem.status != "skipped" and printed_nothing(problem.points[0], problem.points[0].problem):
            lines.append("  It printed nothing.")
    if len(problems) > _MOST_CAUSES:
        lines += ["", f"The report has {plural(len(problems) - _MOST_CAUSES, 'further cause')}."]
    return "\n".join(lines + _missing_profiles(sweeps))
