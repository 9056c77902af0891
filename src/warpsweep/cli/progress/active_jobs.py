"""The jobs of a results folder that run or wait, and the work that each has left."""

import os
import re
import statistics
from dataclasses import dataclass
from pathlib import Path

from warpsweep.execution.slurm.commands import call, parse_duration
from warpsweep.model.job import JobSpec
from warpsweep.model.stored import FORMAT, Stored
from warpsweep.store.files import load
from warpsweep.store.folder import Results
from warpsweep.store.history import History
from warpsweep.store.job_folder import JobFolder
from warpsweep.tuning.states import states_of

_NO_REASON = ("None", "")


@dataclass
class Job:
    name: str
    state: str
    is_on_cluster: bool
    has_started: bool
    nodes: str = ""
    limit_left_s: int | None = None
    now: str = ""
    runs: int = 0
    # The expected time, counting only the points that have been timed before.
    left_s: float = 0.0
    untimed_points: int = 0


def active_jobs(results: Results) -> list[Job]:
    """Raises SlurmError where jobs were submitted, and Slurm cannot say what has become of them."""
    folders = (JobFolder(spec.parent) for spec in sorted(results.jobs.glob("*/spec.json")))
    unfinished = [
        folder for folder in folders if not folder.result.exists() and load(folder.spec, Stored).format == FORMAT
    ]
    requests = (load(folder.spec, JobSpec).request for folder in unfinished if folder.slurm_id.exists())
    clusters = {request.cluster if request else None for request in requests}
    queued = {name: job for cluster in clusters for name, job in _queue(cluster).items()}
    snakemake_pid, jobs = _holder_of(results), []
    for folder in unfinished:
        job = queued.get(folder.path.name)
        if job is None and (snakemake_pid is None or folder.slurm_id.exists()):
            continue
        spec = load(folder.spec, JobSpec)
        # A job that adopts another is in the queue under that one's name.
        if job is None and (spec.snakemake_pid != snakemake_pid or spec.adopts):
            continue
        job = job or _outside_the_queue(folder, spec)
        job.now = progress.label if job.has_started and (progress := folder.read_progress()) else ""
        _add_work(job, spec, results)
        jobs.append(job)
    return sorted(jobs, key=lambda job: not job.has_started)


def _queue(cluster: str | None) -> dict[str, Job]:
    """This user's jobs, by the folder of their script."""
    listing = call(
        "squeue", "--noheader", "--all", f"--user={os.getuid()}", "--format=%i|%T|%r|%N|%L|%o", cluster=cluster
    )
    jobs = {}
    for row in (row for line in listing.splitlines() if len(row := line.split("|", 5)) == 6):
        slurm_id, state, reason, nodes, limit_left, script = row
        why = "" if reason in _NO_REASON else f" ({reason})"
        jobs[Path(script).parent.name] = Job(
            slurm_id,
            state.lower() + why,
            is_on_cluster=True,
            has_started=state != "PENDING",
            nodes=nodes,
            limit_left_s=parse_duration(limit_left),
        )
    return jobs


def _outside_the_queue(folder: JobFolder, spec: JobSpec) -> Job:
    if spec.request:
        why = f" ({reason})" if (reason := folder.why_waiting()) else ""
        return Job("", f"not submitted yet{why}", is_on_cluster=True, has_started=False)
    has_started = folder.progress.exists()
    state = "running" if has_started else "waiting"
    return Job(spec.id.rpartition("-")[2], state, is_on_cluster=False, has_started=has_started)


def _holder_of(results: Results) -> int | None:
    """The process whose run is using the folder. One that was killed leaves its line, but not its lock."""
    if not results.lock_file.exists():
        return None
    with results.lock_file.open() as file:
        try:
            os.lockf(file.fileno(), os.F_TEST, 0)
        except OSError:  # It is held, or the file system has no locks and the line is all there is to go by.
            holder = re.match(r"process ([0-9]+) ", file.read())
            return int(holder[1]) if holder else None
    return None


def _add_work(job: Job, spec: JobSpec, results: Results) -> None:
    for search in (state for own in spec.searches for state in states_of(results, own.sweep)):
        runs, each_s = search.runs_left(), search.typical_run_s
        job.runs += runs
        job.left_s += runs * (each_s or 0)
        job.untimed_points += bool(runs and not each_s)
    for task in spec.tasks:
        history = History(results, task.series, task.goal)
        work = history.work_left(spec.invocation, task.held_profilers)
        warmed = sum(run.kind == "warmup" and run.job == spec.id for run in history.runs)
        runs = len(work) + (max(0, task.warmup - warmed) if work.timed else 0)
        times = history.wall_times()
        job.runs += runs
        job.left_s += runs * statistics.median(times) if times else 0
        job.untimed_points += bool(runs and not times)
