"""Turns what a run's programs have done and said into the run's record."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from warpsweep.metrics.json_lines import Reported
from warpsweep.metrics.patterns import last_match
from warpsweep.model.job import Task
from warpsweep.model.measurement import WALL_TIME, Metric
from warpsweep.model.profile import Profiler
from warpsweep.model.run import Evidence, Run
from warpsweep.runner.errors import failed, raise_reported_status, refuse_contradictions
from warpsweep.runner.process.supervisor import Outcome
from warpsweep.text import readable
from warpsweep.units import format_size


def judge(
    run: Run, task: Task, outcome: Outcome, subject: str, clients: Sequence[Reported], logs: Sequence[Path]
) -> None:
    """Raises EndedError unless the run is good. `clients` may be ranks, and `subject` is whose failure it would be."""
    run.exit_code = None if outcome.start_error else outcome.exit_code
    run.notes += dict.fromkeys(
        note for client in clients for note in client.notes if run.kind not in get_args(Profiler)
    )
    if outcome.left_running:
        run.notes.append("The program left processes running, which warpsweep ended.")
    if outcome.omitted_bytes:
        run.notes.append("The log lacks the middle of the output, and patterns cannot see that part.")
    for client, log in zip(clients, logs, strict=True):
        raise_reported_status(client, log)
    if outcome.failure:
        raise failed(f"{subject} {outcome.failure}.", logs[outcome.failed_launch])
    for client, log in zip(clients, logs, strict=True):
        if client.problem:
            raise failed(client.problem, log)
    run.evidence += {one.model_dump_json(): one for client in clients for one in client.evidence}.values()
    run.references += clients[0].references
    refuse_contradictions(run.evidence)
    if run.kind in ("warmup", "timed"):
        wrapped_s = [client.wrapped_s for client in clients if client.wrapped_s and task.is_workload]
        each = [] if wrapped_s else list(outcome.each_wall_s)
        run.metrics = {
            WALL_TIME: Metric(value=max(wrapped_s, default=outcome.wall_s), unit="s", better="lower", each=each)
        } | _joined(clients, of_all=not run.ranks)
        if task.goal.patterns and run.copies == 1:
            output = readable(logs[0].read_bytes()) if logs[0].exists() else ""
            run.matches = {pattern: last_match(pattern, output) for _, pattern in task.goal.patterns}


def _joined(clients: Sequence[Reported], *, of_all: bool) -> dict[str, Metric]:
    """Clients all do the same, so a metric must come from each. Of ranks, often one speaks for all."""
    if len(clients) == 1:
        return clients[0].metrics
    each: dict[str, list[Metric]] = {}
    for name, metric in (item for client in clients for item in client.metrics.items()):
        each.setdefault(name, []).append(metric)
    return {
        name: own[0].model_copy(
            update={"value": statistics.fmean(values := [one.value for one in own]), "each": values}
        )
        for name, own in each.items()
        if len(own) == len(clients) or not of_all
    }


def note_unchecked_budget(run: Run, task: Task) -> None:
    if task.gpu_memory and not task.mps and not any(one.label.startswith("gpu_memory") for one in run.evidence):
        detail = "Only MPS can hold a program to it, and the program has not said that it keeps to it."
        run.evidence.append(
            Evidence(label=f"gpu_memory: {format_size(task.gpu_memory)}", verdict="unverified", detail=detail)
        )
