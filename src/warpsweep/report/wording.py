"""Figures, ratios and their intervals as a reader would say them."""

import re
from collections.abc import Callable, Sequence

from warpsweep.analysis.comparisons import Comparison
from warpsweep.analysis.estimates import Estimate
from warpsweep.analysis.metrics import is_time
from warpsweep.analysis.outcome import MetricSeries
from warpsweep.units import format_number, show_quantity

_RATE = re.compile(r"/s$|ps$", re.IGNORECASE)
# From here on, a factor is easier to read than a percentage.
_FACTOR = 1.5
_NARROW = 1.25
PARTS = {
    "kernels": "kernels",
    "transfers": "copies",
    "cuda_start": "CUDA's start",
    "mpi": "MPI calls",
    "mpi_start": "MPI's start and end",
    "wait": "waits on an idle GPU",
    "host": "the host's own work",
}


def times(value: float) -> str:
    return f"{value:,.0f}x" if 1000 <= value < 1e9 else f"{value:#.3g}".rstrip(".") + "x"


def percent(share: float) -> str:
    """Never rounds to all or to nothing."""
    return "over 99%" if 0.995 <= share < 1 else "under 1%" if 0 < share <= 0.005 else f"{share:.0%}"


def rounded(value: float) -> str:
    return format_number(float(f"{value:.3g}"))


def amount(value: float, unit: str) -> str:
    if unit in ("s", "B"):
        return re.sub(
            r"^[0-9.]+(?= )",
            lambda found: rounded(float(found[0])),
            show_quantity(float(f"{value:.3g}") if unit == "s" else value, unit),
        )
    return f"{rounded(value)} {unit}".strip()


def span(low: str, high: str) -> str:
    """A unit that both ends have is said once."""
    number, _, unit = low.partition(" ")
    return f"{number if unit and high.endswith(' ' + unit) else low} to {high}"


def with_interval(estimate: Estimate, show: Callable[[float], str]) -> str:
    if estimate.low is None or estimate.high is None:
        return show(estimate.value)
    return f"{show(estimate.value)} ({span(show(estimate.low), show(estimate.high))})"


def median_of(series: MetricSeries) -> Estimate:
    return Estimate(series.summary.median, series.summary.ci_low, series.summary.ci_high)


def with_unit(value: float, unit: str) -> str:
    """With more digits than `amount`."""
    return show_quantity(value, unit) + ("" if unit in ("", "s", "B") else f" {unit}")


def runs_behind(metric_series: Sequence[MetricSeries]) -> str:
    """` (one run each)`, where that is too few for intervals."""
    if all(series.summary.ci_low is not None for series in metric_series):
        return ""
    fewest, most = (end(series.summary.runs for series in metric_series) for end in (min, max))
    runs = "one run" if most == 1 else f"{most} runs" if fewest == most else f"{fewest} to {most} runs"
    return f" ({runs}{' each' * (len(metric_series) > 1)})"


def stated(series: MetricSeries) -> str:
    median, unit = median_of(series), series.unit
    if median.low is None or median.high is None:
        return amount(median.value, unit) + runs_behind([series])
    show = with_unit if amount(median.low, unit) == amount(median.high, unit) else amount
    return with_interval(median, lambda value: show(value, unit))


def extent(values: Sequence[float], unit: str) -> str:
    low, high = amount(min(values), unit), amount(max(values), unit)
    return low if low == high else span(low, high)


def ratio_of(comparison: Comparison) -> Estimate:
    return Estimate(comparison.contrast.ratio if comparison.contrast else 1, *(comparison.interval or ()))


def inverse(ratio: Estimate) -> Estimate:
    return Estimate(1 / ratio.value, *((1 / ratio.high, 1 / ratio.low) if ratio.low and ratio.high else ()))


def compared(ratio: Estimate, series: MetricSeries, other: str = "") -> str:
    """`is 2.4% faster than OTHER in METRIC (1.9% to 2.9%)`, for a ratio of the figure's values."""
    is_a_time = is_time(series.unit) and series.better != "higher"
    is_a_speed = is_a_time or bool(_RATE.search(series.unit) and series.better == "higher")
    is_up = ratio.value < 1 if is_a_time else ratio.value >= 1
    words = (("slow", "slower"), ("fast", "faster")) if is_a_speed else (("low", "lower"), ("high", "higher"))
    plain, comparative = words[is_up]
    size = ratio if ratio.value >= 1 else inverse(ratio)
    ends = [end for end in (size.low, size.high) if end]
    if size.value >= _FACTOR:
        said, joint, shown = f"{times(size.value)} as {plain}", "as", list(map(times, ends))
    else:
        # A rate that is 20% slower has fallen by a fifth. A time that is has grown by one.
        value, *shown = (f"{one - 1 if is_up or is_a_time else 1 - 1 / one:.1%}" for one in (size.value, *ends))
        said, joint = f"{value} {comparative}", "than"
    return f"is {said}" + f" {joint} {other} in {series.metric}" * bool(other) + f" ({' to '.join(shown)})" * bool(ends)


def is_narrow(ratio: Estimate) -> bool:
    """Whether it means something that the interval shows no difference."""
    return bool(ratio.low and ratio.high and ratio.high / ratio.low <= _NARROW)


def ties(subject: str, best: MetricSeries, rivals: Sequence[tuple[str, MetricSeries]], most: int = 3) -> str:
    """Sentences on those that are not shown to be worse. One that lies far off is no tie, only undecided."""

    def is_near(series: MetricSeries) -> bool:
        least, greatest = sorted((series.summary.median, best.summary.median))
        return greatest - least <= (_NARROW - 1) * min(abs(least), abs(greatest))

    near, far = ([name for name, series in rivals if is_near(series) == wanted] for wanted in (True, False))
    text = f" {subject} ties with {listed(near, most)}." * bool(near)
    return text + f" Its lead over {listed(far, most)} is not sure." * bool(far)


def listed(names: Sequence[str], most: int = 3) -> str:
    shown = [*names[:most], *([f"{len(names) - most:,} more"] if names[most:] else [])]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def opening(where: str, sentence: str) -> str:
    return f"With {where}, {sentence}" if where else sentence
