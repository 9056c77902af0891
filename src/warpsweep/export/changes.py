"""The table with a row for each commit at which a metric changed."""

from warpsweep.analysis.changes.commits import CommitChange, commit_lines
from warpsweep.analysis.dataset import SweepOutcome
from warpsweep.export.rows import Cells, Table, row_of
from warpsweep.model.commits import COMMIT
from warpsweep.model.tables import TABLES


def changes_table(sweep: SweepOutcome) -> Table:
    changes = [change for line in commit_lines(sweep) for change in line.changes or ()]
    rows = [row_of(TABLES["changes"], change.at.point.params, _cells(change)) for change in changes]
    return Table("changes", list(dict.fromkeys([COMMIT, *sweep.axes])), rows)


def _cells(found: CommitChange) -> Cells:
    change, series = found.change, found.at.series
    return {
        "sweep": found.at.point.sweep.name,
        "metric": series.metric,
        "ratio": change.ratio.value,
        "ratio_low": change.ratio.low,
        "ratio_high": change.ratio.high,
        "verdict": change.verdict,
        "paired": change.step.contrast.is_paired,
        "range.after": found.after.hash,
        "range.until": found.until.hash,
        "commit.date": found.at.commit.date,
        "commit.subject": found.at.commit.subject,
        "gpu_model": series.gpu_model,
        "driver": series.driver,
    }
