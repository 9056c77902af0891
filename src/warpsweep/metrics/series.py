"""From a metric's samples within one run to the run's value."""

import math
import re
import statistics
from collections.abc import Callable, Sequence
from typing import NamedTuple

from warpsweep.masking import mask
from warpsweep.metrics import declared_units, marks, units
from warpsweep.model.measurement import Measurement, PatternMatch
from warpsweep.model.wanted import WantedMetric
from warpsweep.text import quoted
from warpsweep.units import Value, plural

# In one run. `take` sees them all, and an even selection is kept for the plots.
MOST_SAMPLES = 1_000_000
MOST_KEPT = 1000
# By how much lines in other words may move the result.
_ODD_SHARE = 0.02
_TAKES: dict[str, Callable[[Sequence[float]], float]] = {
    "last": lambda values: values[-1],
    "first": lambda values: values[0],
    "median": statistics.median,
    "mean": statistics.fmean,
    "min": min,
    "max": max,
    "sum": math.fsum,
}
_PERCENTILE = re.compile(r"p(100|[0-9]{1,2}(?:\.[0-9]{1,4})?)")


class Number(NamedTuple):
    value: float
    # As it was printed.
    unit: str = ""
    resolution: float | None = None
    # Its line, if that is worded unlike those of most samples.
    odd_line: str = ""


# A text says why there is no number.
Sample = Number | str


def check_take(take: str) -> str:
    if take not in _TAKES and not _PERCENTILE.fullmatch(take):
        raise ValueError(f"'{take}' is none of {', '.join(_TAKES)}, or a percentile such as p99 or p99.9.")
    return take


def taken(take: str, values: Sequence[float]) -> float:
    """A percentile is interpolated between its neighbours, as NumPy does."""
    if take in _TAKES:
        return _TAKES[take](values)
    ordered = sorted(values)
    below, share = divmod(float(take[1:]) / 100 * (len(ordered) - 1), 1)
    low, high = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
    return low + (high - low) * share


def printed_unit(samples: Sequence[Sample]) -> str:
    """The first one. It stands in where a metric declares none, so that 900 us and 1.1 ms are never mixed."""
    printed = dict.fromkeys(sample.unit for sample in samples if isinstance(sample, Number))
    labelled = [name for name in dict.fromkeys(map(marks.name_of, printed)) if units.is_known(name)]
    # A unit from a label is the metric's only where the labels differ.
    return next(filter(marks.is_unmarked, filter(None, printed)), labelled[0] if labelled[1:] else "")


def measurement_of(
    metric: WantedMetric, samples: Sequence[Sample], row: dict[str, Value] | None = None, most_kept: int = MOST_KEPT
) -> Measurement:
    if len(samples) <= metric.skip:
        raise ValueError(f"it has {plural(len(samples), 'sample')}, and 'skip' leaves none")
    unit, take = metric.unit or printed_unit(samples), metric.take or "last"
    counted = samples[metric.skip :]
    if problem := next((sample for sample in counted if isinstance(sample, str)), None):
        raise ValueError(problem)
    numbers = [_in_unit(sample, unit) for sample in samples if isinstance(sample, Number)]
    skipped = len(numbers) - len(counted)
    values = [value for value, _ in numbers]
    try:
        value = taken(take, values[skipped:])
    except OverflowError:
        value = math.inf
    if not math.isfinite(value):
        raise ValueError(f"the {take} of its samples is not a finite number")
    _refuse_odd_lines(take, [sample for sample in counted if isinstance(sample, Number)], values[skipped:], value)
    step = math.ceil(len(values) / most_kept)
    return Measurement(
        metric=metric.name,
        value=value,
        unit=unit,
        label_unit="" if unit else _label_unit(samples),
        better=metric.better,
        row=row or {},
        samples=tuple(values[::step]) if len(values) > 1 else (),
        sample_step=step,
        skipped=math.ceil(skipped / step),
        resolution=min(numbers[skipped:], key=lambda number: abs(number[0] - value))[1],
    )


def _refuse_odd_lines(take: str, samples: Sequence[Number], values: Sequence[float], result: float) -> None:
    """A closing "Total time 12.5 s" is no step. But a line in other words may be one, so neither is assumed."""
    odd = {sample.odd_line: value for sample, value in zip(samples, values, strict=True) if sample.odd_line}
    usual = [value for sample, value in zip(samples, values, strict=True) if not sample.odd_line] if odd else []
    is_safe = take in ("first", "last") or (take == "median" and len(values) - len(usual) == 1)
    if usual and not is_safe and not math.isclose(taken(take, usual), result, rel_tol=_ODD_SHARE):
        middle = statistics.median(usual)
        line = max(odd, key=lambda line: abs(odd[line] - middle))
        raise ValueError(
            f"the line {quoted(mask(line))} is unlike the others that the pattern matches, and changes their {take}. "
            "To leave it out, put more of their words in the pattern. To count it, start the pattern with .*?"
        )


def _label_unit(samples: Sequence[Sample]) -> str:
    return marks.name_of(next((sample.unit for sample in samples if isinstance(sample, Number) and sample.unit), ""))


def _in_unit(number: Number, unit: str) -> tuple[float, float | None]:
    if not number.unit or number.unit == unit:
        return number.value, number.resolution
    return declared_units.read_in(
        PatternMatch(value=number.value, unit=number.unit, resolution=number.resolution), unit
    )
