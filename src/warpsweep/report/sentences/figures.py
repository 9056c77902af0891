"""A finding's numbers, with no more digits than their intervals support."""

import math
from collections.abc import Callable, Sequence

from warpsweep.analysis.dataset import MetricSeries
from warpsweep.analysis.estimates import Estimate
from warpsweep.analysis.findings.finding import inverse
from warpsweep.report.verdicts import wants_factors
from warpsweep.report.wording import amount, median_of, rounded, span

_FEWEST_DIGITS, _MOST_DIGITS = 2, 3
_DIGITS_OF_AN_EXACT_VALUE = 6
# How far rounding may move an end, as a share of the interval.
_MOST_DISTORTION = 0.3
# An interval's width, as a share of its value.
_NARROW = 0.2
_Show = Callable[[float, int], str]


def figure(estimate: Estimate, show: _Show, fewest_digits: int = _FEWEST_DIGITS) -> tuple[str, str]:
    """The value, and its interval as ` (8.5 to 12)`. They get a third digit where two would blur or widen it."""
    if estimate.low is None or estimate.high is None:
        return show(estimate.value, _MOST_DIGITS), ""
    for digits in (fewest_digits, _MOST_DIGITS):
        low, value, high = (show(number, digits) for number in (estimate.low, estimate.value, estimate.high))
        moved = max(abs(float(f"{end:.{digits}g}") - end) for end in (estimate.low, estimate.high))
        if low != value != high and moved <= _MOST_DISTORTION * (estimate.high - estimate.low):
            break
    if low != high or not estimate.value:
        return value, f" ({span(low, high)})"
    reach = max(estimate.high - estimate.value, estimate.value - estimate.low) / abs(estimate.value)
    # Rounded up, so that it never claims too much.
    reach = math.ceil(round(1000 * reach, 6)) / 1000
    # Rounding must not move the value out of that range.
    while digits < _DIGITS_OF_AN_EXACT_VALUE and not math.isclose(
        float(f"{estimate.value:.{digits}g}"), estimate.value, rel_tol=reach + 1e-9
    ):
        digits += 1
    return show(estimate.value, digits), f" (±{100 * reach:g}%)"


def quantity(value: float, unit: str, digits: int = _MOST_DIGITS) -> str:
    return amount(value, "per second" if unit == "1/s" else unit, digits)


def in_unit(estimate: Estimate, unit: str) -> str:
    # With two digits, 0.204 would read as a rough 0.2.
    is_narrow = (estimate.high or 0) - (estimate.low or 0) < _NARROW * abs(estimate.value)
    looks_round = float(f"{estimate.value:.2g}") == float(f"{estimate.value:.1g}")
    fewest = _MOST_DIGITS if is_narrow and looks_round else _FEWEST_DIGITS
    return "".join(figure(estimate, lambda value, digits: quantity(value, unit, digits), fewest))


def _plain(value: float, digits: int) -> str:
    """With its trailing zeros, so that the ends of an interval look alike."""
    return f"{value:#.{digits}g}".rstrip(".") if 0.1 <= abs(value) < 10**digits - 0.5 else rounded(value, digits)


def factor(value: float, digits: int = _FEWEST_DIGITS) -> str:
    return f"{_plain(value, digits)}x"


def share(value: float, digits: int = _FEWEST_DIGITS) -> str:
    return f"{_plain(100 * value, digits)}%"


def notation_of_gaps(ratios: Sequence[float]) -> Callable[[float], str]:
    """One for ratios that stand together, without their direction: `13%`, or `2.2x`."""
    if wants_factors(ratios):
        return lambda ratio: factor(size := max(ratio, 1 / ratio), _FEWEST_DIGITS + (size < 1.1))
    return lambda ratio: share(abs(ratio - 1))


def tolerance_of(tolerance: float) -> str:
    return f"{100 * tolerance:g}%"


def by_how_much(ratio: Estimate) -> str:
    """`by 13% (10% to 16%)`, or `by a factor of 2.2 (1.9 to 2.5)`. The verb before it gives the direction."""
    is_factor, is_up = wants_factors([ratio.value]), ratio.value >= 1
    size = (ratio if is_up else inverse(ratio)) if is_factor else _change(ratio, 1 if is_up else -1)
    show = _plain if is_factor else share
    value, interval = figure(size, show) if size.low is not None else (show(size.value, _FEWEST_DIGITS), "")
    return f"by {'a factor of ' * is_factor}{value}{interval}"


def _change(ratio: Estimate, sign: int) -> Estimate:
    ends = sorted(sign * (end - 1) for end in (ratio.low, ratio.high) if end is not None)
    return Estimate(sign * (ratio.value - 1), *ends)


def runs_behind(all_series: Sequence[MetricSeries]) -> str:
    """` (one run each)`, where that is too few for intervals."""
    if all(series.summary.ci_low is not None for series in all_series):
        return ""
    fewest, most = (end(series.summary.runs for series in all_series) for end in (min, max))
    runs = "one run" if most == 1 else f"{most} runs" if fewest == most else f"{fewest} to {most} runs"
    return f" ({runs}{' each' * (len(all_series) > 1)})"


def stated(series: MetricSeries) -> str:
    """The median, with its interval or else its count of runs."""
    return in_unit(median_of(series), series.unit) + runs_behind([series])


def extent(all_series: Sequence[MetricSeries]) -> str:
    """Of their medians."""
    medians = [series.summary.median for series in all_series]
    low, high = (quantity(end(medians), all_series[0].unit) for end in (min, max))
    return low if low == high else span(low, high)
