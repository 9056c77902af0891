"""Answers the executor plugin's status queries, so that it never waits for a job that cannot end.

Left alone, the plugin waits for ever on a job that was preempted, that squeue has forgotten, or that can never
start. Here each of those gets a result that says so, and counts as complete: the workflow reads the result, and
decides what to submit next.
"""

import time

from warpsweep.execution.slurm.cluster import read_cluster
from warpsweep.execution.slurm.commands import QueuedJob, SlurmError, call, queue
from warpsweep.model.job import JobResult, JobSpec
from warpsweep.store.files import load, save
from warpsweep.store.folder import Results
from warpsweep.store.job_folder import JobFolder

FORGOTTEN = "FORGOTTEN"
REFUSED = "REFUSED"
HELD = "HELD"
# Pending reasons that remain when other jobs end, so the job would wait for ever.
_PERMANENT_REASONS = (
    *("AccountNotAllowed", "BadConstraints", "InvalidAccount", "InvalidQOS", "QOSNotAllowed"),
    *("PartitionNodeLimit", "PartitionTimeLimit", "MaxMemPerLimit"),
)
# What Slurm says until its scheduler has looked at the job, by default once a minute. The true reason may be harmless.
_PROVISIONAL = "PartitionConfig"
_PROVISIONAL_S = 150
_WAITS_FOR_NODES = ("ReqNodeNotAvail", "NodeDown", "Nodes required")


def _will_never_start(reason: str, folder: JobFolder) -> bool:
    if reason == _PROVISIONAL:
        return time.time() - folder.slurm_id.stat().st_mtime > _PROVISIONAL_S
    over_a_limit = reason.startswith(("QOSMax", "AssocMax")) and ("PerJob" in reason or "PerNode" in reason)
    return reason in _PERMANENT_REASONS or over_a_limit or reason.startswith("QOSMin")


def _lost_node(folder: JobFolder) -> str | None:
    """The job's named node, if it is out of service. A reservation gives the same pending reason, but is temporary."""
    if (name := load(folder.spec, JobSpec).known_tasks[0].hardware.node) is None:
        return None
    try:
        partitions = read_cluster().partitions.values()
    except SlurmError:  # The controller is unreachable, and the plugin asks again.
        return None
    return (
        name
        if any(node.name == name and not node.in_service for partition in partitions for node in partition.nodes)
        else None
    )


def statuses(results: Results, invocation: str) -> str:
    """Lines of `id|STATE` for the jobs of one invocation, and for this user's other jobs."""
    # Ids first: a job that is submitted in between must not look forgotten.
    ours = {path.read_text(): JobFolder(path.parent) for path in results.jobs.glob(f"{invocation}-*/slurm_id")}
    try:
        listed = {job.slurm_id: job for job in queue()}
    except SlurmError:
        # The controller is unreachable. Its jobs run on, and the plugin asks again.
        return "".join(f"{slurm_id}|RUNNING\n" for slurm_id in ours)
    states = {slurm_id: job.state for slurm_id, job in listed.items()}
    states |= {slurm_id: _state(folder, listed.get(slurm_id)) for slurm_id, folder in ours.items()}
    return "".join(f"{slurm_id}|{state}\n" for slurm_id, state in states.items())


def _state(folder: JobFolder, job: QueuedJob | None) -> str:
    if job is None:
        ending = FORGOTTEN
    elif job.has_ended:
        ending = job.state
    elif job.state == "PENDING" and _will_never_start(job.reason, folder):
        call("scancel", job.slurm_id)
        ending = f"{REFUSED} ({job.reason})"
    elif job.state == "PENDING" and job.reason.startswith(_WAITS_FOR_NODES) and (node := _lost_node(folder)):
        call("scancel", job.slurm_id)
        ending = f"{REFUSED} (the node {node} is down or drained)"
    elif job.state == "PENDING" and "requeued held" in job.reason.replace("_", " "):
        call("scancel", job.slurm_id)
        ending = HELD
    else:
        return "RUNNING"
    # A job that completed has written its own result, and Snakemake waits until that shows.
    wrote_its_own = job is not None and job.state == "COMPLETED" and job.job_id == folder.path.name
    if not wrote_its_own and not folder.result.exists():
        save(folder.result, JobResult(ended="cut off", slurm_state=ending))
    return "COMPLETED"
