"""A point, and what it needs in order to be done."""

from typing import Literal

from pydantic import BaseModel

from warpsweep.model.profile import Profiler, Profiling
from warpsweep.model.wanted import WantedMetric, WantedRows
from warpsweep.units import Value


class Adaptive(BaseModel, frozen=True):
    """Repeats that go on until `metric` is known to `precision`, a share of it."""

    most: int
    precision: float
    budget_s: float | None = None
    metric: str | None = None


class Goal(BaseModel, frozen=True):
    """What a point needs in order to be done."""

    # With `adaptive`, the fewest.
    repeats: int
    adaptive: Adaptive | None = None
    metrics: tuple[WantedMetric, ...] = ()
    rows: WantedRows | None = None
    # The result files that are stored with each run.
    files: tuple[str, ...] = ()
    check: bool = False
    profilers: tuple[Profiler, ...] = ()
    profiling: tuple[Profiling, ...] = ()
    # Runs under nsys, if that is among the profilers.
    traces: int = 1
    # For a stage of a search: the kind of run that counts, and the number of the first record that does.
    kind: Literal["screen", "confirm", "timed"] = "timed"
    since: int = 0

    @property
    def patterns(self) -> list[str]:
        """Those whose last match in the output counts."""
        return [metric.pattern for metric in self.metrics if metric.pattern and metric.is_last_match]

    def runs_under(self, profiler: Profiler) -> int:
        return self.traces if profiler == "nsys" else 1

    def profiling_for(self, kind: str) -> Profiling | None:
        return next((options for options in self.profiling if options.name == kind), None)


class PointRecord(BaseModel):
    """What a series is of. It lets the runs be read after the point has left the config."""

    id: str
    revision: str
    # The config, the sweep and the metrics that it was first measured for. Format 1 has only the sweep.
    config: str = ""
    sweep: str
    metrics: tuple[WantedMetric, ...] = ()
    rows: WantedRows | None = None
    program: str
    params: dict[str, Value]
    revision_parts: dict[str, str]

    @property
    def site(self) -> str:
        return self.revision_parts.get("site", "")
