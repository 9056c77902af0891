"""Measures one job, from its spec to its result."""

import os
import signal
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from warpsweep.errors import exiting_on_errors
from warpsweep.garbage_collection import importing
from warpsweep.locks import locked
from warpsweep.masking import remember_text, remember_values
from warpsweep.model.job import JobResult, JobSpec, Progress
from warpsweep.provenance.tracking import Tracker
from warpsweep.provenance.watching.listener import allow_filtered_threads
from warpsweep.runner.clock import OutOfTimeError, start_clock
from warpsweep.runner.context import JobContext
from warpsweep.runner.environment import program_env
from warpsweep.runner.environment.builder import Builder
from warpsweep.runner.preload.pool import Parents
from warpsweep.runner.process.descendants import end_descendants
from warpsweep.runner.process.supervisor import Supervisor
from warpsweep.runner.rounds import Rounds
from warpsweep.store.files import save
from warpsweep.store.folder import Results
from warpsweep.store.job_folder import JobFolder

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _stop(number: int, _frame: object) -> None:
    """The run in flight is dropped: it says nothing about the program."""
    for other in _STOP_SIGNALS:
        signal.signal(other, lambda *_: None)
    print(f"Stopped by {signal.Signals(number).name}.", file=sys.stderr, flush=True)
    sys.exit(128 + number)


def measure(folder: JobFolder) -> None:
    spec = folder.read_whole_spec()
    _remember_secrets(spec)
    only = None if spec.searches else {task.series for task in spec.tasks}
    results = Results(folder.results_root, writer=spec.id, only=only)
    os.chdir(spec.study_dir)
    with ExitStack() as stack:
        # A warpsweep that is itself being measured must not wait for the one that measures it.
        if spec.request is None and "WARPSWEEP_RUN_DIR" not in os.environ:
            machine_lock = Path(tempfile.gettempdir(), f"warpsweep-{os.getuid()}.lock")
            stack.enter_context(locked(machine_lock, when_busy=lambda: _say_waiting(folder)))
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="warpsweep-")))
        stack.callback(end_descendants)
        clock, supervisor = start_clock(spec.request), Supervisor()
        base = program_env.inherited(under_slurm=spec.request is not None)
        tracker = Tracker(spec.origin, spec.study_dir, results, under_slurm=spec.request is not None)
        tracker.locations.exclude([str(scratch)])
        builder = Builder(results, spec, tracker, supervisor, clock, scratch, base)
        parents = stack.enter_context(closing(Parents(tracker, clock, scratch)))
        result = _carry_out(JobContext(spec, results, supervisor, builder, tracker, clock, scratch, parents))
        result.journal_sizes = {results.journal.path.name: results.journal.size}
        # Not after a signal: Slurm may start this job again. The workflow removes them then.
        folder.remove_secrets()
        save(folder.result, result)


def _carry_out(job: JobContext) -> JobResult:
    rounds = Rounds(job)
    try:
        rounds.measure_tasks(job.spec.tasks)
        if job.spec.searches:
            _search(job, rounds)
    except OutOfTimeError:
        return JobResult(ended="out of time")
    finally:
        job.services.end_unless(None)
    rounds.finish()
    return JobResult(ended="done")


def _search(job: JobContext, rounds: Rounds) -> None:
    # Threads of NumPy's BLAS would spin beside the program that is being timed. The programs' variables are a copy.
    os.environ |= dict.fromkeys(program_env.THREAD_VARIABLES, "1")
    with importing():
        from warpsweep.config.file import naming
        from warpsweep.runner.search import SearchRunner

    for search in job.spec.searches:
        with naming(Path(search.sweep.config)):
            SearchRunner(job, rounds, search).run()


def _remember_secrets(spec: JobSpec) -> None:
    remember_values(os.environ)
    texts = {search.config for search in spec.searches}
    for task in spec.known_tasks:
        remember_values(task.program.values)
        build = task.environment.build
        steps = (task.program.step, task.program.before, task.service and task.service.step, build and build.step)
        texts |= {*task.environment.setup, *(step.text for step in steps if step)}
    for text in texts:
        remember_text(text)


def _say_waiting(folder: JobFolder) -> None:
    save(folder.progress, Progress(label="waiting for another warpsweep job on this machine"), durable=False)


def main(folder: Path) -> None:
    allow_filtered_threads()
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, _stop)
    with exiting_on_errors():
        measure(JobFolder(folder.absolute()))
