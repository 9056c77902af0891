"""Sentences on fixed costs, speed-ups and slices of a GPU."""

from warpsweep.analysis.estimates import Estimate
from warpsweep.analysis.findings.finding import inverse
from warpsweep.analysis.findings.scaling import (
    AlongAxis,
    CostPerUnit,
    Crossover,
    MostlyFixedCost,
    SliceSlowdown,
    Speedup,
)
from warpsweep.report.sentences.phrases import Sentence, capitalised_opening, compared, opening, sentence
from warpsweep.report.sentences.traces.profiles import on_sharing
from warpsweep.report.wording import amount, percent, rounded, times, with_interval

_FULL = 1.05


@sentence.register
def _crossover(finding: Crossover) -> Sentence:
    below = f"below about {finding.axis}={with_interval(finding.crossover, rounded)}"
    return _on_fixed_cost(finding, f"outweighs the rest of {finding.series.metric} {below}")


@sentence.register
def _mostly_fixed_cost(finding: MostlyFixedCost) -> Sentence:
    even_at = f"even at {finding.axis}={rounded(finding.largest_x)}"
    return _on_fixed_cost(finding, f"is most of {finding.series.metric}, {even_at}")


@sentence.register
def _cost_per_unit(finding: CostPerUnit) -> Sentence:
    metric = finding.series.metric
    text = f"{metric} grows by {_cost(finding, finding.per_unit)} for each unit of {finding.axis}."
    return Sentence(opening(finding.where, text), metric)


@sentence.register
def _speedup(finding: Speedup) -> Sentence:
    speedup, series, fewest = finding.speedup, finding.series, finding.fewest
    if finding.is_weak_scaling:
        said = f"does {with_interval(speedup, times)} as much work in a given time as {fewest}"
    elif finding.differs:
        said = compared(speedup if series.better == "higher" else inverse(speedup), series, fewest)
    else:
        said = f"is not shown to be faster than {fewest} in {series.metric}, at {with_interval(speedup, times)}"
    if finding.sharing:
        text = f"{finding.most} {said}. {on_sharing(finding.sharing)}, so this is no test of scaling."
    else:
        text = f"{finding.most} {said}: {percent(finding.efficiency or 0)} efficiency."
    return Sentence(opening(finding.where, text), f"speedup-{finding.axis}")


@sentence.register
def _slice_slowdown(finding: SliceSlowdown) -> Sentence:
    ratio = inverse(finding.slowdown) if finding.series.better == "higher" else finding.slowdown
    text = (
        f"{finding.setting} has {percent(finding.share)} of the GPU, and {compared(ratio, finding.series, 'the whole')}"
    )
    # Start-up, or work that does not fill the whole GPU, would pass for an efficiency above 100%.
    if finding.efficiency > _FULL:
        text += f", though its share alone would give {times(1 / finding.share)}."
    else:
        text += f": {percent(finding.efficiency)} efficiency."
    return Sentence(opening(finding.where, text), f"slowdown-{finding.axis}")


def _on_fixed_cost(finding: Crossover | MostlyFixedCost, predicate: str) -> Sentence:
    text = capitalised_opening(finding.where, f"a fixed cost of {_cost(finding, finding.fixed)} {predicate}.")
    return Sentence(text + (f" Most of it is {finding.mostly}." if finding.mostly else ""), finding.series.metric)


def _cost(finding: AlongAxis, cost: Estimate) -> str:
    return with_interval(cost, lambda value: amount(value, finding.series.unit))
