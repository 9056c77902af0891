"""One run of a point: what comes before it, the program itself, and what is made of that."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial

from warpsweep import templates
from warpsweep.errors import describe_os_error
from warpsweep.metrics.json_lines import Reported, read_reported
from warpsweep.model.job import Step, Task
from warpsweep.model.run import Evidence, Run
from warpsweep.runner import reader, result
from warpsweep.runner.clock import OutOfTimeError
from warpsweep.runner.context import JobContext
from warpsweep.runner.environment import devices, program_env
from warpsweep.runner.errors import EndedError, failed, refuse_contradictions
from warpsweep.runner.launch.launcher import launcher_for, on_each_node
from warpsweep.runner.launch.ranks import Ranks
from warpsweep.runner.observers.page_cache import all_nodes, control
from warpsweep.runner.observers.profilers.ncu import Ncu
from warpsweep.runner.observers.profilers.nsys import Nsys
from warpsweep.runner.observers.profilers.profiler import Profiler
from warpsweep.runner.observers.sidecars import Sidecars
from warpsweep.runner.observers.telemetry import Observer
from warpsweep.runner.process.supervisor import Launch, Outcome
from warpsweep.store.identity import identify
from warpsweep.units import format_time

PAUSED = "The job was suspended during each try of a run, so none could be timed."
_PROFILERS: dict[str, type[Profiler]] = {"nsys": Nsys, "ncu": Ncu}
# Checking an answer or tracing takes longer than the run itself.
_EXTRA_RUN_FACTOR = 2
_EXTRA_RUN_S = 60
_SETTING_THE_CACHE_S = 3600


def changed_file(task: Task) -> str | None:
    try:
        changed = (one for one in task.watched if identify(one.path, by_content=one.by_content) != one.identity)
        return next((one.path for one in changed), None)
    except OSError as error:
        raise failed(f"Cannot read {describe_os_error(error)}.") from None


def refuse_changed_files(task: Task, when: str) -> None:
    if changed := changed_file(task):
        raise EndedError("pending", f"{changed} has changed {when}. Run again to measure what it is now.")


@dataclass(frozen=True)
class _Ran:
    outcome: Outcome
    # Who is meant where the outcome is a failure.
    subject: str
    reported: list[Reported]
    evidence: Sequence[Evidence] = ()


class Trial:
    """Fills `run` in, and raises EndedError unless it is good. `files` are what `cache` acts on."""

    def __init__(
        self,
        bench: JobContext,
        task: Task,
        run: Run,
        company: Sidecars,
        assigned: devices.Devices,
        files: Sequence[str],
    ) -> None:
        self._bench = bench
        self._task = task
        self._run = run
        self._company = company
        self._assigned = assigned
        self._files = files
        self._run_dir = bench.results.run_dir(task.series, run.name)
        self._logs = [bench.results.log_of(task.series, run, copy) for copy in range(run.copies)]
        clients = range(task.clients)
        self._folders = [self._run_dir / f"client{n}" for n in clients] if task.clients > 1 else [self._run_dir]

    def carry_out(self) -> None:
        with ExitStack() as afterwards:
            afterwards.callback(self._remove_empty_folders)
            launches = [self._launch(self._task.program, client) for client in range(self._task.clients)]
            self._run.command = list(launches[0].words)
            profiler = None
            if kind := _PROFILERS.get(self._run.kind):
                profiler = kind(self._task, launches[0].environment, self._run_dir, self._bench)
                afterwards.callback(profiler.tidy)
            self._run_before()
            ran, observer = self._observed(launches, profiler)
            self._judge(ran, observer, profiler)

    def _remove_empty_folders(self) -> None:
        for folder in (*self._folders, self._run_dir):
            with suppress(OSError):  # It stays if the program has put files there.
                folder.rmdir()

    def _launch(self, step: Step, client: int = 0) -> Launch:
        folder = self._folders[client]
        folder.mkdir(parents=True, exist_ok=True)
        values = self._company.values | {templates.RUN_DIR: str(folder)}
        words, shell_variables = program_env.launch(step, values)
        own = {"WARPSWEEP_RUN_DIR": str(folder), "WARPSWEEP_RUN_KIND": self._run.kind, "WARPSWEEP_CLIENT": str(client)}
        cwd = program_env.working_directory(self._task.workdir, values)
        return Launch(words, self._company.variables | own | shell_variables, self._logs[client], cwd)

    def _run_before(self) -> None:
        for client in range(self._task.clients) if self._task.before else ():
            assert self._task.before is not None
            self._run_aside("'before'", replace(self._launch(self._task.before, client), log=self._logs[0]))
            if changed := changed_file(self._task):
                raise failed(f"'before' changes {changed}, so it cannot be one of the point's inputs.")

    def _run_aside(self, what: str, launch: Launch, at_least_s: float = 0) -> str:
        """Returns its output, which stays in the run's log only if it fails: patterns must not see it."""
        if failure := self._supervise([launch], at_least_s).failure:
            raise failed(f"{what} {failure}.")
        output = launch.log.read_text(errors="replace") if launch.log.exists() else ""
        launch.log.unlink(missing_ok=True)
        return output

    def _on_each_node(self, what: str, words: Sequence[str], variables: Mapping[str, str]) -> str:
        nodes = self._task.hardware.nodes
        words, variables = on_each_node(nodes, words, variables) if nodes > 1 else (words, variables)
        return self._run_aside(what, Launch(words, variables, self._logs[0]), _SETTING_THE_CACHE_S)

    def _set_cache(self, state: control.State) -> Evidence:
        if self._task.drop_caches:
            self._on_each_node(
                "'drop_caches'", program_env.launch(self._task.drop_caches, {})[0], self._company.variables
            )
        if (nodes := self._task.hardware.nodes) == 1:
            return all_nodes.on_this_node(state, self._files)
        # Not in the point's environment, whose `setup` may be for another Python.
        ask = partial(self._on_each_node, "Setting 'cache'", variables=self._bench.workshop.base)
        return all_nodes.on_all_nodes(state, self._files, nodes, ask)

    def _observed(self, launches: list[Launch], profiler: Profiler | None) -> tuple[_Ran, Observer]:
        task, run = self._task, self._run
        with ExitStack() as turn:
            if task.cache:
                has_turn = turn.enter_context(all_nodes.turn_with_files(self._files, self._bench.clock))
                run.evidence.append(evidence := self._set_cache(task.cache))
                refuse_contradictions(run.evidence)
                if not has_turn:
                    evidence.verdict, evidence.detail = (
                        "unverified",
                        "Another job on the node was using the same files.",
                    )
            self._company.begin_run()
            # srun's ranks are no children of ours, but all of them name the run's folder.
            mark = str(self._run_dir) if run.ranks else None
            observer = Observer(self._assigned.gpus, is_alone=not (task.service or task.mps), mark=mark)
            with devices.bound_to(self._assigned.cpus):
                ran = (self._as_ranks if run.ranks else self._as_clients)(launches, profiler, observer)
            refuse_changed_files(task, "while the program ran")
            # What a service or another node reads is not counted.
            if task.cache and not task.service and task.hardware.nodes == 1:
                control.review(run.evidence[-1], task.cache, self._files, ran.outcome.disk_read_bytes)
        return ran, observer

    def _as_clients(self, launches: list[Launch], profiler: Profiler | None, observer: Observer) -> _Ran:
        files = [self._bench.scratch / f"metrics-{client}.jsonl" for client in range(len(launches))]
        for client, (launch, file) in enumerate(zip(list(launches), files, strict=True)):
            file.unlink(missing_ok=True)
            words = profiler.around(launch.words, None) if profiler and client == 0 else launch.words
            launches[client] = replace(
                launch, words=words, environment={**launch.environment, "WARPSWEEP_METRICS": str(file)}
            )
        with observer:
            outcome = self._supervise(launches)
        return _Ran(outcome, "A client" if launches[1:] else "The program", list(map(read_reported, files)))

    def _as_ranks(self, launches: list[Launch], profiler: Profiler | None, observer: Observer) -> _Ran:
        (launch,), hardware = launches, self._task.hardware
        each = [profiler.around(launch.words, rank) if profiler else launch.words for rank in range(self._run.copies)]
        ranks = Ranks(hardware, self._run_dir, each, self._gpus_of_the_node(launch))
        launcher, variables = launcher_for(
            self._task, self._bench.spec.request, self._company.values, launch.environment
        )
        self._run.command = [*launcher, *launch.words]
        try:
            try:
                with observer:
                    outcome = self._supervise(
                        [Launch([*launcher, *ranks.words], variables, ranks.launcher_log, launch.cwd)]
                    )
            finally:
                ranks.gather(self._logs)
        except EndedError as error:
            raise EndedError("timeout", f"{error} {ranks.unfinished}") if error.status == "timeout" else error from None
        return _Ran(*ranks.outcome(outcome), [rank.reported for rank in ranks.each], ranks.evidence())

    def _gpus_of_the_node(self, launch: Launch) -> str | None:
        """None where each node has its own."""
        if self._task.hardware.nodes > 1 and self._task.hardware.gpus != 0:
            return None
        by_index = ",".join(dict.fromkeys(str(gpu.index) for gpu in self._assigned.gpus))
        return launch.environment.get("CUDA_VISIBLE_DEVICES", by_index or None)

    def _judge(self, ran: _Ran, observer: Observer, profiler: Profiler | None) -> None:
        run, task = self._run, self._task
        if profiler:
            profiler.explain(self._logs[0])
        subject = f"{ran.subject}, or {profiler.name} around it," if profiler else ran.subject
        result.judge(run, task, ran.outcome, subject, ran.reported, self._logs)
        run.evidence += [*ran.evidence, *self._company.evidence()]
        result.note_unchecked_budget(run, task)
        refuse_contradictions(run.evidence)
        if task.reader and run.metrics:
            reader.read_into(run, task.reader, self._logs, self._run_dir)
        observer.add_to(run, ran.outcome.wall_s, sees_all_nodes=task.hardware.nodes == 1)
        if profiler:
            profiler.read_into(run)

    def _supervise(self, launches: Sequence[Launch], at_least_s: float = 0) -> Outcome:
        bench, timeout_s = self._bench, max(self._task.conditions.timeout_s, at_least_s)
        if self._run.kind in ("check", *_PROFILERS):
            timeout_s = _EXTRA_RUN_FACTOR * timeout_s + _EXTRA_RUN_S
        limit_s = min(timeout_s, bench.clock.left_s)
        outcome = bench.supervisor.run_together(launches, limit_s, self._company.is_present)
        if outcome.was_paused:
            raise EndedError("pending", PAUSED)
        self._company.refuse_absence(is_suspected=outcome.failure is not None)
        if not outcome.timed_out:
            return outcome
        if limit_s == timeout_s:
            raise EndedError("timeout", f"No end within the timeout of {format_time(timeout_s)}.")
        if not bench.clock.is_fresh:
            raise OutOfTimeError
        raise EndedError(
            "timeout",
            f"No end within the {format_time(round(limit_s))} that a whole job has. "
            "Raise 'timeout' or 'job_time', or use a partition with a longer limit.",
        )
