"""The function that words a finding, and the phrases that several kinds of finding share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import singledispatch

from warpsweep.analysis.dataset import MetricSeries
from warpsweep.analysis.estimates import Estimate
from warpsweep.analysis.findings.finding import Finding, Rivals, inverse
from warpsweep.metrics.units import is_time
from warpsweep.report.wording import amount, listed, median_of, times, with_interval, with_unit

_RATE = re.compile(r"/s$|ps$", re.IGNORECASE)
# From here on, a factor is easier to read than a percentage.
_FACTOR = 1.5
IN_THE_CACHE = " That data fits in the cache."


@dataclass(frozen=True)
class Sentence:
    text: str
    # The name of the plot or table that shows it. A metric's plot has the metric's name.
    shown_in: str


@singledispatch
def sentence(finding: Finding) -> Sentence:
    raise TypeError(f"No sentence is registered for {type(finding).__name__}.")


def opening(where: object, text: str) -> str:
    """For a text that starts with a name, which keeps its case."""
    return f"With {where}, {text}" if where else text


def capitalised_opening(where: object, text: str) -> str:
    """For a text that starts with a word."""
    return opening(where, text) if where else text[0].upper() + text[1:]


def tolerance_of(share: float) -> str:
    return f"{100 * share:g}%"


def compared(ratio: Estimate, series: MetricSeries, other: object = "", verb: str = "is") -> str:
    """`is 2.4% faster than OTHER in METRIC (1.9% to 2.9%)`, for a ratio of the series' values."""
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
        # A rate that is 20% slower has fallen by a fifth, and a time that is 20% slower has grown by a fifth.
        changes = (factor - 1 if is_up or is_a_time else 1 - 1 / factor for factor in (size.value, *ends))
        value, *shown = (f"{change:.1%}" for change in changes)
        said, joint = f"{value} {comparative}", "than"
    against = f" {joint} {other} in {series.metric}" if other else ""
    return f"{verb} {said}{against}" + (f" ({' to '.join(shown)})" if ends else "")


def runs_behind(all_series: Sequence[MetricSeries]) -> str:
    """` (one run each)`, where that is too few for intervals."""
    if all(series.summary.ci_low is not None for series in all_series):
        return ""
    fewest, most = (end(series.summary.runs for series in all_series) for end in (min, max))
    runs = "one run" if most == 1 else f"{most} runs" if fewest == most else f"{fewest} to {most} runs"
    return f" ({runs}{' each' * (len(all_series) > 1)})"


def stated(series: MetricSeries) -> str:
    """The median, with its interval or else its count of runs."""
    median, unit = median_of(series), series.unit
    if median.low is None or median.high is None:
        return amount(median.value, unit) + runs_behind([series])
    show = with_unit if amount(median.low, unit) == amount(median.high, unit) else amount
    return with_interval(median, lambda value: show(value, unit))


def on_rivals(subject: object, rivals: Rivals, most: int = 3) -> str:
    text = f" {subject} ties with {listed(rivals.tied, most)}." if rivals.tied else ""
    return text + (f" Its lead over {listed(rivals.undecided, most)} is not sure." if rivals.undecided else "")
