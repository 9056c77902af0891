"""A comparison of two results folders, as text and as a page."""

import os
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest
from pathlib import Path

from warpsweep.analysis.comparisons.folders import Change, FolderComparison
from warpsweep.analysis.dataset import PointOutcome
from warpsweep.analysis.findings.finding import ratio_of
from warpsweep.report.details import LogEnd, log_end
from warpsweep.report.html import environment
from warpsweep.report.problems import group_problems, name_of
from warpsweep.report.tables.comparison import changes_table, differences_table, listed_table
from warpsweep.report.terminal import aligned
from warpsweep.report.verdicts import column_notation, explain
from warpsweep.report.wording import with_unit
from warpsweep.stats.verdicts import Verdict
from warpsweep.text import printable
from warpsweep.units import plural

_MOST_LINES, _MOST_LOGS, _MOST_NAMED = 40, 20, 3
HEAD = ("point", "metric", "A", "B", "change", "95% interval", "verdict", "")
_WORST_FIRST: tuple[Verdict | None, ...] = ("worse", None, "better", "unclear", "same")


def _ordered(comparison: FolderComparison) -> list[Change]:
    """The worst first. Large undecided changes follow the regressions, so that a cut table has them."""
    places = {id(change): place for place, change in enumerate(comparison.undecided)}
    return sorted(
        comparison.changes,
        key=lambda change: (
            not change.is_regression,
            places.get(id(change), len(places)),
            _WORST_FIRST.index(change.verdict),
            -change.size,
        ),
    )


def point_lists(comparison: FolderComparison) -> dict[str, list[PointOutcome]]:
    found = {
        "Was ok, and is not now": comparison.broken,
        "Lacks a metric or a row that it had, or has it in a unit that does not convert": list(
            dict.fromkeys(point for point, _ in comparison.lost)
        ),
        "Disturbed on either side, as its own report explains": comparison.disturbed,
        "Is ok now, and was not": comparison.fixed,
        "Only in A": comparison.only_before,
        "Only in B": comparison.only_after,
    }
    return {title: points for title, points in found.items() if points}


def caveat(comparison: FolderComparison) -> str:
    threshold = comparison.threshold * 100
    return (
        "The two sides were not interleaved, so the machine may have drifted between them. A change counts only if it "
        f"is above {threshold:g}% and, allowing for all comparisons, surely above {threshold / 2:g}%."
    )


def _headline(comparison: FolderComparison) -> str:
    counts = Counter(change.verdict for change in comparison.changes)
    parts = [f"{counts[verdict]:,} {verdict or 'changed'}" for verdict in _WORST_FIRST if counts[verdict]]
    parts += [f"{plural(len(comparison.broken), 'point')} no longer ok"] if comparison.broken else []
    parts += [f"{name} is lost" for name in dict.fromkeys(name for _, name in comparison.lost)]
    found = "No regression is shown"
    if comparison.has_regressed:
        found = "A regression"
    elif counts.keys() == {"unclear"}:
        found = "Nothing could be judged"
    elif comparison.grossly_undecided:
        found = "A regression cannot be ruled out"
    return f"{found}: {', '.join(parts)}."


def _details(comparison: FolderComparison) -> str:
    worse = sorted(
        (change for change in comparison.changes if change.verdict == "worse"), key=lambda change: -change.size
    )
    text = _moves(worse)
    if changed := [change for change in comparison.changes if change.is_regression and change.verdict is None]:
        text += f"{_moves(changed)} Without a 'better' in the config, a change either way counts."
    if changes := comparison.undecided:
        share = f"{100 * comparison.threshold:g}%"
        text += f" {plural(len(changes), 'change')} beyond {share} could not be decided."
        text += _moves(changes, is_sure=False)
    return text


def conclusion(comparison: FolderComparison) -> str:
    return _headline(comparison) + _details(comparison)


def _moves(changes: Sequence[Change], *, is_sure: bool = True) -> str:
    text = "".join(f" {_move(change, is_sure)}" for change in changes[:_MOST_NAMED])
    return text + f" The table has {len(changes) - _MOST_NAMED:,} more." * (len(changes) > _MOST_NAMED)


def _move(change: Change, is_sure: bool) -> str:
    point, name = change.point, change.after.metric
    label = change.labels.get(name)
    has_risen = change.after.summary.median > change.before.summary.median
    verb = ("rose" if has_risen else "fell") if is_sure else "went"
    where = point.sweep.name + f" with {change.setting}" * bool(change.setting)
    return f"In {where}, {f'the {label}' if label else name} {verb} from {' to '.join(_medians(change))}."


def _medians(change: Change) -> list[str]:
    return [with_unit(series.summary.median, series.unit) for series in (change.before, change.after)]


def _listed(values: Sequence[str]) -> str:
    return ", ".join([*values[:3], *(["..."] if values[3:] else [])]) or "none"


def table_rows(comparison: FolderComparison, most: int) -> list[Sequence[str]]:
    rows: list[Sequence[str]] = []
    notation = column_notation(ratio_of(change).value for change in comparison.changes)
    for change in _ordered(comparison)[:most]:
        ratio = notation(change.contrast.ratio) if change.contrast else ""
        judgement = (
            " to ".join(map(notation, change.interval or ())),
            change.verdict or "changed",
            explain(change.verdict, change.contrast, change.runs_needed),
        )
        rows.append((change.name, change.after.metric, *_medians(change), ratio, *judgement))
    return rows


def difference_lines(comparison: FolderComparison) -> list[str]:
    return [f"{found.what}: {_listed(found.before)} -> {_listed(found.after)}" for found in comparison.differences]


def as_text(comparison: FolderComparison) -> str:
    changes = comparison.changes
    lines = aligned([HEAD, *table_rows(comparison, _MOST_LINES)]) if changes else []
    lines += [f"... and {len(changes) - _MOST_LINES:,} more"] if len(changes) > _MOST_LINES else []
    for title, points in point_lists(comparison).items():
        named = [(name_of(point), point.status, point.reason_and_cause) for point in points[:10]]
        lines += ["", f"{title} ({len(points):,}):", *(f"  {line}" for line in aligned(named))]
    if comparison.differences:
        lines += ["", "What differs:", *(printable(f"  {line}") for line in difference_lines(comparison))]
    return "\n".join([*lines, "", caveat(comparison), printable(conclusion(comparison))])


def _logs(points: Sequence[PointOutcome], folder: Path) -> list[tuple[PointOutcome, LogEnd]]:
    """The first of each cause before any other. The links lead from `folder`."""
    by_cause = [problem.points for problem in group_problems(point for point in points if point.problem)]
    logs = []
    for point in islice(filter(None, chain.from_iterable(zip_longest(*by_cause))), _MOST_LOGS):
        if point.problem and (end := log_end(point, point.problem)):
            root = point.history.results.root
            path = end.path and os.path.relpath(root / end.path, folder)
            logs.append((point, replace(end, path=path, command=f"{end.command} --results {shlex.quote(str(root))}")))
    return logs


def as_page(comparison: FolderComparison, before: str, after: str, folder: Path) -> str:
    """For a page in `folder`."""
    lists = [
        (listed_table(f"points-{number}", title, points), _logs(points, folder))
        for number, (title, points) in enumerate(point_lists(comparison).items(), start=1)
    ]
    # A point that no longer runs is worse than any change.
    first = 1 if comparison.broken else 0
    tables = [*lists[:first], (changes_table(_ordered(comparison)), []), *lists[first:]]
    return (
        environment()
        .get_template("compare.html")
        .render(
            comparison=comparison,
            before=before,
            after=after,
            tables=[*tables, (differences_table(comparison.differences), [])],
            headline=_headline(comparison),
            details=_details(comparison),
            caveat=caveat(comparison),
        )
    )
