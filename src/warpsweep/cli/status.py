"""`warpsweep status`: how far the sweeps are, which jobs are at work, and how long they need."""

from pathlib import Path

from warpsweep.analysis.dataset import read_outcome
from warpsweep.cli.progress.active_jobs import Job, active_jobs
from warpsweep.cli.progress.searches import search_rows
from warpsweep.execution.slurm.commands import SlurmError
from warpsweep.report.terminal import aligned, describe_sweeps
from warpsweep.store.folder import Results
from warpsweep.text import printable
from warpsweep.units import format_time, plural

_MOST_ROWS = 40


def print_status(root: Path) -> None:
    results = Results(root)
    study = results.study()
    outcome = read_outcome(results, study, shows_earlier_series=False)
    print(describe_sweeps(outcome.sweeps))
    for sweep in (sweep for sweep in outcome.sweeps if sweep.sweep.tuning):
        rows = aligned(search_rows([*sweep.searches, *sweep.bisections][:_MOST_ROWS]))
        print("", printable(f"The search of {sweep.sweep.name}:"), *(f"  {row}" for row in rows), sep="\n")
    for notice in (*study.notices, *results.damaged.values()):
        print(printable(notice))
    try:
        jobs = active_jobs(results)
    except SlurmError as error:
        print(f"\nThe queue cannot be shown. {printable(str(error))}")
        return
    if jobs:
        print("", *_table(jobs), "", _time_left(jobs), sep="\n")
    elif any(
        "pending" in sweep.counts or any(search.has_work for search in (*sweep.searches, *sweep.bisections))
        for sweep in outcome.selected
    ):
        print("\nNo job is running or waiting. Run the workflow again to go on.")


def _table(jobs: list[Job]) -> list[str]:
    header = ("job", "state", "nodes", "runs left", "time left", "limit left", "now")
    rows = [
        (
            job.name,
            job.state,
            job.nodes,
            f"{job.runs:,}",
            _estimate(job.left_s, [job]),
            _time(job.limit_left_s),
            job.now,
        )
        for job in jobs[:_MOST_ROWS]
    ]
    filled = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    more = [f"... and {plural(len(jobs) - _MOST_ROWS, 'further job')}"] if len(jobs) > _MOST_ROWS else []
    return aligned(list(zip(*filled, strict=True))) + more


def _time_left(jobs: list[Job]) -> str:
    if not any(job.is_on_cluster for job in jobs):
        said = f"Time left: {_estimate(sum(job.left_s for job in jobs), jobs)}."
    else:
        queued = ", and the wait in the queue" if not all(job.has_started for job in jobs) else ""
        said = f"Time left: {_estimate(max(job.left_s for job in jobs), jobs)} for the longest job{queued}."
    untimed = sum(job.untimed_points for job in jobs)
    return said + (f" No run has timed {plural(untimed, 'point')} yet." if untimed else "")


def _estimate(seconds: float, jobs: list[Job]) -> str:
    if not any(job.untimed_points for job in jobs):
        return f"about {_time(seconds)}"
    return f"over {_time(seconds)}" if seconds else "unknown"


def _time(seconds: float | None) -> str:
    """To two digits, since it is an estimate."""
    if seconds is None:
        return ""
    unit_s = 1 if seconds < 120 else 60 if seconds < 7200 else 360
    return format_time(max(1, round(seconds / unit_s)) * unit_s)
