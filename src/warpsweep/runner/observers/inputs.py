"""Keeps a run from counting under a revision whose files have changed since the plan was made."""

from warpsweep.errors import describe_os_error
from warpsweep.model.job import Task
from warpsweep.runner.context import RunContext
from warpsweep.runner.errors import EndedError, failed
from warpsweep.runner.observers.base import Observer
from warpsweep.runner.process.supervisor import Outcome
from warpsweep.store.identity import identify


def changed_file(task: Task) -> str | None:
    try:
        watched = task.inputs.watched
        return next(
            (file.path for file in watched if identify(file.path, by_content=file.by_content) != file.identity), None
        )
    except OSError as error:
        raise failed(f"Cannot read {describe_os_error(error)}.") from None


def refuse_changed_files(task: Task, when: str) -> None:
    if changed := changed_file(task):
        raise EndedError("pending", f"{changed} has changed {when}. Run again to measure what it is now.")


class InputGuard(Observer):
    def before_start(self, run: RunContext) -> None:
        if run.task.program.before and (changed := changed_file(run.task)):
            raise failed(f"'before' changes {changed}, so it cannot be one of the point's inputs.")

    def after_finish(self, run: RunContext, outcome: Outcome) -> None:
        refuse_changed_files(run.task, "while the program ran")
