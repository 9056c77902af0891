"""Makes a point ready for its first run in a job: its variables, devices, container, build and prepared inputs."""

import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial

from warpsweep import templates
from warpsweep.hardware.gpus import read_inventory
from warpsweep.hardware.selection import UnavailableError
from warpsweep.metrics.json_lines import Reported
from warpsweep.model.job import Task
from warpsweep.runner.context import JobContext, PointContext
from warpsweep.runner.environment import container, devices, program_env
from warpsweep.runner.environment.builds import WantedBuild, source_of
from warpsweep.runner.environment.fingerprint import take_fingerprint
from warpsweep.runner.errors import EndedError
from warpsweep.runner.observers import mps_daemon
from warpsweep.runner.observers.page_cache.all_nodes import lock_on_files
from warpsweep.runner.preload.pool import wanted_for
from warpsweep.runner.process.supervisor import Child


def prepare_point(job: JobContext, task: Task) -> PointContext:
    values, variables, assigned = _set_up(job, task)
    build = None
    if task.environment.build:
        with job.clock.spending("build"):
            built = job.builder.builds.get(job.builder.builds.wanted(task, values, variables, assigned.gpus))
        values[templates.BUILD_DIR], build = str(built.folder), built.record
        values |= {templates.SOURCE_DIR: str(source_of(built.folder))} if task.environment.checkout else {}
    elif task.environment.checkout:
        with job.clock.spending("checkout"):
            values[templates.SOURCE_DIR] = str(job.builder.source_dir(task.environment.checkout, variables))
    prepared = Reported()
    if task.program.is_workload:
        variables |= job.builder.workload_folders
        if task.program.has_preparation and all(evidence.verdict != "contradicted" for evidence in assigned.evidence):
            # It may read its inputs, which another job may be holding cold.
            inputs = [file.path for file in task.inputs.watched if task.inputs.cache and not file.by_content]
            with job.clock.spending("inputs"), lock_on_files(inputs, job.clock):
                prepared = _prepare_workload(job, task, values, variables, assigned.cpus)
    fingerprint = take_fingerprint(job.spec, assigned.gpus, assigned.cpus)
    files = [*task.inputs.files, *prepared.inputs]
    return PointContext(job, task, variables, values, assigned, fingerprint, files, prepared.references, build)


def wanted_build(job: JobContext, task: Task) -> WantedBuild:
    values, variables, assigned = _set_up(job, task)
    return job.builder.builds.wanted(task, values, variables, assigned.gpus)


def _set_up(job: JobContext, task: Task) -> tuple[dict[str, str], dict[str, str], devices.Devices]:
    """The point's values, its variables and its devices."""
    values = task.program.values | {templates.PYTHON: sys.executable}
    variables, assigned = _variables_and_devices(job, task)
    if image := task.environment.container:
        argv = container.command_for(task, image.image, variables, job.results.root)
        if "://" in image.image:
            with job.clock.spending("setup"):
                job.builder.fetch_image(image.image, argv, variables)
        command = shlex.join(argv)
        if image.by_workload:
            variables["WARPSWEEP_CONTAINER"] = command
        else:
            values |= {program_env.CONTAINER: command, templates.PYTHON: container.PYTHON}
    return values, variables, assigned


def _prepare_workload(
    job: JobContext, task: Task, values: dict[str, str], variables: dict[str, str], cpus: list[int] | None
) -> Reported:
    argv, timeout_s = program_env.launch(task.program.step, values)[0], task.conditions.timeout_s
    popen: Callable[..., Child] = subprocess.Popen
    with ExitStack() as stack:
        if task.program.preload:
            with suppress(EndedError):  # The point's first run meets the same error, and says it.
                wanted = wanted_for(argv, variables, None, task.program.preload, values, cpus)
                fork = stack.enter_context(closing(job.parents.get(wanted, task.series, timeout_s).fork()))
                # The fork is bound to the point's CPUs, and what a workload measures of the hardware must not be.
                if cpus:
                    os.sched_setaffinity(fork.pid, os.sched_getaffinity(0))
                popen = partial(fork.popen, wanted.command, None)
        return job.builder.prepare_workload(argv, variables, timeout_s, popen)


def _variables_and_devices(job: JobContext, task: Task) -> tuple[dict[str, str], devices.Devices]:
    variables = dict(job.builder.environment_for(task.environment))
    if task.hardware.cpus:
        threads = task.hardware.cpus // task.hardware.ranks_per_node
        variables |= dict.fromkeys(program_env.THREAD_VARIABLES, str(threads))
    variables |= program_env.of_axes(task.program.values)
    try:
        request = job.spec.request
        assigned = devices.assign(
            task.hardware, read_inventory(), variables, under_slurm=bool(request), request=request
        )
        if task.mps:
            mps_daemon.find_control(variables, assigned.gpus)
    except UnavailableError as error:
        raise EndedError("skipped", str(error)) from None
    variables |= assigned.environment | {"WARPSWEEP_CLIENTS": str(task.program.clients)}
    if "mps" in task.program.values:
        variables = mps_daemon.away_from_any_daemon(variables, job.scratch)
    if task.hardware.ranks:
        variables["WARPSWEEP_RANKS"] = str(task.hardware.ranks)
    return variables, assigned
