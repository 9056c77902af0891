"""What a point's nsys trace says. Over ranks, a figure is their mean."""

from dataclasses import dataclass
from functools import cached_property

from warpsweep.analysis.dataset import PointOutcome, SweepOutcome
from warpsweep.analysis.trace_gaps import Breakdowns, Gap, gap_between
from warpsweep.model.breakdown import Breakdown, mean_of
from warpsweep.model.measurement import TRACE_PREFIX, Measurement
from warpsweep.model.run import Run

# They are paid once, whatever the program does in between.
_MPI_START_AND_END = ("MPI_Init", "MPI_Init_thread", "MPI_Finalize")


@dataclass(frozen=True)
class Traced:
    point: PointOutcome
    run: Run

    @cached_property
    def _metrics(self) -> dict[str, Measurement]:
        return {name.removeprefix(TRACE_PREFIX): metric for name, metric in self.point.metrics_of(self.run).items()}

    def get(self, name: str) -> float | None:
        """Older records lack many."""
        return self._metrics[name].value if name in self._metrics else None

    def _family(self, name: str) -> dict[str, Measurement]:
        start = f"{name}."
        return {key.removeprefix(start): metric for key, metric in self._metrics.items() if key.startswith(start)}

    def each(self, family: str) -> dict[str, float]:
        """Such as each call of `api_s`, the largest first."""
        found = ((name, metric.value) for name, metric in self._family(family).items())
        return dict(sorted(found, key=lambda pair: -pair[1]))

    @cached_property
    def repeats(self) -> list[Breakdowns]:
        """Of each of the point's traces. The other figures are the latest one's."""
        traces = (Traced(self.point, run) for run in self.point.profiled_runs if run.kind == "nsys")
        return [
            Breakdowns.of(trace.run.profile.breakdown, trace.parts, trace.run.profile.kernels)
            for trace in traces
            if trace.parts and not trace.lacks_gpu_work
        ]

    @cached_property
    def breakdown(self) -> Breakdown | None:
        """The mean over the point's traces, if they have the same steps."""
        return mean_of([trace.detailed for trace in self.repeats if trace.detailed]) or self.run.profile.breakdown

    def gap_from(self, other: "Traced") -> Gap | None:
        return gap_between(other.repeats, self.repeats) if self.repeats and other.repeats else None

    @property
    def untimed_records(self) -> int:
        """Of all ranks."""
        metric = self._metrics.get("untimed_records")
        return round(sum(metric.each or [metric.value])) if metric else 0

    @property
    def lacks_gpu_work(self) -> bool:
        """Whether kernels or copies are among the untimed records. Its parts then explain nothing."""
        return "unknown" in self.parts

    @property
    def first_kernel_s(self) -> float:
        return min(self.each("first_kernel_s").values(), default=0)

    @property
    def waits_s(self) -> float:
        return (self.get("wait_busy_s") or 0) + (self.get("wait_idle_s") or 0)

    @property
    def parts(self) -> dict[str, float]:
        """The breakdown of the traced time, with MPI's start and end apart from its other calls."""
        parts = self.each("breakdown_s")
        once = sum(seconds for call, seconds in self.each("mpi_s").items() if call in _MPI_START_AND_END)
        if once := min(once, parts.get("mpi", 0)):
            parts |= {"mpi": parts["mpi"] - once, "mpi_start": once}
        return {name: seconds for name, seconds in parts.items() if seconds > 0}

    @property
    def mpi_calls(self) -> float:
        return sum(count for call, count in self.each("mpi_count").items() if call not in _MPI_START_AND_END)

    @property
    def mpi_by_call(self) -> dict[str, list[float]]:
        """Each rank's seconds, the longest call first, without MPI's start and end."""
        family = self._family("mpi_s")
        calls = (call for call in self.each("mpi_s") if call not in _MPI_START_AND_END)
        return {call: list(family[call].each or [family[call].value]) for call in calls}

    @property
    def mpi_by_rank(self) -> list[float]:
        return [sum(rank) for rank in zip(*self.mpi_by_call.values(), strict=False)]


def traces_of(sweep: SweepOutcome) -> list[Traced]:
    return [Traced(point, run) for point in sweep.points for run in point.traces]
