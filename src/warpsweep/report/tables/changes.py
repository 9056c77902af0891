"""The tables of changes: at commits, and across a point's revisions."""

from warpsweep.analysis.changes.sequences import Change
from warpsweep.analysis.findings import Facts
from warpsweep.model.commits import COMMIT, Commit
from warpsweep.report.sentences.changes import commit_range, short_subject, time_of, what_differed
from warpsweep.report.tables.cells import BLANK, Cell, Table, number_cell, prose_cell, table_of, text_cell
from warpsweep.report.verdicts import notation_for


def commit_cell(commit: Commit, position: int) -> Cell:
    """It sorts in the commits' order."""
    return Cell(commit.short, f"{commit.date} {short_subject(commit)}", "value", plain=str(position))


def _change_cells(change: Change) -> list[Cell]:
    ratio = change.ratio
    notation = notation_for(*filter(None, (ratio.value, ratio.low, ratio.high)))
    return [number_cell(ratio, notation), Cell(change.verdict or "changed", kind="status")]


def commit_changes_table(facts: Facts) -> Table:
    rows = [
        [
            commit_cell(change.at.commit, change.at.position),
            text_cell(str(view.where(line.others, line.series, [COMMIT]))),
            text_cell(line.series.metric),
            *_change_cells(change.change),
            BLANK if change.suspects == 1 else text_cell(commit_range(change)),
        ]
        for view in facts.views
        for line in view.commit_lines
        for change in line.changes or ()
    ]
    head = [*map(text_cell, ("commit", "with", "metric")), Cell("change", plain="ratio")]
    head += map(text_cell, ("verdict", "the cause is in"))
    caption = "A change compares the commits from there to the next change with those since the one before."
    return table_of("changes", "Changes", head, rows, caption, files=("changes.tsv",))


def history_table(facts: Facts) -> Table:
    rows = [
        [
            text_cell(time_of(change.at), change.at.commit),
            text_cell(line.label),
            text_cell(line.series.metric),
            *_change_cells(change.change),
            prose_cell(what_differed(change)),
        ]
        for line in facts.revision_lines
        for change in line.changes or ()
    ]
    rows.sort(key=lambda row: row[0].text, reverse=True)
    head = [*map(text_cell, ("since (UTC)", "point", "metric")), Cell("change", plain="ratio")]
    head += map(text_cell, ("verdict", "what differed"))
    caption = "Revisions were not interleaved, so only changes above 5% count. 'warpsweep history' lists all revisions."
    return table_of("history", "Changes in the history", head, rows, caption)
