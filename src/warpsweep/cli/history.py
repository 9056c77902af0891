"""`warpsweep history`: each point over its revisions, and where it changed."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from warpsweep.analysis.changes.revisions import RevisionLine, revision_lines
from warpsweep.analysis.dataset import SweepOutcome, read_outcome
from warpsweep.analysis.dataset.rows import row_views
from warpsweep.cli.metric_option import refuse_unknown_metrics
from warpsweep.errors import InputError, suggest
from warpsweep.report.sentences.changes import revision_change, time_of
from warpsweep.report.terminal import aligned
from warpsweep.report.verdicts import column_notation
from warpsweep.report.wording import median_of, with_interval, with_unit
from warpsweep.store.folder import Results
from warpsweep.text import printable
from warpsweep.units import parse_share, plural

_LATEST_SHOWN = 10


def print_history(root: Path, sweeps: Sequence[str], metrics: Sequence[str], threshold: str, *, whole: bool) -> None:
    try:
        share = parse_share(threshold)
    except ValueError as error:
        raise InputError(f"--threshold: {error}") from None
    results = Results(root)
    study = results.study()
    names = [sweep.name for sweep in study.sweeps]
    if absent := [name for name in sweeps if name not in names]:
        raise InputError(f"{root} has no sweep '{absent[0]}'. {suggest(absent[0], names)}")
    chosen = [sweep for sweep in read_outcome(results, study).sweeps if sweep.sweep.name in (sweeps or names)]
    known = {metric for sweep in chosen for view in (sweep, *row_views(sweep)) for metric in view.metrics}
    refuse_unknown_metrics(root, metrics, known)
    for problem in results.damaged.values():
        print(f"warpsweep: {printable(problem)}", file=sys.stderr)
    lines = [(sweep, line) for sweep in chosen for line in revision_lines(sweep, metrics, share)]
    if not lines:
        print("No point has comparable results in two revisions yet. Run again after a change, or with --forceall.")
        return
    for sweep, line in lines:
        print("\n".join(_describe(sweep, line, whole=whole)), end="\n\n")
    print(f"Revisions were not interleaved. A change counts if it is above {100 * share:g}%, and beyond their drift.")


def _describe(sweep: SweepOutcome, line: RevisionLine, *, whole: bool) -> Iterator[str]:
    revisions, unit = line.revisions, line.series.unit
    yield printable(f"{f'{sweep.sweep.name} {line.label}'.strip()}: {plural(len(revisions), 'revision')}")
    at = {found.change.step.at: found.change for found in line.changes or ()}
    notation = column_notation(change.ratio.value for change in at.values())
    rows = [("measured (UTC)", "commit", "runs", line.series.metric, "change")]
    for place, revision in enumerate(revisions):
        if whole or place == 0 or place >= len(revisions) - _LATEST_SHOWN or at.keys() & {place, place + 1}:
            median = with_interval(median_of(revision.series), lambda value: with_unit(value, unit))
            change = f"{notation(at[place].ratio.value)} {at[place].verdict or ''}" if place in at else ""
            rows.append((time_of(revision), revision.commit, str(len(revision.series.values)), median, change))
        elif rows[-1][0] != "...":
            rows.append(("...", "", "", "", ""))
    yield from (f"  {row}" for row in aligned(rows))
    if line.changes is None:
        yield "  The runs are too few to tell a change from noise."
    else:
        yield from [printable(f"  {revision_change(change, sweep.labels)}") for change in line.changes] or [
            "  No change is shown."
        ]
