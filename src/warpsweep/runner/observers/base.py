"""The interface of all that acts or watches around a run."""

from collections.abc import Sequence

from warpsweep.runner.context import PointContext, RunContext
from warpsweep.runner.process.supervisor import Outcome


class Observer:
    """One is made for each point. No hook is timed, and any hook may end the run by raising EndedError.

    What must be undone after a run, however it ends, goes onto `run.cleanup`.
    """

    def start(self, point: PointContext) -> None:
        """Before the point's first run, and again after each `stop`."""

    def prepare(self, run: RunContext) -> None:
        """First in each run, before the config's `before`."""

    def wrap(self, run: RunContext, argv: Sequence[str], copy: int) -> Sequence[str]:
        """The command that starts one client or rank."""
        return argv

    def before_start(self, run: RunContext) -> None:
        """Just before the program starts, and after the config's `before`."""

    def after_finish(self, run: RunContext, outcome: Outcome) -> None:
        """Just after it has ended, also if it failed or timed out. The last observer comes first."""

    def add_results(self, run: RunContext, outcome: Outcome) -> None:
        """Only for a good run: adds evidence or measurements to `run.record`."""

    def stop(self) -> None:
        """Before another point runs, and after a failed run. It is also called where `start` has failed."""
