"""What runs beside a point's program: its MPS daemon and its service. They end before another point runs."""

import shutil
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from warpsweep import templates
from warpsweep.metrics.json_lines import read_reported
from warpsweep.model.job import Service, Task
from warpsweep.model.run import SERVICE, Evidence
from warpsweep.runner.context import JobContext
from warpsweep.runner.environment import devices, program_env
from warpsweep.runner.errors import EndedError, failed, raise_reported_status
from warpsweep.runner.observers.mps import MpsDaemon
from warpsweep.runner.observers.service import wait_until_ready
from warpsweep.runner.process.service_process import ServiceProcess

# A socket's path holds 107 bytes.
_LONGEST_FOLDER = 50
_NOTICE_S = 1.0


class Sidecars:
    """`variables` and `values` are the point's, with what its programs need in order to find their company."""

    def __init__(self, bench: JobContext, task: Task, variables: Mapping[str, str], values: Mapping[str, str]) -> None:
        self._bench = bench
        self._task = task
        self.variables = dict(variables)
        self.values = dict(values)
        self._stack = ExitStack()
        self._mps: MpsDaemon | None = None
        self._server: ServiceProcess | None = None
        self._reported = bench.scratch / "service.jsonl"
        self._ready_after_s = 0.0
        self._connected = 0
        self.has_started = False

    def start(self, assigned: devices.Devices, log: Path) -> None:
        if self._task.mps:
            self._mps = MpsDaemon(self._task.mps, assigned.gpus, self.variables, self._short_folder())
            self._stack.callback(self._mps.stop)
            self._mps.wait_until_ready()
            self.variables = dict(self._mps.variables)
        if self._task.service and self._task.is_workload and self._task.hardware.gpus:
            # Under cgroups every job has a GPU 0, and a server may name its shared memory after this text.
            self.variables["CUDA_VISIBLE_DEVICES"] = ",".join(gpu.uuid for gpu in assigned.gpus)
        if self._task.service:
            with devices.bound_to(assigned.cpus):
                self._start_service(self._task.service, log)
        self.has_started = True

    def _short_folder(self) -> Path:
        parent = tempfile.gettempdir()
        folder = tempfile.mkdtemp(prefix="warpsweep-", dir=parent if len(parent.encode()) < _LONGEST_FOLDER else "/tmp")
        self._stack.callback(shutil.rmtree, folder)
        return Path(folder)

    def _start_service(self, service: Service, log: Path) -> None:
        self.values[templates.SERVICE_DIR] = self.variables["WARPSWEEP_SERVICE_DIR"] = str(self._short_folder())
        words, shell_variables = program_env.launch(service.step, self.values)
        own = {"WARPSWEEP_RUN_KIND": "service", "WARPSWEEP_METRICS": str(self._reported)}
        workdir = self._task.workdir
        is_fixed = workdir and templates.RUN_DIR not in templates.names(workdir)
        cwd = program_env.working_directory(workdir, self.values) if is_fixed else None
        self._reported.unlink(missing_ok=True)
        started = time.monotonic()
        self._server = ServiceProcess(words, self.variables | shell_variables | own, log, cwd)
        self._stack.callback(self._server.stop)
        try:
            wait_until_ready(service, self._server, self.values, self.variables, cwd, self._bench)
        except EndedError as error:
            raise_reported_status(read_reported(self._reported), error.log)
            raise
        self._ready_after_s = time.monotonic() - started

    def is_present(self) -> bool:
        return self._server is None or self._server.ending is None

    def refuse_absence(self, *, is_suspected: bool = False) -> None:
        """A client notices the end of its server before the keeper does."""
        if self._server and self._server.wait_for_ending(_NOTICE_S if is_suspected else 0):
            raise failed(f"The service {self._server.ending} while it was needed.", self._server.log)

    def begin_run(self) -> None:
        """A service stays connected to MPS. Any other client counts for its own run alone."""
        if self._mps and not self._server:
            self._mps.new_clients()
            self._connected = 0

    def evidence(self) -> list[Evidence]:
        """Of the run that has just ended."""
        found = []
        if self._server:
            reported = read_reported(self._reported)
            raise_reported_status(reported, self._server.log)
            found += reported.evidence
            detail = "It was ready before each run, and alive after it."
            data = {"ready_after_s": self._ready_after_s}
            found.append(Evidence(label=SERVICE, verdict="verified", detail=detail, data=data))
        if self._mps:
            self._connected += len(self._mps.new_clients())
            found += self._mps.evidence(self._connected, 1 if self._server else self._task.clients)
        return found

    def leave(self) -> None:
        self._stack.close()
