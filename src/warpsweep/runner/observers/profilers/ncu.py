"""Reads some kernels' hardware counters with Nsight Compute."""

import mmap
import os
from collections.abc import Sequence
from pathlib import Path

from warpsweep.model.measurement import COUNTERS_PREFIX, Measurement
from warpsweep.model.profile import KernelCounters, Profile
from warpsweep.model.run import Run
from warpsweep.runner.context import RunContext
from warpsweep.runner.errors import EndedError, failed
from warpsweep.runner.observers.profilers.profiler import Profiler
from warpsweep.runner.process.supervisor import Outcome
from warpsweep.traces.ncu import read_ncu

# ncu runs each launch many times over.
DEFAULT_LAUNCHES = 20
_NO_PERMISSION = (
    "ncu may not read the GPU's counters (ERR_NVGPUCTRPERM). An administrator would load the driver with "
    "NVreg_RestrictProfilingToAdminUsers=0."
)


class Ncu(Profiler):
    name = "ncu"
    files = ("counters.ncu-rep",)

    @property
    def _report(self) -> Path:
        return self._run_dir / "counters.ncu-rep"

    def around(self, argv: Sequence[str], rank: int | None) -> Sequence[str]:
        if self._task.hardware.gpus == 0:
            raise EndedError("skipped", "ncu profiles kernels, and the point has no GPU.")
        if rank:
            return argv
        defaults = {"--clock-control": "none", "--target-processes": "all", "--launch-count": str(DEFAULT_LAUNCHES)}
        output = f"--export={str(self._report).replace('%', '%%')}"
        return self._sandboxed([self.program, *self._flags(defaults), output], argv, is_inside=True)

    def after_finish(self, run: RunContext, outcome: Outcome) -> None:
        if run.record.kind == self.name and (log := run.log()).exists() and b"ERR_NVGPUCTRPERM" in log.read_bytes():
            raise EndedError("skipped", _NO_PERMISSION)

    def read_into(self, run: Run) -> None:
        if not self._has_written(self._report):
            raise failed("ncu wrote no report: the program launched no kernel that 'kernel' and 'skip' let through.")
        table = self._job.scratch / "counters.csv"
        flags = [f"--import={self._report}", "--csv", "--page=raw", "--print-units=base"]
        # To a file, since a log keeps only the ends of a long output.
        self._export(["/bin/sh", "-c", 'exec "$@" >"$0"', str(table), self.program, *flags], {"LC_ALL": "C"})
        with table.open(encoding="utf-8", errors="replace") as file:
            reading = read_ncu(file)
        self._keep(self._report, run, self._variables_in_report())
        if reading.status != "ok":
            raise failed(reading.reason)
        run.measurements = [
            Measurement(**vars(found) | {"metric": COUNTERS_PREFIX + found.metric}) for found in reading.measurements
        ]
        counters = [
            KernelCounters(
                name=name,
                launches=kernel.count,
                total_s=kernel.total_s,
                registers=kernel.registers,
                percentages=kernel.percentages,
                limited_by=[resource for resource, _ in kernel.limited.most_common()],
            )
            for name, kernel in reading.kernels.items()
        ]
        run.profile = Profile(options=run.profile.options, counters=counters)

    def _variables_in_report(self) -> list[str]:
        with self._report.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as report:
            return [variable for variable in self._hidden if report.find(os.fsencode(variable)) >= 0]
