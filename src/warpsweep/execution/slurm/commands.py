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
# Defaults in these would change what a query lists, or what a job is given.
_IGNORED_VARIABLES = ("SQUEUE_", "SCANCEL_", "SBATCH_GRES", "SBATCH_GPUS", "SBATCH_ARRAY_INX", "SBATCH_WAIT")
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


def real_environment() -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_IGNORED_VARIABLES)}
    if REAL_PATH in environment:
        environment["PATH"] = environment.pop(REAL_PATH)
    return environment


def call(command: str, *arguments: str, stdin: str = "") -> str:
    environment = real_environment()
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

    @property
    def has_ended(self) -> bool:
        return self.state in _ENDED


def _job_id_of(script: str) -> str | None:
    """Our jobs are known by the folder of their script. Sites rewrite names and comments."""
    folder = Path(script).parent
    return folder.name if JobFolder(folder).script == Path(script) else None


def queue() -> list[QueuedJob]:
    """This user's jobs, with those that have ended and that Slurm still remembers."""
    listing = call("squeue", "--noheader", "--all", "--states=all", f"--user={os.getuid()}", "--format=%i|%T|%r|%o")
    rows = (line.split("|", 3) for line in listing.splitlines())
    return [QueuedJob(row[0], row[1], row[2], _job_id_of(row[3].strip())) for row in rows if len(row) == 4]


def parse_duration(text: str) -> int | None:
    """Seconds in Slurm's [days-][hours:]minutes:seconds. None for UNLIMITED and the like."""
    days, _, clock = text.strip().rpartition("-")
    parts = clock.split(":")
    if not all(part.isdecimal() for part in (*parts, days or "0")):
        return None
    return int(days or 0) * 86400 + sum(int(part) * 60**place for place, part in enumerate(reversed(parts)))
