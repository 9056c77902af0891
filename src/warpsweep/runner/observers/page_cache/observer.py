"""Holds a point's files cold or warm for each run, and records the evidence."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial

from warpsweep.model.run import Evidence
from warpsweep.runner.context import RunContext
from warpsweep.runner.environment import program_env
from warpsweep.runner.errors import refuse_contradictions
from warpsweep.runner.launch.launcher import on_each_node
from warpsweep.runner.observers.base import Observer
from warpsweep.runner.observers.page_cache import all_nodes, control
from warpsweep.runner.process.supervisor import Launch, Outcome

_LIMIT_S = 3600


class PageCacheObserver(Observer):
    def __init__(self, state: control.State) -> None:
        self._state: control.State = state

    def before_start(self, run: RunContext) -> None:
        self._lock = run.cleanup.enter_context(ExitStack())
        with run.job.clock.spending("cache"):
            has_lock = self._lock.enter_context(all_nodes.lock_on_files(run.point.files, run.job.clock))
            self._evidence = self._set_state(run)
        run.record.evidence.append(self._evidence)
        refuse_contradictions([self._evidence])
        if not has_lock:
            self._evidence.verdict = "unverified"
            self._evidence.detail = "Another job on the node was using the same files."

    def after_finish(self, run: RunContext, outcome: Outcome) -> None:
        # What a service or another node reads is not counted.
        if not run.task.service and run.task.hardware.nodes == 1:
            with run.job.clock.spending("cache"):
                control.review(self._evidence, self._state, run.point.files, outcome.disk_read_bytes)
        self._lock.close()

    def add_results(self, run: RunContext, outcome: Outcome) -> None:
        if self._state == "cold" and not (run.task.service or run.task.inputs.drop_caches):
            control.doubt_other_files(self._evidence, run.point.files, run.point.data_read, outcome.disk_read_bytes)

    def _set_state(self, run: RunContext) -> Evidence:
        if drop_caches := run.task.inputs.drop_caches:
            _on_each_node(run, "'drop_caches'", program_env.launch(drop_caches, {})[0], run.point.variables)
        if (nodes := run.task.hardware.nodes) == 1:
            return all_nodes.on_this_node(self._state, run.point.files)
        # Not in the point's environment, whose `setup` may be for another Python.
        ask = partial(_on_each_node, run, "Setting 'cache'", variables=run.job.builder.base)
        return all_nodes.on_all_nodes(self._state, run.point.files, nodes, ask)


def _on_each_node(run: RunContext, what: str, argv: Sequence[str], variables: Mapping[str, str]) -> str:
    nodes = run.task.hardware.nodes
    argv, variables = on_each_node(nodes, argv, variables) if nodes > 1 else (argv, variables)
    return run.run_untimed(what, Launch(argv, variables, run.log()), at_least_s=_LIMIT_S)
