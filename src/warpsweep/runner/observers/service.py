"""Starts a point's service, waits until it is ready, and checks after each run that it is still there."""

import socket
import time
from contextlib import ExitStack

from warpsweep import templates
from warpsweep.metrics import patterns
from warpsweep.metrics.json_lines import read_reported
from warpsweep.model.job import Service
from warpsweep.model.run import NOT_STARTED_AGAIN, SERVICE, Evidence, new_record_name
from warpsweep.runner.clock import OutOfTimeError
from warpsweep.runner.context import PointContext, RunContext
from warpsweep.runner.environment import devices, program_env
from warpsweep.runner.environment.sockets import socket_folder
from warpsweep.runner.errors import EndedError, failed, raise_reported_status, refuse_contradictions
from warpsweep.runner.observers.base import Observer
from warpsweep.runner.process.running_service import RunningService
from warpsweep.runner.process.service_process import ServiceProcess
from warpsweep.runner.process.supervisor import Outcome
from warpsweep.text import readable
from warpsweep.units import format_time

_PAUSE_S = 0.05
_NO_SUCH_COMMAND = 127
# A client notices the end of its server up to this much earlier than we do.
_NOTICE_S = 1.0


def _free_port() -> int:
    """Other jobs may share the node, so no fixed one would do."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _tell_address(point: PointContext, folder: str, port: int) -> None:
    point.values[templates.SERVICE_DIR] = point.variables["WARPSWEEP_SERVICE_DIR"] = folder
    point.variables["WARPSWEEP_SERVICE_PORT"] = str(port)
    # An axis or a variable of this name keeps its own value.
    point.values.setdefault(templates.SERVICE_PORT, point.variables.get(templates.SERVICE_PORT, str(port)))


class ServiceObserver(Observer):
    def __init__(self, service: Service) -> None:
        self._service = service
        self._held = ExitStack()

    def start(self, point: PointContext) -> None:
        task, kept = point.task, point.job.services
        if task.program.is_workload and task.hardware.gpus:
            # Under cgroups every job has a GPU 0, and a server may name its shared memory after this text.
            point.variables["CUDA_VISIBLE_DEVICES"] = ",".join(gpu.uuid for gpu in point.devices.gpus)
        if kept.running and kept.has(self._service.key):
            self._running = kept.running
            _tell_address(point, self._running.folder, self._running.port)
        elif self._service in kept.never_ready:
            reason, log = kept.never_ready[self._service]
            raise failed(f"{reason} {NOT_STARTED_AGAIN}", log)
        else:
            self._launch(point)
            if self._service.key:
                self._running.held = self._held.pop_all()
                kept.keep(self._service.key, self._running)
        point.may_go_on = lambda: self._server.ending is None

    @property
    def _server(self) -> ServiceProcess:
        return self._running.server

    def _launch(self, point: PointContext) -> None:
        task, folder, port = point.task, str(self._held.enter_context(socket_folder())), _free_port()
        _tell_address(point, folder, port)
        workdir = task.program.workdir
        is_fixed = workdir and templates.RUN_DIR not in templates.names(workdir)
        self._cwd = program_env.working_directory(workdir, point.values) if is_fixed else None
        reported = point.job.scratch / "service.jsonl"
        reported.unlink(missing_ok=True)
        argv, shell_variables = program_env.launch(self._service.step, point.values)
        own = {"WARPSWEEP_RUN_KIND": "service", "WARPSWEEP_METRICS": str(reported)}
        results = point.job.results
        name = new_record_name("start", len(results.records(task.series)) + 1)
        log = results.series_folder(task.series) / f"{name}.service.log"
        started, started_ns = time.monotonic(), time.time_ns()
        with devices.bound_to(point.devices.cpus):
            server = ServiceProcess(argv, point.variables | shell_variables | own, log, self._cwd)
            self._held.callback(server.stop)
            self._running = RunningService(server, folder, port, reported, started_ns)
            try:
                self._wait_until_ready(point)
            except EndedError as error:
                raise_reported_status(read_reported(reported), error.log)
                raise
        self._running.ready_after_s = time.monotonic() - started

    def prepare(self, run: RunContext) -> None:
        self._has_started = False
        run.cleanup.push(self._on_exit)

    def _on_exit(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        """The config's `before` is ended when the service goes, and is not the cause."""
        if isinstance(error, EndedError) and error.status == "failed" and not self._has_started:
            self._refuse_absence(0)

    def before_start(self, run: RunContext) -> None:
        self._has_started = True
        self._refuse_absence(0)

    def after_finish(self, run: RunContext, outcome: Outcome) -> None:
        self._refuse_absence(_NOTICE_S if outcome.failure else 0)

    def add_results(self, run: RunContext, outcome: Outcome) -> None:
        reported = read_reported(self._running.reported)
        raise_reported_status(reported, self._server.log)
        detail, data = (
            "It was ready before each run, and alive after it.",
            {"ready_after_s": self._running.ready_after_s},
        )
        run.record.evidence += [
            *reported.evidence,
            Evidence(label=SERVICE, verdict="verified", detail=detail, data=data),
        ]
        refuse_contradictions(run.record.evidence)

    def stop(self) -> None:
        self._held.close()

    def _refuse_absence(self, patience_s: float) -> None:
        if ending := self._server.wait_for_ending(patience_s):
            raise failed(f"The service {ending} while it was needed.", self._server.log)

    def _wait_until_ready(self, point: PointContext) -> None:
        service, server, clock = self._service, self._server, point.job.clock
        self._probe_log = point.job.scratch / "ready.log"
        self._probe_log.unlink(missing_ok=True)
        limit_s = min(service.timeout_s, clock.left_s)
        give_up_at = time.monotonic() + limit_s
        while not (ending := server.ending):
            if self._is_ready(point, max(_PAUSE_S, give_up_at - time.monotonic())):
                return
            if time.monotonic() > give_up_at:
                if limit_s < service.timeout_s and not clock.is_fresh:
                    raise OutOfTimeError
                sign = f"printed no '{service.ready_pattern}'" if service.ready_pattern else "did not pass 'ready'"
                log = self._probe_log if self._probe_log.exists() else server.log
                reason = f"The service {sign} within {format_time(round(limit_s, 1))}."
                if service.key and service.key not in point.job.services.once_ready:
                    point.job.services.never_ready[service] = reason, server.log
                raise failed(reason, log)
            time.sleep(_PAUSE_S)
        raise failed(f"Before it was ready, the service {ending}.", server.log)

    def _is_ready(self, point: PointContext, left_s: float) -> bool:
        log = self._server.log
        if self._service.ready_step is None:
            try:
                return patterns.search(
                    self._service.ready_pattern or "", readable(log.read_bytes()) if log.exists() else ""
                )
            except ValueError as error:
                raise failed(f"The service's 'ready' cannot be checked: {error}.", log) from None
        argv, shell_variables = program_env.launch(self._service.ready_step, point.values)
        outcome = point.job.supervisor.run(argv, point.variables | shell_variables, self._probe_log, left_s, self._cwd)
        if outcome.exit_code == _NO_SUCH_COMMAND:
            raise failed(f"The service's 'ready' {outcome.failure}.", self._probe_log)
        return not outcome.failure
