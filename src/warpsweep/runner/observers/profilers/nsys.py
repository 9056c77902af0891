"""Traces a run with Nsight Systems: one report for each rank."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from warpsweep.errors import InputError
from warpsweep.model.breakdown import mean_of
from warpsweep.model.measurement import TRACE_PREFIX, WALL_TIME, Measurement
from warpsweep.model.profile import Kernel, Lane, Profile
from warpsweep.model.run import Run
from warpsweep.runner.errors import failed
from warpsweep.runner.observers.profilers.profiler import Profiler
from warpsweep.sdk.reader import duration
from warpsweep.traces.nsys import Trace, read_trace
from warpsweep.traces.nsys.metrics import imbalance_metrics, reading_of

# Lanes of further ranks would not be read, and make the record large.
_MOST_RANKS_IN_A_TIMELINE = 32
# Each rank numbers its own GPU 0, and does not see its neighbours' work on it.
_OF_A_CARD = ("gpu_busy_s.", "gpu_idle_s.")
# Their mean over the ranks says nothing unless all have the same steps.
_OF_STEPS = (f"{TRACE_PREFIX}step_", f"{TRACE_PREFIX}phase_")


class Nsys(Profiler):
    name = "nsys"
    files = ("trace*.nsys-rep", "trace*.qdstrm", "trace*.seconds")

    def _report(self, rank: int | None) -> Path:
        return self._run_dir / f"trace{'' if rank is None else f'.rank{rank}'}.nsys-rep"

    def around(self, argv: Sequence[str], rank: int | None) -> Sequence[str]:
        report = self._report(rank)
        defaults = {
            "--trace": "cuda,nvtx" if rank is None else "cuda,nvtx,mpi",
            "--sample": "none",
            "--cpuctxsw": "none",
        }
        # The program ends by itself, also where the capture ends earlier.
        flags = self._flags(defaults | {"--wait": "primary", "--kill": "none"})
        report.with_suffix(".seconds").touch()
        return self._sandboxed(
            [self.program, "profile", *flags, f"--output={str(report).replace('%', '%%')}"],
            argv,
            seconds=str(report.with_suffix(".seconds")),
        )

    def read_into(self, run: Run) -> None:
        ranks = list(range(run.process.ranks)) if run.process.ranks else [None]
        traces = [self._read(run, self._report(rank)) for rank in ranks]
        each = [dict(reading_of(trace).metrics) for trace in traces]
        # Where the capture ends first, the program waits for nsys to write its report.
        ends_early = any(flag.startswith(("--duration", "--capture-range")) for flag in self._flags({}))
        for rank, metrics in zip(ranks, each, strict=True):
            for name in [name for name in metrics if name == "rank" or (ranks[1:] and name.startswith(_OF_A_CARD))]:
                del metrics[name]
            if not ends_early and (seconds := self._report(rank).with_suffix(".seconds")).exists():
                metrics[WALL_TIME] = duration(WALL_TIME, float(seconds.read_text()))
        joined = mean_over_ranks(each)
        imbalance = imbalance_metrics([rank for trace in traces for rank in trace.ranks])
        joined |= {found.metric: found for found in imbalance}
        run.measurements = [found.model_copy(update={"metric": TRACE_PREFIX + name}) for name, found in joined.items()]
        timeline = timeline_of_all(traces[:_MOST_RANKS_IN_A_TIMELINE], ranks)
        explanations = [trace.explanation for trace in traces]
        breakdowns = [found.breakdown for found in explanations if found.breakdown]
        breakdown = mean_of(breakdowns) if len(breakdowns) == len(traces) else None
        if not (breakdown and breakdown.steps):
            run.measurements = [found for found in run.measurements if not found.metric.startswith(_OF_STEPS)]
        run.profile = Profile(
            options=run.profile.options,
            kernels=kernels_of_all(traces),
            timeline=timeline,
            breakdown=breakdown,
            peers=[peer for found in explanations for peer in found.peers],
            leading=explanations[0].leading,
        )

    def _read(self, run: Run, report: Path) -> Trace:
        if not self._has_written(report):
            raise failed(self._why_no_report())
        export = self._job.scratch / "trace.sqlite"
        try:
            flags = ["--type=sqlite", "--force-overwrite=true", "--quiet=true", f"--output={export}"]
            self._export([self.program, "export", *flags, str(report)])
            trace = read_trace(export, for_ncu=report in (self._report(None), self._report(0)))
        except InputError as error:
            raise failed(str(error)) from None
        finally:
            export.unlink(missing_ok=True)
        self._keep(report, run, trace.variables)
        return trace

    def _why_no_report(self) -> str:
        """nsys can exit 0 without one."""
        if any(self._run_dir.glob("*.qdstrm")):
            return "nsys left a raw .qdstrm but no report: its importer did not run. That needs the library libdw."
        flags = " ".join(self._flags({}))
        if "--capture-range" in flags:
            return "nsys wrote no report: the program never reached the capture range."
        return f"nsys wrote no report{': the program ended within the delay' * ('--delay' in flags)}."


def mean_over_ranks(each: Sequence[dict[str, Measurement]]) -> dict[str, Measurement]:
    """Means, so that a breakdown still adds up. A rank that never made a call has spent nothing in it."""
    joined = {}
    for name, first in {name: measure for metrics in reversed(each) for name, measure in metrics.items()}.items():
        is_a_total = first.unit != "GB/s" and not name.startswith("first_kernel_s") and name != "kernel_s"
        values = [metrics[name].value if name in metrics else 0 for metrics in each if is_a_total or name in metrics]
        joined[name] = Measurement(
            metric=name,
            value=statistics.fmean(values),
            unit=first.unit,
            better=first.better,
            each=tuple(values) if len(each) > 1 else (),
        )
    return joined


def kernels_of_all(traces: Sequence[Trace]) -> list[Kernel]:
    by_name: dict[str, list[Kernel]] = {}
    for kernel in (kernel for trace in traces for kernel in trace.kernels):
        by_name.setdefault(kernel.name, []).append(kernel)
    joined = (
        Kernel(
            name=name,
            calls=sum(one.calls for one in same),
            total_s=sum(one.total_s for one in same),
            min_s=min(one.min_s for one in same),
            max_s=max(one.max_s for one in same),
        )
        for name, same in by_name.items()
    )
    return sorted(joined, key=lambda kernel: -kernel.total_s)


def timeline_of_all(traces: Sequence[Trace], ranks: Sequence[int | None]) -> list[Lane]:
    """On one clock, as far as the nodes' clocks agree."""
    first_ns = min((trace.started_ns or 0 for trace in traces if trace.timeline), default=0)
    return [
        lane.model_copy(update={"rank": rank, "start_s": lane.start_s + later_s, "end_s": lane.end_s + later_s})
        for trace, rank in zip(traces, ranks, strict=False)
        for later_s in [((trace.started_ns or 0) - first_ns) / 1e9]
        for lane in trace.timeline
    ]
