"""The tables of changes: at commits, and across a point's revisions."""

from collections.abc import Sequence
from dataclasses import replace

from warpsweep.analysis.changes.sequences import Change
from warpsweep.analysis.findings import Facts
from warpsweep.model.commits import COMMIT, Commit
from warpsweep.report.sentences.changes import commit_range, short_subject, time_of, what_differed
from warpsweep.report.tables.cells import (
    BLANK,
    Cell,
    Notation,
    Table,
    name_cell,
    number_cell,
    point_cell,
    prose_cell,
    table_of,
    text_cell,
)
from warpsweep.report.verdicts import column_notation

_CAUSE, _FIRST_SEEN = "this commit changed it", "the change first shows here"


def commit_cell(commit: Commit, position: int) -> Cell:
    """It sorts in the commits' order."""
    return Cell(
        commit.short, f"{commit.date} {short_subject(commit)}", "value commit", plain=str(position), exact=commit.hash
    )


def commit_notes(facts: Facts) -> dict[int, str]:
    """By the id of a series. A verdict is against the baseline, so all commits after a bad one are worse too."""
    notes = {}
    for line in (line for line in facts.commit_lines if line.series.metric == facts.main):
        for change in line.changes or ():
            step = change.change.step
            notes[id(change.at.series)] = _CAUSE if change.suspects == 1 else _FIRST_SEEN
            later = line.members[step.at + 1 : step.end]
            notes |= {id(member.series): f"like {change.at.commit.short}" for member in later}
    return notes


def with_note(verdict: Cell, note: str) -> Cell:
    return replace(verdict, note="; ".join(filter(None, [note, verdict.note])))


def is_at_a_change(row: Sequence[Cell]) -> bool:
    return any(cell.note.startswith((_CAUSE, _FIRST_SEEN)) for cell in row)


def _change_cells(change: Change, notation: Notation) -> list[Cell]:
    return [number_cell(change.ratio, notation), Cell(change.verdict or "changed", kind="status")]


def commit_changes_table(facts: Facts) -> Table:
    found = [
        (view, line, change) for view in facts.views for line in view.commit_lines for change in line.changes or ()
    ]
    notation = column_notation(change.change.ratio.value for *_, change in found)
    rows = [
        [
            commit_cell(change.at.commit, change.at.position),
            point_cell(str(view.where(line.others, line.series, [COMMIT])), line.others),
            name_cell(line.series.metric, facts.sweep.labels),
            *_change_cells(change.change, notation),
            BLANK if change.suspects == 1 else text_cell(commit_range(change)),
        ]
        for view, line, change in found
    ]
    head = [*map(text_cell, ("commit", "with", "metric")), Cell("change", unit="ratio")]
    head += map(text_cell, ("verdict", "the cause is in"))
    caption = "Each change compares the level after the commit with the level before it."
    return table_of("changes", "Changes at commits", head, rows, caption, files=("changes.tsv",))


def history_table(facts: Facts) -> Table:
    found = [(line, change) for line in facts.revision_lines for change in line.changes or ()]
    notation = column_notation(change.change.ratio.value for _, change in found)
    rows = [
        [
            text_cell(time_of(change.at), change.at.commit),
            point_cell(line.label, line.revisions[-1].point.params),
            name_cell(line.series.metric, facts.sweep.labels),
            *_change_cells(change.change, notation),
            prose_cell(what_differed(change)),
        ]
        for line, change in found
    ]
    rows.sort(key=lambda row: row[0].text, reverse=True)
    head = [*map(text_cell, ("since (UTC)", "point", "metric")), Cell("change", unit="ratio")]
    head += map(text_cell, ("verdict", "what differed"))
    caption = (
        "Revisions were measured at different times, so the intervals allow for drift, and only changes above 5% "
        "count. 'warpsweep history' lists all revisions."
    )
    return table_of("history", "Changes between revisions", head, rows, caption)
