"""One metric's values over the runs of one point."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

from warpsweep.metrics import units
from warpsweep.model.measurement import Better
from warpsweep.model.run import Round
from warpsweep.stats.contrast import last_digit
from warpsweep.stats.median import Summary, summarise


@dataclass(frozen=True)
class MetricSeries:
    """One metric of one point on one GPU model and driver. Runs from different ones are never pooled."""

    metric: str
    unit: str
    better: Better | None
    gpu_model: str
    driver: str
    values: list[float]
    rounds: list[Round | None]
    alpha: float
    # The place value of the last printed digit, for each value that was read from text.
    resolutions: list[float] = field(default_factory=list)
    invocations: list[str] = field(default_factory=list)
    # The runs from before a shift, which are not among `values`.
    earlier: "MetricSeries | None" = None
    # The site that it was measured on, if the latest run asked for another and got no result there.
    other_site: str = ""

    @property
    def device(self) -> tuple[str, str]:
        return self.gpu_model, self.driver

    @cached_property
    def summary(self) -> Summary:
        return summarise(self.values, self.alpha)

    @cached_property
    def resolution(self) -> float:
        """The finest of `resolutions`, since many programs drop trailing zeros."""
        return min(self.resolutions or map(last_digit, self.values))

    def of_invocations(self, wanted: Collection[str]) -> "MetricSeries":
        places = [place for place, invocation in enumerate(self.invocations) if invocation in wanted]
        return replace(
            self,
            values=[self.values[place] for place in places],
            rounds=[self.rounds[place] for place in places],
            invocations=[self.invocations[place] for place in places],
        )

    def beside(self, other: "MetricSeries") -> "MetricSeries":
        """The runs to compare with `other`: those from before its shift, if all of the other's are from then."""
        theirs = set(other.invocations) if self.earlier else set()
        is_old = self.earlier and theirs.isdisjoint(self.invocations) and theirs & set(self.earlier.invocations)
        return self.earlier if self.earlier and is_old else self

    def in_unit(self, unit: str) -> "MetricSeries | None":
        """None where its own unit cannot be converted to that."""
        if unit == self.unit:
            return self
        if (factor := units.convert(1, self.unit, unit)) is None:
            return None
        values = [units.convert(value, self.unit, unit) or 0.0 for value in self.values]
        return replace(self, unit=unit, values=values, resolutions=[self.resolution * factor], earlier=None)
