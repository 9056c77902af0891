"""Ends local jobs, and removes what ended jobs leave behind."""

import time
from contextlib import suppress

import psutil

from warpsweep.execution.slurm.commands import queue
from warpsweep.store.folder import Results
from warpsweep.store.job_folder import JobFolder


def stop_local_jobs() -> None:
    """A terminal's Ctrl-C has reached them already; a signal sent to Snakemake alone has not."""
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            child.terminate()
            while child.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.05)


def remove_secrets_of_ended_jobs(results: Results) -> None:
    """A killed Snakemake's jobs may still be queued, and keep theirs."""
    folders = [JobFolder(path.parent) for path in results.jobs.glob("*/private-spec.json")]
    is_submitted = any(folder.slurm_id.exists() for folder in folders)
    alive = {job.job_id for job in queue() if not job.has_ended} if is_submitted else set()
    for folder in (folder for folder in folders if folder.path.name not in alive):
        folder.remove_secrets()
