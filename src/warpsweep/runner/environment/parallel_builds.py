"""Makes the builds of a job's points side by side, before any of them runs.

It only fills the store of builds. What it leaves out, or what fails here, is built in turn when its point first runs.
"""

import multiprocessing
import os
import time
from collections.abc import Sequence
from contextlib import suppress

from warpsweep.hardware.memory import limit_bytes
from warpsweep.hardware.selection import usable_cpus
from warpsweep.model.job import Task
from warpsweep.provenance.builds import are_independent
from warpsweep.runner.clock import OutOfTimeError
from warpsweep.runner.context import JobContext
from warpsweep.runner.environment.builds import Built, WantedBuild
from warpsweep.runner.environment.preparation import wanted_build
from warpsweep.runner.errors import EndedError
from warpsweep.runner.process.descendants import end_descendants
from warpsweep.runner.process.supervisor import Supervisor

# Built alone first. It takes two to show whether the names of their temporary files differ.
_SAMPLES = 2
# nvcc takes gigabytes for a file of templates.
_BYTES_A_BUILD = 2 * 2**30


def build_ahead(job: JobContext, tasks: Sequence[Task]) -> None:
    by_step: dict[object, list[Task]] = {}
    for task in tasks:
        if (build := task.environment.build) and not build.in_place:
            by_step.setdefault(build.step, []).append(task)
    groups = [group for group in by_step.values() if len(group) > _SAMPLES + 1]
    if groups and (workers := min(len(usable_cpus()), limit_bytes() // _BYTES_A_BUILD)) > 1:
        # The other half is for runs, so that a job with a time limit always gets some done.
        ends_at = time.monotonic() + job.clock.left_s / 2
        with job.clock.spending("build"):
            for group in groups:
                _build_group(job, group, workers, ends_at)


def _build_group(job: JobContext, tasks: Sequence[Task], workers: int, ends_at: float) -> None:
    builds, samples, rest = job.builder.builds, list[Built](), dict[object, WantedBuild]()
    for task in tasks:
        if time.monotonic() > ends_at:
            return
        with suppress(EndedError):  # The point's first run meets the same error, and records it.
            wanted = wanted_build(job, task)
            if len(samples) < _SAMPLES:
                samples += [built] if (built := builds.get(wanted)) not in samples else []
            elif not are_independent([built.record for built in samples], job.tracker.locations):
                return
            else:
                rest.setdefault((wanted.key, wanted.build.values_seen_by(samples[0].record)), wanted)
    if len(wanted_builds := list(rest.values())) < 2:
        return
    before = builds.stored_names()
    _in_workers(job, [wanted_builds[first::workers] for first in range(min(workers, len(rest)))], ends_at)
    made = builds.made_since(before)
    if not are_independent([built.record for built in (*samples, *made)], job.tracker.locations):
        print("Some builds write to the same files, so they are made again, one at a time.", flush=True)
        builds.forget(made)


def _in_workers(job: JobContext, shares: Sequence[Sequence[WantedBuild]], ends_at: float) -> None:
    """Each is a process, since a supervisor owns all the children of its own."""
    context = multiprocessing.get_context("fork")
    workers = [context.Process(target=_work, args=(job, share, os.getpid())) for share in shares]
    try:
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join(None if ends_at == float("inf") else max(0, ends_at - time.monotonic()))
    finally:
        end_descendants()


def _work(job: JobContext, share: Sequence[WantedBuild], job_pid: int) -> None:
    job.builder.supervisor = Supervisor()
    for wanted in share:
        if os.getppid() == job_pid:
            with suppress(EndedError, OutOfTimeError):  # The job tries it again, alone, and records what happens.
                job.builder.builds.get(wanted)
