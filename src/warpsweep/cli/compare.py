"""`warpsweep compare`: has anything got worse from one results folder to another?"""

import sys
from collections.abc import Sequence
from pathlib import Path

from warpsweep.analysis.comparisons.folders import compare_studies, with_takes_of
from warpsweep.analysis.dataset import StudyOutcome, read_outcome
from warpsweep.cli.metric_option import refuse_unknown_metrics
from warpsweep.errors import EXIT_FAILED, InputError
from warpsweep.model.study import Study
from warpsweep.report.comparison import as_page, as_text
from warpsweep.report.markdown.comparison import comparison_as_markdown
from warpsweep.stats.contrast import FEWEST_RUNS
from warpsweep.store.files import replacing
from warpsweep.store.folder import Results
from warpsweep.store.ownership import refuse_foreign
from warpsweep.text import printable
from warpsweep.units import parse_share


def _read(root: Path, *, judged: Study | None = None) -> StudyOutcome:
    """With `judged`, the folder is the reference for that study."""
    results = Results(root)
    if not results.study_file.is_file():
        raise InputError(f"{root} is no results folder: it has no study.json.")
    study = with_takes_of(judged, results.study()) if judged else results.study()
    # B is judged by its latest attempt, or a --forceall that failed would pass.
    outcome = read_outcome(results, study, shows_earlier_series=judged is not None)
    for problem in results.damaged.values():
        print(f"warpsweep: {printable(problem)}", file=sys.stderr)
    return outcome


def compare_folders(
    before: Path, after: Path, threshold: str, metrics: Sequence[str], page: Path | None, *, as_markdown: bool = False
) -> None:
    try:
        share = parse_share(threshold)
    except ValueError as error:
        raise InputError(f"--threshold: {error}") from None
    page = page or after / "compare.html"
    refuse_foreign(page, "Give --html another path.")
    new = _read(after)
    old = _read(before, judged=new.study)
    for root, study in ((before, old), (after, new)):
        points = [point for sweep in study.sweeps for point in sweep.points]
        known = {
            series.metric
            for point in points
            for own in (point.metric_series, *point.row_series.values())
            for series in own
        }
        refuse_unknown_metrics(root, metrics, known)
    comparison = compare_studies(old, new, share, metrics)
    # A gate that compares nothing must not pass.
    if not comparison.changes and not comparison.has_regressed:
        why = (
            "has a result in both"
            if comparison.shared
            else "has the same command or workload, and the same values, in both"
        )
        raise InputError(f"there is nothing to compare: no point {why}.")
    try:
        if as_markdown:
            sys.stdout.buffer.write(comparison_as_markdown(comparison, str(before), str(after), new).encode())
        else:
            print(f"A: {printable(str(before))}\nB: {printable(str(after))}\n\n{as_text(comparison)}")
        sys.stdout.flush()
    finally:
        # Also after `| head` has closed the pipe, or an older page would pass for this one.
        with replacing(page) as draft:
            draft.write_text(as_page(comparison, str(before), str(after), page.parent), encoding="utf-8")
    print(f"Page: {page}", file=sys.stderr if as_markdown else sys.stdout)
    if comparison.has_regressed:
        sys.exit(EXIT_FAILED)
    if not any(change.is_tested for change in comparison.changes):
        raise InputError(f"no point could be tested: that takes {FEWEST_RUNS} runs on each side. Raise 'repeats'.")
    if comparison.grossly_undecided:
        raise InputError("a result looks at least twice as bad, but is not sure. Add repeats, or print more digits.")
