"""sbatch: a test of a request while planning, and the wrapper through which the executor plugin submits.

The wrapper does what the plugin cannot:
- it passes GRES types with `-` or `+`, and an account where there is no accounting database to check it;
- it waits while the controller is away or the user's queue is full;
- it submits the rule's command itself. The plugin would start Snakemake twice on the node, which reads
  the live Snakefile and config again, and it does not quote paths safely.
"""

import getpass
import math
import shlex
import sys
import time
from itertools import pairwise

from warpsweep.execution.slurm.commands import SlurmError, call, queue
from warpsweep.masking import mask
from warpsweep.model.job import JobResult, JobSpec, Request
from warpsweep.store.files import replacing, save
from warpsweep.store.folder import Results
from warpsweep.store.job_folder import JobFolder

NOT_SUBMITTED = "NOT_SUBMITTED"
# The plugin puts the rule and its wildcard, our job's id, into the comment.
_COMMENT_PREFIX = "rule_measure_wildcards_"
_RETRY_FOR_S = 1800
_LONGEST_PAUSE_S = 30


def minutes(request: Request) -> int:
    return math.ceil(request.time_s / 60)


def _flags_beyond_the_plugin(request: Request) -> list[str]:
    named = {"gres": request.gres, "account": request.account}
    return [f"--{name}={value}" for name, value in named.items() if value] + list(request.flags)


def why_refused(request: Request) -> str | None:
    """Why Slurm would refuse the request, if it would."""
    named = {
        "partition": request.partition,
        "nodes": 1,
        "cpus-per-task": request.cpus,
        "mem": request.memory_mib,
        "time": minutes(request),
        "qos": request.qos,
        "constraint": request.constraint,
    }
    flags = [f"--{name}={value}" for name, value in named.items() if value]
    try:
        call("sbatch", "--test-only", *flags, *_flags_beyond_the_plugin(request), "--wrap=true")
    except SlurmError as error:
        return None if error.is_transient else str(error)
    return None


def allowed(what: str) -> list[str]:
    """This user's accounts or QOS. Empty where there is no accounting database to ask."""
    try:
        listing = call("sacctmgr", "-nP", "show", "associations", f"user={getpass.getuser()}", f"format={what}")
    except SlurmError:
        return []
    return sorted(set(listing.replace(",", " ").split()))


def submit_for_plugin(results: Results, arguments: list[str]) -> str:
    """Return the Slurm id for the plugin to watch."""
    comment = next(value for flag, value in pairwise(arguments) if flag == "--comment")
    job_id = comment.removeprefix(_COMMENT_PREFIX)
    if job_id == comment:  # A rule of the user's own.
        return call("sbatch", *arguments, stdin=sys.stdin.read())
    folder = results.job(job_id)
    spec = folder.read_whole_spec()
    try:
        slurm_id = spec.adopts or _submit(folder, spec, arguments)
    except SlurmError as error:
        # Reported through the result, like any other job that did not finish, so that the rest goes on.
        folder.log.write_text(mask(f"{error}\n"))
        save(folder.result, JobResult(ended="cut off", slurm_state=NOT_SUBMITTED))
        slurm_id = str(10**12 + int.from_bytes(job_id.encode()) % 10**12)
    with replacing(folder.slurm_id) as draft:
        draft.write_text(slurm_id)
    return slurm_id


def _submit(folder: JobFolder, spec: JobSpec, arguments: list[str]) -> str:
    assert spec.request is not None
    flags = [word for word in arguments if not word.startswith(("--gres=", "--wrap=")) and word != "/dev/stdin"]
    flags += [*_flags_beyond_the_plugin(spec.request), "--open-mode=append"]
    flags.append(f"--output={str(folder.log).replace('%', '%%')}")
    command = [sys.executable, "-P", "-m", "warpsweep.runner", str(folder.path)]
    folder.script.write_text(f"#!/bin/sh\nexec {shlex.join(command)}\n")
    give_up_at, pause_s = time.monotonic() + _RETRY_FOR_S, 0
    while not Results(folder.results_root).stop_file(spec.invocation).exists() and spec.snakemake_is_alive():
        try:
            waiting = queue() if pause_s else []
            # An sbatch that timed out may have been accepted all the same.
            if accepted := [job.slurm_id for job in waiting if job.job_id == spec.id]:
                return accepted[0]
            if any(not job.has_ended for job in waiting):
                give_up_at = time.monotonic() + _RETRY_FOR_S
            return _slurm_id_in(call("sbatch", *flags, str(folder.script)))
        except SlurmError as error:
            if not error.is_transient or time.monotonic() > give_up_at:
                raise
        pause_s = min(pause_s + 2, _LONGEST_PAUSE_S)
        time.sleep(pause_s)
    raise SlurmError("The workflow ended before this job could be submitted.")


def _slurm_id_in(output: str) -> str:
    """Sites add their own lines to what `sbatch --parsable` prints."""
    ids = [word for line in output.splitlines() if (word := line.partition(";")[0].strip()).isdecimal()]
    if not ids:
        raise SlurmError(f"sbatch gave no job id: {output.strip()}")
    return ids[-1]
