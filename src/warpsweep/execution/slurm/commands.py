"""Runs Slurm's own commands."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from warpsweep.errors import InputError
from warpsweep.store.job_folder import JobFolder

# While the workflow runs, wrappers come first on PATH; this holds the PATH that finds the real commands.
REAL_PATH = "WARPSWEEP_REAL_PATH"
_TIMEOUT_S = 45
# The plugin starts the wrappers through /bin/sh, and dash drops exported functions, such as `module`.
KEPT_FUNCTION = "WARPSWEEP_FUNCTION_"
# All of Slurm's commands read the second. Only sbatch reads the first, and prefers it.
_CLUSTER_VARIABLES = ("SBATCH_CLUSTERS", "SLURM_CLUSTERS")
_TAKE_A_CLUSTER = ("sbatch", "scancel", "scontrol", "squeue")
# Defaults in these would change what a query lists, or make sbatch wait or submit several jobs.
_IGNORED_VARIABLES = ("SQUEUE_", "SCANCEL_", "SBATCH_ARRAY_INX", "SBATCH_WAIT", KEPT_FUNCTION, *_CLUSTER_VARIABLES)
# These do not change a measurement. Planning takes over some others, and the rest never reach a measuring job.
_BOOKKEEPING = tuple(f"SBATCH_{name}" for name in ("ACCOUNT", "QOS", "RESERVATION", "WCKEY", "REQUEUE", "NO_REQUEUE"))
_TRANSIENT_ERRORS = (
    "unable to contact slurm controller",
    "socket timed out",
    "did not answer",
    "temporarily un",
    "maxsubmit",
    "job submit limit exceeded",
    "grpsubmit",
    "job queue full",
)


class SlurmError(InputError):
    @property
    def is_transient(self) -> bool:
        """Whether a later retry can succeed: the controller is unreachable, or the user's queue is full."""
        return any(sign in str(self).lower() for sign in _TRANSIENT_ERRORS)


def chosen_cluster() -> str | None:
    return next(filter(None, map(os.environ.get, _CLUSTER_VARIABLES)), None)


def use_cluster(name: str) -> None:
    """From now on, this process and those that it starts talk to that cluster."""
    os.environ |= dict.fromkeys(_CLUSTER_VARIABLES, name)


def real_environment(*, sbatch_defaults: bool = False) -> dict[str, str]:
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_IGNORED_VARIABLES)
        and (sbatch_defaults or not name.startswith("SBATCH_") or name in _BOOKKEEPING)
    }
    kept = (value.partition("=") for name, value in os.environ.items() if name.startswith(KEPT_FUNCTION))
    environment |= {name: body for name, _, body in kept}
    if REAL_PATH in environment:
        environment["PATH"] = environment.pop(REAL_PATH)
    return environment


def call(
    command: str, *arguments: str, stdin: str = "", sbatch_defaults: bool = False, cluster: str | None = None
) -> str:
    environment = real_environment(sbatch_defaults=sbatch_defaults)
    if command in _TAKE_A_CLUSTER and (cluster := cluster or chosen_cluster()):
        arguments = (f"--clusters={cluster}", *arguments)
    program = shutil.which(command, path=environment.get("PATH"))
    if program is None:
        raise SlurmError(f"Slurm's {command} is not on PATH. Run on a login node, or without the slurm profile.")
    try:
        done = subprocess.run(
            [program, *arguments],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            env=environment,
            timeout=_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        raise SlurmError(f"{command} did not answer in {_TIMEOUT_S} s.") from None
    if done.returncode:
        said = " ".join((done.stderr or done.stdout).replace(f"{command}: error: ", "").split())
        raise SlurmError(f"{command} says: {said}")
    return done.stdout


_ENDED = (
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL"),
    *("OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "SPECIAL_EXIT", "TIMEOUT"),
)


@dataclass(frozen=True)
class QueuedJob:
    slurm_id: str
    state: str
    reason: str
    job_id: str | None
    account: str = ""
    qos: str = ""
    partition: str = ""

    @property
    def has_ended(self) -> bool:
        return self.state in _ENDED


def _job_id_of(script: str) -> str | None:
    """Our jobs are known by the folder of their script. Sites rewrite names and comments."""
    folder = Path(script).parent
    return folder.name if JobFolder(folder).script == Path(script) else None


def queue() -> list[QueuedJob]:
    """This user's jobs, with those that have ended and that Slurm still remembers."""
    columns = "--format=%i|%T|%r|%a|%q|%P|%o"
    listing = call("squeue", "--noheader", "--all", "--states=all", f"--user={os.getuid()}", columns)
    rows = (row for line in listing.splitlines() if len(row := line.split("|", 6)) == 7)
    return [
        QueuedJob(slurm_id, state, reason, _job_id_of(script.strip()), account, qos, partition)
        for slurm_id, state, reason, account, qos, partition, script in rows
    ]


def parse_duration(text: str) -> int | None:
    """Seconds in Slurm's [days-][hours:]minutes:seconds. None for UNLIMITED and the like."""
    days, _, clock = text.strip().rpartition("-")
    parts = clock.split(":")
    if not all(part.isdecimal() for part in (*parts, days or "0")):
        return None
    return int(days or 0) * 86400 + sum(int(part) * 60**place for place, part in enumerate(reversed(parts)))
