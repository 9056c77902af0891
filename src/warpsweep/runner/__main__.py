"""Measures the job whose folder is the argument. It exits 0 when points fail: that is a result too."""

import os
import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from warpsweep.errors import exiting_on_errors
from warpsweep.locks import locked
from warpsweep.model.job import JobSpec, Progress
from warpsweep.runner.clock import start_clock
from warpsweep.runner.context import JobContext
from warpsweep.runner.environment import program_env
from warpsweep.runner.environment.builder import Builder
from warpsweep.runner.process.descendants import end_descendants
from warpsweep.runner.process.supervisor import Supervisor
from warpsweep.runner.rounds import Rounds
from warpsweep.store.files import load, save
from warpsweep.store.folder import JobFolder

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _stop(number: int, _frame: object) -> None:
    """The run in flight is dropped: it says nothing about the program."""
    for other in _STOP_SIGNALS:
        signal.signal(other, lambda *_: None)
    print(f"Stopped by {signal.Signals(number).name}.", file=sys.stderr, flush=True)
    sys.exit(128 + number)


def measure(folder: JobFolder) -> None:
    spec = load(folder.spec, JobSpec)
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
        workshop = Builder(folder.results, spec.invocation, supervisor, clock, scratch, base)
        save(folder.receipt, Rounds(JobContext(spec, folder.results, supervisor, workshop, clock, scratch)).measure())


def _say_waiting(folder: JobFolder) -> None:
    save(folder.progress, Progress(label="waiting for another warpsweep job on this machine"), durable=False)


def main() -> None:
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, _stop)
    with exiting_on_errors():
        measure(JobFolder(Path(sys.argv[1]).absolute()))


main()
