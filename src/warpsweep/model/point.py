"""A point, and what it needs in order to be done."""

from typing import Literal

from pydantic import BaseModel

from warpsweep import expressions
from warpsweep.model.measurement import ENERGY, THROUGHPUT, TOTAL, WALL_TIME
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
    # A failure whose output or reason matches one of these is an answer.
    infeasible: tuple[str, ...] = ()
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

    def includes_imports(self, name: str, seen: frozenset[str] = frozenset()) -> bool:
        """Whether the metric rests on the time of imports, which a fork has made beforehand."""
        if name in (WALL_TIME, ENERGY, THROUGHPUT, "startup_s") or name.startswith("startup."):
            return True
        formulas = {metric.name: metric.formula for metric in self.metrics}
        formula = formulas.get(name, formulas.get(name.removesuffix(TOTAL)))
        if formula is None or name in seen:
            return False
        return any(self.includes_imports(used, seen | {name}) for used in expressions.parse(formula).names)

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
