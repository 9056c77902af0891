"""Keeps the findings that end a run, so that a rerun with the same records need not work them out again."""

from collections.abc import Callable

from warpsweep.analysis.outcome import StudyOutcome
from warpsweep.errors import describe_os_error
from warpsweep.model.stored import Stored
from warpsweep.report.stamp import edition
from warpsweep.report.terminal import describe_findings
from warpsweep.store.files import CorruptError, digest, load_if_present, save
from warpsweep.store.folder import Results


class _Kept(Stored):
    digest: str
    lines: list[str]


def kept_findings(results: Results, outcome: StudyOutcome, tell: Callable[[str], None]) -> list[str]:
    """The file only saves work, so a damaged one or a full disk must not change how the run ends."""
    wanted = _digest_of(outcome)
    try:
        kept = load_if_present(results.findings_file, _Kept)
    except (CorruptError, OSError):
        kept = None
    if kept is None or kept.digest != wanted:
        kept = _Kept(digest=wanted, lines=describe_findings(outcome.selected))
        try:
            save(results.findings_file, kept, durable=False)
        except OSError as error:
            tell(f"The findings are not kept for the next run. {describe_os_error(error)}.")
    return kept.lines


def _digest_of(outcome: StudyOutcome) -> str:
    """With the numbers, since a pattern may read them from a log."""
    runs = [
        (run.name, run.status, [metric.value for metric in run.metrics.values()])
        for sweep in outcome.selected
        for point in sweep.points
        for run in point.history.runs
    ]
    return digest([edition(), outcome.study.model_dump_json(), runs])
