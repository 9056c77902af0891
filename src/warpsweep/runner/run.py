"""One run of a point: `before`, the program between its observers, and its result."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from warpsweep import templates
from warpsweep.model.job import Step
from warpsweep.runner import result
from warpsweep.runner.context import RunContext
from warpsweep.runner.environment import devices, program_env
from warpsweep.runner.errors import EndedError
from warpsweep.runner.launch.copies import Clients, LaunchedRanks, overflow_file
from warpsweep.runner.observers.base import Observer
from warpsweep.runner.process.supervisor import Launch, Outcome
from warpsweep.store.measurements.sources import client_folder


def carry_out(run: RunContext, observers: Sequence[Observer]) -> None:
    """Fills `run.record` in, and raises EndedError unless the run is good."""

    def wrap(argv: Sequence[str], copy: int) -> Sequence[str]:
        for observer in reversed(observers):
            argv = observer.wrap(run, argv, copy)
        return argv

    program = run.task.program
    with run.cleanup:
        run.cleanup.callback(_tidy, run)
        run.programs = [_launch(run, program.step, client) for client in range(program.clients)]
        run.befores = [_launch(run, program.before, client) for client in range(program.clients) if program.before]
        run.record.process.command = list(run.programs[0].argv)
        for observer in observers:
            observer.prepare(run)
        copies = (LaunchedRanks if run.record.process.ranks else Clients)(run, run.programs, wrap)
        with run.job.clock.spending("before"):
            _run_befores(run)
        for observer in observers:
            observer.before_start(run)
        with devices.bound_to(run.point.devices.cpus), run.job.clock.spending("program"):
            outcome = run.supervise(copies.launches)
        finished = copies.collect(outcome)
        _after_finish(run, observers, finished.outcome)
        try:
            run.refuse_timeout(finished.outcome, detail=finished.unfinished)
            result.record_result(run, finished)
        except EndedError as ended:
            result.record_cause(run, ended, finished.outcome.failed_launch)
            raise
        for observer in observers:
            observer.add_results(run, finished.outcome)
        result.note_unchecked_budget(run.record, run.task)


def _run_befores(run: RunContext) -> None:
    try:
        for before in run.befores:
            run.run_untimed("'before'", before)
    except EndedError:
        # Otherwise an observer has ended it, and gives the cause in `before_start`.
        if run.point.may_go_on():
            raise


def _after_finish(run: RunContext, observers: Sequence[Observer], outcome: Outcome) -> None:
    """Every observer is called, and the first error ends the run."""
    errors = []
    for observer in reversed(observers):
        try:
            observer.after_finish(run, outcome)
        except EndedError as error:
            errors.append(error)
    if errors:
        raise errors[0]


def _folder_of(run: RunContext, client: int) -> Path:
    return client_folder(run.folder, client, run.task.program.clients)


def _launch(run: RunContext, step: Step, client: int) -> Launch:
    folder = _folder_of(run, client)
    folder.mkdir(parents=True, exist_ok=True)
    values = run.point.values | {templates.RUN_DIR: str(folder)}
    argv, shell_variables = program_env.launch(step, values)
    own = {"WARPSWEEP_RUN_DIR": str(folder), "WARPSWEEP_RUN_KIND": run.record.kind, "WARPSWEEP_CLIENT": str(client)}
    cwd = program_env.working_directory(run.task.program.workdir, values)
    return Launch(argv, run.point.variables | own | shell_variables, run.log(client), cwd)


def _tidy(run: RunContext) -> None:
    for folder in dict.fromkeys([*(_folder_of(run, client) for client in range(run.task.program.clients)), run.folder]):
        with suppress(OSError):  # It stays if the program has put files there.
            folder.rmdir()
    for copy in range(run.record.process.copies) if run.keeps_whole_output else ():
        overflow_file(run, copy).unlink(missing_ok=True)
