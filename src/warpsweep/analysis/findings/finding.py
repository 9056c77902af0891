"""The base of all findings, and the parts that several kinds share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from warpsweep.analysis.comparisons.family import Comparison
from warpsweep.analysis.dataset import MetricSeries, PointOutcome
from warpsweep.analysis.estimates import Estimate
from warpsweep.model.study import label_of
from warpsweep.units import Value

# The ends of a narrow interval are within this factor of each other.
_NARROW = 1.25
# The medians of a tie are within this share of each other.
_TIE = 0.05


@dataclass(frozen=True)
class Finding:
    # The points that it names. Their traces are drawn first.
    points: tuple[PointOutcome, ...] = field(default=(), kw_only=True, compare=False, repr=False)


@dataclass(frozen=True)
class Setting:
    """The values of some axes, which name a point or a group of points. It is empty where nothing needs naming."""

    values: tuple[tuple[str, Value], ...] = ()
    # Only where the sweep has several models and no axis tells them apart.
    gpu_model: str = ""

    @classmethod
    def of(cls, params: Mapping[str, Value], axes: Iterable[str], gpu_model: str = "") -> "Setting":
        return cls(tuple((axis, params[axis]) for axis in axes if axis in params), gpu_model)

    def within(self, context: "Setting") -> "Setting":
        return Setting(tuple(dict((*context.values, *self.values)).items()), self.gpu_model)

    def without(self, other: "Setting") -> "Setting":
        """Only the values in which it differs from the other, if it has any such."""
        own = tuple(pair for pair in self.values if pair not in other.values)
        return Setting(own or self.values, self.gpu_model)

    def __bool__(self) -> bool:
        return bool(self.values or self.gpu_model)

    def __str__(self) -> str:
        values = dict(self.values)
        return f"{label_of(values, list(values))} {self.gpu_model}".strip()


@dataclass(frozen=True)
class Result:
    setting: Setting
    series: MetricSeries


@dataclass(frozen=True)
class Difference:
    """`ratio` is the subject's value over that of what it is compared with. `series` is the subject's."""

    subject: Setting
    ratio: Estimate
    series: MetricSeries


@dataclass(frozen=True)
class Rivals:
    """The settings that are not shown to be worse than the best."""

    tied: tuple[Setting, ...] = ()
    # Their medians lie too far from the best's to call them ties.
    undecided: tuple[Setting, ...] = ()

    @classmethod
    def of(cls, best: MetricSeries, rivals: Sequence[Result]) -> "Rivals":
        def is_near(rival: Result) -> bool:
            least, greatest = sorted((rival.series.summary.median, best.summary.median))
            return greatest - least <= _TIE * min(abs(least), abs(greatest))

        return cls(
            tuple(rival.setting for rival in rivals if is_near(rival)),
            tuple(rival.setting for rival in rivals if not is_near(rival)),
        )


def differing_axes(settings: Sequence[Setting]) -> tuple[str, ...]:
    """Empty where more than axes tells them apart."""
    every = [dict(setting.values) for setting in settings]
    if len({setting.values for setting in settings}) < len(settings):
        return ()
    axes = dict.fromkeys(axis for values in every for axis in values)
    return tuple(axis for axis in axes if len({values.get(axis) for values in every}) > 1)


def ratio_of(comparison: Comparison) -> Estimate:
    return Estimate(comparison.contrast.ratio if comparison.contrast else 1, *(comparison.interval or ()))


def inverse(ratio: Estimate) -> Estimate:
    return Estimate(1 / ratio.value, *((1 / ratio.high, 1 / ratio.low) if ratio.low and ratio.high else ()))


def is_narrow(ratio: Estimate) -> bool:
    """Whether it means something that the interval shows no difference."""
    return bool(ratio.low and ratio.high and ratio.high / ratio.low <= _NARROW)
