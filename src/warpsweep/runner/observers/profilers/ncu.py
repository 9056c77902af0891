"""Reads some kernels' hardware counters with Nsight Compute."""

import mmap
import os
import re
from collections.abc import Sequence
from pathlib import Path

from warpsweep.model.measurement import COUNTERS_PREFIX, Measurement
from warpsweep.model.profile import Coverage, Profile
from warpsweep.model.run import Run
from warpsweep.runner.context import RunContext
from warpsweep.runner.errors import EndedError, failed
from warpsweep.runner.observers.profilers.profiler import Profiler
from warpsweep.runner.process.supervisor import Outcome
from warpsweep.store.files import digest
from warpsweep.store.history import History
from warpsweep.traces.ncu import read_ncu
from warpsweep.traces.ncu.roofline import metrics_among

# ncu runs each launch many times over.
DEFAULT_LAUNCHES = 20
# Naming a metric turns ncu's default sections off.
_SECTIONS = ("--section=LaunchStats", "--section=Occupancy", "--section=SpeedOfLight")
# Flags by which the config chooses the launches.
_FILTERS = (
    "-k",
    "-s",
    "--kernel-",
    "--launch-skip",
    "--nvtx-",
    "--range-filter",
    "--profile-from-start",
    "--filter-mode",
)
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
        flags = self._with_metrics(self._flags(defaults | self._choose_launches()))
        output = f"--export={str(self._report).replace('%', '%%')}"
        return self._sandboxed([self.program, *flags, output], argv, is_inside=True)

    def _choose_launches(self) -> dict[str, str]:
        """Flags for the kernels that lead the point's trace, unless the config has chosen."""
        own, task = self._flags({}), self._task
        skip = next((int(found[1]) for flag in own if (found := re.fullmatch(r"--launch-skip=([0-9]+)", flag))), 0)
        filters = [flag for flag in own if flag.startswith(_FILTERS)]
        traces = (
            History(self._job.results, task.series, task.goal).good("nsys") if "nsys" in task.goal.profilers else []
        )
        if filters or not traces or (leading := traces[-1].profile.leading) is None:
            self._coverage = Coverage(
                kernels="all" if filters in ([], [f"--launch-skip={skip}"]) else "matching", skip=skip
            )
            return {}
        # A trace that starts late has not counted the launches before it.
        options = traces[-1].profile.options
        is_late = options and any(flag.startswith(("--delay", "--capture-range", "-y", "-c")) for flag in options.flags)
        is_steady = leading.is_steady and not is_late
        self._coverage = Coverage(kernels="leading and steady" if is_steady else "leading", skip=leading.skip)
        return {
            "--kernel-name-base": "mangled",
            "--kernel-name": f"regex:^({'|'.join(map(re.escape, leading.symbols))})$",
            "--launch-skip": str(leading.skip),
            "--launch-count": str(leading.count),
        }

    def _with_metrics(self, flags: list[str]) -> list[str]:
        """ncu takes only one list of metrics, so the config's and the roofline's are joined."""
        text = "\0".join(flags)
        lists = re.compile(r"(?:^|\0)--metrics[=\0]([^\0]*)")
        own = [name for names in lists.findall(text) for name in names.split(",")]
        self._metrics = [name for name in own if ":" not in name]
        metrics = ",".join(dict.fromkeys([*own, *self._roofline_metrics()]))
        return (
            [*filter(None, lists.sub("", text).split("\0")), *_SECTIONS, f"--metrics={metrics}"] if metrics else flags
        )

    def _roofline_metrics(self) -> list[str]:
        """They differ between GPUs, and ncu may refuse one that it does not know."""
        # ncu cannot count instructions in a whole range or graph.
        if any(flag.startswith(("--replay-mode", "--graph-profiling")) for flag in self._flags({})):
            return []
        listing = self._job.scratch / f"ncu-metrics-{digest([self.program, self._shown.get('CUDA_VISIBLE_DEVICES')])}"
        if not listing.exists():
            # If this fails, so will the run, with ncu's own reason.
            self._export(["/bin/sh", "-c", '"$@" >"$0"; true', str(listing), self.program, "--query-metrics"])
        return metrics_among(re.findall(r"^\w+__\w+", listing.read_text(errors="replace"), re.MULTILINE))

    def after_finish(self, run: RunContext, outcome: Outcome) -> None:
        if run.record.kind == self.name and (log := run.log()).exists() and b"ERR_NVGPUCTRPERM" in log.read_bytes():
            raise EndedError("skipped", _NO_PERMISSION)

    def read_into(self, run: Run) -> None:
        if not self._has_written(self._report):
            is_leading = self._coverage.kernels.startswith("leading")
            which = (
                "leads its trace, or fewer of them than it did there"
                if is_leading
                else "'kernel' and 'skip' let through"
            )
            raise failed(f"ncu wrote no report: the program launched no kernel that {which}.")
        table = self._job.scratch / "counters.csv"
        flags = [f"--import={self._report}", "--csv", "--page=raw", "--print-units=base"]
        # To a file, since a log keeps only the ends of a long output.
        self._export(["/bin/sh", "-c", 'exec "$@" >"$0"', str(table), self.program, *flags], {"LC_ALL": "C"})
        with table.open(encoding="utf-8", errors="replace") as file:
            reading = read_ncu(file, self._metrics)
        self._keep(self._report, run, self._variables_in_report())
        if reading.status != "ok":
            raise failed(reading.reason)
        run.measurements = [
            Measurement(**vars(found) | {"metric": COUNTERS_PREFIX + found.metric}) for found in reading.measurements
        ]
        run.notes += reading.notes
        run.profile = Profile(options=run.profile.options, counters=reading.counters, coverage=self._coverage)

    def _variables_in_report(self) -> list[str]:
        with self._report.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as report:
            return [variable for variable in self._hidden if report.find(os.fsencode(variable)) >= 0]
