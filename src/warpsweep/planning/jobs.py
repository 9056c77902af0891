"""The specs of a plan's jobs."""

import os
import shutil
import subprocess
from pathlib import Path

from warpsweep.model.job import JobSpec
from warpsweep.planning.planner import Plan


def job_specs(plan: Plan, invocation: str, *, is_forced: bool) -> list[JobSpec]:
    """One for each batch, in their order."""
    commit, is_dirty = _git_state() if plan.batches else (None, None)
    return [
        JobSpec(
            id=f"{invocation}-{number}",
            invocation=invocation,
            study_dir=str(Path.cwd()),
            tasks=[member.task for member in batch.members if not member.search],
            searches=[member.search for member in batch.members if member.search],
            request=batch.request,
            origin=plan.resolved.origin,
            git_commit=commit,
            git_dirty=is_dirty,
            adopts=batch.adopts,
            is_forced=is_forced,
            snakemake_pid=os.getpid(),
        )
        for number, batch in enumerate(plan.batches, start=1)
    ]


def _git_state() -> tuple[str | None, bool | None]:
    if shutil.which("git") is None:
        return None, None
    head = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True)
    if head.returncode:
        return None, None
    changes = subprocess.run(
        ["git", "--no-optional-locks", "status", "--porcelain", "--untracked-files=no"], capture_output=True
    )
    return head.stdout.strip(), bool(changes.stdout)
