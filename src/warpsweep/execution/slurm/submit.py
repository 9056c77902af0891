"""sbatch: a test of a request while planning, and the wrapper through which the executor plugin submits.

The wrapper does what the plugin cannot:
- it passes GRES types with `-` or `+`, and an account where there is no accounting database to check it;
- it waits while the controller is away or the user's queue is full;
- it submits the rule's command itself. The plugin would start Snakemake twice on the node, which reads
  the live Snakefile and config again, and it does not quote paths safely.
"""

import math
import re
import shlex
import sys
import time
from itertools import pairwise

from warpsweep.execution.slurm.accounting import Accounting
from warpsweep.execution.slurm.commands import SlurmError, call, queue
from warpsweep.masking import mask
from warpsweep.model.job import JobResult, JobSpec, Request
from warpsweep.store.files import replacing, save
from warpsweep.store.folder import Results
from warpsweep.store.job_folder import JobFolder

NOT_SUBMITTED = "NOT_SUBMITTED"
# The plugin puts the rule, which a module may rename, and its wildcard, our job's id, into the comment.
_OUR_COMMENT = re.compile(r"rule_\w+_wildcards_(\d{8}T\d{6}_\w+-[0-9.]+)")
_RETRY_FOR_S = 1800
_LONGEST_PAUSE_S = 30
# The plugin needs an id even for a job that was not submitted. Slurm's own stay far below this.
FIRST_PLACEHOLDER_ID = 10**12


def minutes(request: Request) -> int:
    return math.ceil(request.time_s / 60)


def memory_shares(request: Request) -> int:
    """Into how many parts its memory flag divides a node's memory."""
    if request.memory_flag == "mem-per-gpu" and request.gres:
        return int(request.gres.rpartition(":")[2])
    return request.cpus if request.memory_flag == "mem-per-cpu" else 1


def _flags_beyond_the_plugin(request: Request) -> list[str]:
    named = {"account": request.account}
    if request.gres and request.gpu_flag != "none":
        named[request.gpu_flag] = request.gres if request.gpu_flag == "gres" else request.gres.removeprefix("gpu:")
    if request.memory_mib and request.memory_flag != "none":
        named[request.memory_flag] = str(math.ceil(request.memory_mib / memory_shares(request)))
    return [f"--{name}={value}" for name, value in named.items() if value] + list(request.flags)


def why_refused(request: Request, accounting: Accounting) -> str | None:
    """Why Slurm would refuse the request, if it would."""
    named = {
        "partition": request.partition,
        "nodes": 1,
        "cpus-per-task": request.cpus,
        "time": minutes(request),
        "qos": request.qos,
        "constraint": request.constraint,
    }
    flags = [f"--{name}={value}" for name, value in named.items() if value]
    try:
        call("sbatch", "--test-only", *flags, *_flags_beyond_the_plugin(request), "--wrap=true")
    except SlurmError as error:
        return _lasting(error, request, accounting)
    return None


def _lasting(error: SlurmError, request: Request, accounting: Accounting) -> str | None:
    """The refusal, unless waiting can end it."""
    if not error.is_transient:
        return str(error)
    limit = accounting.exceeded_limit(str(error), request, request.account, request.qos, request.partition)
    return limit and f"{error}: {limit}"


def submit_for_plugin(results: Results, arguments: list[str]) -> str:
    """Return the Slurm id for the plugin to watch."""
    comment = next(value for flag, value in pairwise(arguments) if flag == "--comment")
    if (ours := _OUR_COMMENT.fullmatch(comment)) is None:  # A rule of the user's own.
        return call("sbatch", *arguments, stdin=sys.stdin.read(), sbatch_defaults=True)
    job_id = ours[1]
    folder = results.job(job_id)
    spec = folder.read_whole_spec()
    try:
        slurm_id = spec.adopts or _submit(folder, spec, arguments)
    except SlurmError as error:
        # Reported through the result, like any other job that did not finish, so that the rest goes on.
        folder.log.write_text(mask(f"{error}\n"))
        save(folder.result, JobResult(ended="cut off", slurm_state=NOT_SUBMITTED))
        slurm_id = str(FIRST_PLACEHOLDER_ID + int.from_bytes(job_id.encode()) % FIRST_PLACEHOLDER_ID)
    with replacing(folder.slurm_id) as draft:
        draft.write_text(slurm_id)
    return slurm_id


def _submit(folder: JobFolder, spec: JobSpec, arguments: list[str]) -> str:
    assert spec.request is not None
    flags = [
        word
        for before, word in pairwise(["", *arguments])
        if not word.startswith(("--gres=", "--wrap=", "--mem="))
        and word != "/dev/stdin"
        and "--mem" not in (before, word)
    ]
    flags += [*_flags_beyond_the_plugin(spec.request), "--open-mode=append"]
    flags.append(f"--output={str(folder.log).replace('%', '%%')}")
    command = [sys.executable, "-P", "-m", "warpsweep.runner", str(folder.path)]
    # Not /bin/sh: dash would drop the exported function `module`.
    folder.script.write_text(f"#!/usr/bin/env bash\nexec {shlex.join(command)}\n")
    give_up_at, pause_s = time.monotonic() + _RETRY_FOR_S, 0
    accounting = Accounting()
    while not Results(folder.results_root).stop_file(spec.invocation).exists() and spec.snakemake_is_alive():
        try:
            waiting = queue() if pause_s else []
            # An sbatch that timed out may have been accepted all the same.
            if accepted := [job.slurm_id for job in waiting if job.job_id == spec.id]:
                return accepted[0]
            if any(not job.has_ended for job in waiting):
                give_up_at = time.monotonic() + _RETRY_FOR_S
            slurm_id = _slurm_id_in(call("sbatch", *flags, str(folder.script)))
            folder.note_waiting("")
            return slurm_id
        except SlurmError as error:
            if refusal := _lasting(error, spec.request, accounting):
                raise SlurmError(refusal) from None
            if time.monotonic() > give_up_at:
                raise
            folder.note_waiting(mask(str(error)))
        pause_s = min(pause_s + 2, _LONGEST_PAUSE_S)
        time.sleep(pause_s)
    raise SlurmError("The workflow ended before this job could be submitted.")


def _slurm_id_in(output: str) -> str:
    """Sites add their own lines to what `sbatch --parsable` prints."""
    ids = [word for line in output.splitlines() if (word := line.partition(";")[0].strip()).isdecimal()]
    if not ids:
        raise SlurmError(f"sbatch gave no job id: {output.strip()}")
    return ids[-1]
