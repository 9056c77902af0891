"""Answers the executor plugin's status queries, so that it never waits for a job that cannot end.

Left alone, the plugin waits for ever on a job that was preempted, that squeue has forgotten, or that can never
start. Here each of those gets a result that says so, and counts as complete: the workflow reads the result, and
decides what to submit next.
"""

import time

from warpsweep.execution.slurm.accounting import Accounting
from warpsweep.execution.slurm.cluster import Cluster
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
    *("AccountNotAllowed", "BadConstraints", "InvalidQOS", "QOSNotAllowed"),
    *("PartitionNodeLimit", "PartitionTimeLimit", "MaxMemPerLimit"),
)
# squeue gives some of those as a sentence.
_BARRED = ("not permitted to use this partition", "can't use this partition", "not in group permitted")
# What Slurm says until its scheduler has looked at the job, by default once a minute. The true reason may be harmless.
_PROVISIONAL = "PartitionConfig"
_PROVISIONAL_S = 150
_WAITS_FOR_NODES = ("ReqNodeNotAvail", "NodeDown", "Nodes required")


def _why_never(job: QueuedJob, folder: JobFolder, accounting: Accounting) -> str | None:
    """Why a pending job will never start, if so."""
    reason = job.reason
    if reason == _PROVISIONAL:
        return reason if time.time() - folder.slurm_id.stat().st_mtime > _PROVISIONAL_S else None
    if reason == "InvalidAccount":
        # Without accounting, Slurm 23.11 says this of any job that waits for the backfill scheduler.
        return reason if accounting.cluster and accounting.cluster.has_accounting else None
    over_a_limit = reason.startswith(("QOSMax", "AssocMax")) and ("PerJob" in reason or "PerNode" in reason)
    is_barred = any(words in reason.replace("_", " ") for words in _BARRED)
    if reason in _PERMANENT_REASONS or over_a_limit or is_barred or reason.startswith("QOSMin"):
        return reason
    if reason.startswith(_WAITS_FOR_NODES):
        return _lost_node(folder, accounting.cluster)
    if reason.startswith(("QOS", "Assoc", "Max")) and (request := load(folder.spec, JobSpec).request):
        limit = accounting.exceeded_limit(reason, request, job.account, job.qos, job.partition)
        return limit and f"{reason}: {limit}"
    return None


def _lost_node(folder: JobFolder, cluster: Cluster | None) -> str | None:
    """Whether the job's named node is out of service. A reservation gives the same pending reason, but ends."""
    name = load(folder.spec, JobSpec).known_tasks[0].hardware.node
    nodes = (node for partition in (cluster.partitions.values() if cluster else ()) for node in partition.nodes)
    is_lost = any(node.name == name and not node.in_service for node in nodes)
    return f"the node {name} is down or drained" if is_lost else None


def statuses(results: Results, invocation: str) -> str:
    """Lines of `id|STATE` for the jobs of one invocation, and for this user's other jobs.

    However many jobs there are, it asks Slurm each question once at most.
    """
    # Ids first: a job that is submitted in between must not look forgotten.
    ours = {path.read_text(): JobFolder(path.parent) for path in results.jobs.glob(f"{invocation}-*/slurm_id")}
    try:
        listed = {job.slurm_id: job for job in queue()}
    except SlurmError:
        # The controller is unreachable. Its jobs run on, and the plugin asks again.
        return "".join(f"{slurm_id}|RUNNING\n" for slurm_id in ours)
    accounting = Accounting()
    endings = {slurm_id: _ending(folder, listed.get(slurm_id), accounting) for slurm_id, folder in ours.items()}
    if hopeless := [job.slurm_id for job in listed.values() if endings.get(job.slurm_id) and not job.has_ended]:
        call("scancel", *hopeless)
    states = {slurm_id: job.state for slurm_id, job in listed.items()}
    for slurm_id, folder in ours.items():
        job, ending = listed.get(slurm_id), endings[slurm_id]
        states[slurm_id] = "COMPLETED" if ending else "RUNNING"
        # A job that completed has written its own result, and Snakemake waits until that shows.
        wrote_its_own = job is not None and job.state == "COMPLETED" and job.job_id == folder.path.name
        if ending and not wrote_its_own and not folder.result.exists():
            save(folder.result, JobResult(ended="cut off", slurm_state=ending))
        folder.note_waiting(job.reason if job and job.state == "PENDING" and job.reason != "None" else "")
    return "".join(f"{slurm_id}|{state}\n" for slurm_id, state in states.items())


def _ending(folder: JobFolder, job: QueuedJob | None, accounting: Accounting) -> str | None:
    """How the job has ended, or why it must. None while it may go on."""
    if job is None:
        return FORGOTTEN
    if job.state != "PENDING":
        return job.state if job.has_ended else None
    if why := _why_never(job, folder, accounting):
        return f"{REFUSED} ({why})"
    return HELD if "requeued held" in job.reason.replace("_", " ") else None
