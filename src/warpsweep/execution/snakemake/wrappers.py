"""Puts warpsweep's sbatch, squeue and sacct before Slurm's own, for the executor plugin alone."""

import os
import shlex
import shutil
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from warpsweep.execution.slurm.commands import REAL_PATH, call, queue
from warpsweep.store.folder import Results

_PATIENCE_FOR_CANCEL_S = 10


@contextmanager
def wrappers_on_path(results: Results, invocation: str) -> Iterator[None]:
    # Relative, since PATH cannot hold a folder with a colon in its name.
    folder = Path(".snakemake", f"warpsweep-bin-{invocation}")
    folder.mkdir(parents=True)
    for command in ("sbatch", "squeue", "sacct"):
        argv = [sys.executable, "-P", "-m", "warpsweep.execution.slurm", str(results.root), invocation, command]
        (folder / command).write_text(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n')
        (folder / command).chmod(0o700)
    os.environ[REAL_PATH] = os.environ["PATH"]
    os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"
    # Under --directory, Snakemake has left that folder by the end.
    folder = folder.absolute()
    try:
        yield
    finally:
        os.environ["PATH"] = os.environ.pop(REAL_PATH)
        shutil.rmtree(folder)


def cancel_jobs(invocation: str, others: Collection[str]) -> None:
    """Asks again until none is left, since a submission may have been under way."""
    give_up_at = time.monotonic() + _PATIENCE_FOR_CANCEL_S
    while time.monotonic() < give_up_at:
        ours = [job for job in queue() if job.slurm_id in others or (job.job_id or "").startswith(f"{invocation}-")]
        alive = [job.slurm_id for job in ours if not job.has_ended]
        if not alive:
            return
        call("scancel", "--quiet", *alive)
        time.sleep(1)
