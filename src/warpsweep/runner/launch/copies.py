"""Starts the copies of a run's program, as clients or as ranks, and collects what each has left."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from warpsweep.metrics.json_lines import Reported, read_reported
from warpsweep.model.job import is_torchrun
from warpsweep.model.run import Evidence
from warpsweep.runner.context import RunContext
from warpsweep.runner.launch.launcher import launcher_for
from warpsweep.runner.launch.ranks import Ranks
from warpsweep.runner.process.supervisor import Launch, Outcome

# Gives the command of one client or rank.
Wrap = Callable[[Sequence[str], int], Sequence[str]]


@dataclass(frozen=True)
class Finished:
    outcome: Outcome
    # Whose failure the outcome would be.
    subject: str
    reported: list[Reported]
    evidence: Sequence[Evidence] = ()
    # Said after a timeout.
    unfinished: str = ""


def overflow_file(run: RunContext, copy: int) -> Path:
    """Holds the middle of an output that is too long for its log, until the patterns have read it."""
    return run.job.scratch / f"overflow-{copy}"


class Clients:
    def __init__(self, run: RunContext, launches: Sequence[Launch], wrap: Wrap) -> None:
        self._files = [run.job.scratch / f"metrics-{client}.jsonl" for client in range(len(launches))]
        for file in self._files:
            file.unlink(missing_ok=True)
        self.launches = [
            replace(
                launch,
                argv=wrap(launch.argv, client),
                environment={**launch.environment, "WARPSWEEP_METRICS": str(file)},
                overflow=overflow_file(run, client) if run.keeps_whole_output else None,
            )
            for client, (launch, file) in enumerate(zip(launches, self._files, strict=True))
        ]

    def collect(self, outcome: Outcome) -> Finished:
        return Finished(
            outcome, "A client" if self._files[1:] else "The program", list(map(read_reported, self._files))
        )


class LaunchedRanks:
    def __init__(self, run: RunContext, launches: Sequence[Launch], wrap: Wrap) -> None:
        (launch,), self._run = launches, run
        each = [wrap(launch.argv, rank) for rank in range(run.record.process.copies)]
        self._ranks = Ranks(
            run.task.hardware,
            run.folder,
            each,
            _gpus_of_the_node(run, launch),
            is_torchrun=is_torchrun(run.task.program.launcher),
        )
        run.cleanup.callback(self._ranks.remove_folder)
        launcher, variables = launcher_for(run.task, run.job.spec.request, run.point.values, launch.environment)
        run.record.process.command = [*launcher, *launch.argv]
        self.launches = [Launch([*launcher, *self._ranks.argv], variables, self._ranks.launcher_log, launch.cwd)]

    def collect(self, outcome: Outcome) -> Finished:
        run, ranks, numbers = self._run, self._ranks, range(self._run.record.process.copies)
        overflows = [overflow_file(run, rank) if run.keeps_whole_output else None for rank in numbers]
        ranks.gather(list(map(run.log, numbers)), overflows)
        reported = [rank.reported for rank in ranks.each]
        return Finished(*ranks.outcome(outcome), reported, ranks.evidence(), ranks.unfinished)


def _gpus_of_the_node(run: RunContext, launch: Launch) -> str | None:
    """None where each node has its own."""
    if run.task.hardware.nodes > 1 and run.task.hardware.gpus != 0:
        return None
    by_index = ",".join(dict.fromkeys(str(gpu.index) for gpu in run.point.devices.gpus))
    return launch.environment.get("CUDA_VISIBLE_DEVICES", by_index or None)
