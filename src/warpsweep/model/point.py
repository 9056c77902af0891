"""A point, and what it needs in order to be done."""

from pydantic import BaseModel

from warpsweep.model.profile import Profiler, Profiling
from warpsweep.units import Value


class Adaptive(BaseModel, frozen=True):
    """Repeats that go on until `metric` is known to `precision`, a share of it."""

    most: int
    precision: float
    budget_s: float | None = None
    metric: str | None = None


class WantedMetric(BaseModel, frozen=True):
    """A metric that the config declares. A run without it fails."""

    name: str
    # None where it comes from a JSON line or a reader.
    pattern: str | None = None
    unit: str = ""


class Goal(BaseModel, frozen=True):
    """What a point needs in order to be done."""

    # With `adaptive`, the fewest.
    repeats: int
    adaptive: Adaptive | None = None
    metrics: tuple[WantedMetric, ...] = ()
    check: bool = False
    profilers: tuple[Profiler, ...] = ()
    profiling: tuple[Profiling, ...] = ()

    @property
    def patterns(self) -> list[str]:
        return [metric.pattern for metric in self.metrics if metric.pattern]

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
    program: str
    params: dict[str, Value]
    revision_parts: dict[str, str]

    @property
    def site(self) -> str:
        return self.revision_parts.get("site", "")
