"""A point, and what it needs in order to be done."""

from pydantic import BaseModel

from warpsweep.model.profile import Profiler, Profiling
from warpsweep.model.stored import Stored
from warpsweep.units import Value


class Adaptive(BaseModel, frozen=True):
    """Repeats that go on until `metric` is known to `precision`, a share of it."""

    most: int
    precision: float
    budget_s: float | None = None
    metric: str | None = None


class PointRecord(Stored):
    id: str
    revision: str
    # The sweep that it was first measured for.
    sweep: str
    program: str
    params: dict[str, Value]
    revision_parts: dict[str, str]


class Goal(BaseModel, frozen=True):
    """What a point needs in order to be done."""

    # With `adaptive`, the fewest.
    repeats: int
    adaptive: Adaptive | None = None
    patterns: tuple[tuple[str, str], ...] = ()  # (metric, pattern)
    check: bool = False
    profilers: tuple[Profiler, ...] = ()
    profiling: tuple[Profiling, ...] = ()

    def profiling_for(self, kind: str) -> Profiling | None:
        return next((one for one in self.profiling if one.name == kind), None)
