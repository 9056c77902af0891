"""Sentences on fixed costs, speed-ups and slices of a GPU."""

from warpsweep.analysis.findings.finding import Difference, inverse
from warpsweep.analysis.findings.scaling import (
    AlongAxis,
    CostPerUnit,
    Crossover,
    MostlyFixedCost,
    SliceSlowdown,
    Speedup,
)
from warpsweep.model.measurement import WALL_TIME
from warpsweep.report.sentences import grammar
from warpsweep.report.sentences.figures import by_how_much, factor, figure, in_unit, quantity
from warpsweep.report.sentences.traces.profiles import on_sharing
from warpsweep.report.sentences.words import Sentence, Words, worded
from warpsweep.report.wording import percent, rounded

_FULL = 1.05


def _of_the_axis(finding: AlongAxis, words: Words, value: float, digits: int = 3) -> str:
    return quantity(value, "B", digits) if words.is_size(finding.axis) else rounded(value, digits)


def _fixed_costs(finding: Crossover | MostlyFixedCost, words: Words) -> str:
    cost, _ = figure(finding.fixed, lambda value, digits: quantity(value, finding.series.unit, digits))
    return f"{f'{words.name(finding.mostly)} and other ' if finding.mostly else 'the '}fixed costs ({cost})"


def _on_the_fit(finding: Crossover | MostlyFixedCost, words: Words) -> str:
    _, interval = figure(finding.fixed, lambda value, digits: quantity(value, finding.series.unit, digits))
    text = f"The fixed costs{interval} come from a line fitted to {words.metric(finding.series.metric)}"
    return text + (f", and are mostly {words.name(finding.mostly)}." if finding.mostly else ".")


def _about(finding: Crossover, words: Words) -> str:
    """`about 4,000 queries (3,400 to 4,700)`"""
    value, interval = figure(finding.crossover, lambda value, digits: _of_the_axis(finding, words, value, digits))
    if (label := words.labels.get(finding.axis)) and not words.counts(finding.axis):
        return f"{grammar.with_article(label)} of about {value}{interval}"
    return f"about {words.at(finding.axis, value)}{interval}"


@worded.register
def _crossover(finding: Crossover, words: Words) -> Sentence:
    metric, detail = finding.series.metric, _on_the_fit(finding, words)
    outweigh = "take longer than the work itself" if metric == WALL_TIME else f"are most of {words.metric(metric)}"
    claim = f"{_fixed_costs(finding, words)} {outweigh} below {_about(finding, words)}."
    if alike := finding.alike:
        detail += f" With {words.condition(alike.where)}, the crossover is much the same: {_about(alike, words)}."
    return words.sentence(claim, metric, where=finding.where, detail=detail)


@worded.register
def _mostly_fixed_cost(finding: MostlyFixedCost, words: Words) -> Sentence:
    metric, largest = finding.series.metric, words.at(finding.axis, _of_the_axis(finding, words, finding.largest_x))
    claim = f"{_fixed_costs(finding, words)} are most of {words.metric(metric)}, even with {largest}."
    return words.sentence(claim, metric, where=finding.where, detail=_on_the_fit(finding, words))


@worded.register
def _cost_per_unit(finding: CostPerUnit, words: Words) -> Sentence:
    series, name = finding.series, words.name(finding.axis)
    each = (
        grammar.singular(name)
        if words.counts(finding.axis)
        else f"{'byte' if words.is_size(finding.axis) else 'unit'} of {name}"
    )
    claim = f"each {each} adds {in_unit(finding.per_unit, series.unit)} to {words.metric(series.metric)}."
    return words.sentence(claim, series.metric, where=finding.where)


@worded.register
def _speedup(finding: Speedup, words: Words) -> Sentence:
    speedup, series, most = finding.speedup, finding.series, finding.most
    fewest, (value, interval) = words.beside(finding.fewest, most), figure(speedup, factor)
    if finding.is_weak_scaling:
        claim = f"{words.setting_that(most, 'does')} {value} as much work in a given time as {fewest}{interval}"
    elif finding.differs:
        ratio = speedup if series.better == "higher" else inverse(speedup)
        claim = words.effect(Difference(most, ratio, series), finding.fewest)
    else:
        claim = f"{words.setting_that(most, 'is')} not shown to be faster than {fewest} in "
        claim += f"{words.name(series.metric)}. The speed-up is {value}{interval}"
    if finding.sharing:
        claim += f". {on_sharing(finding.sharing)}, so this is no test of scaling."
    else:
        claim += f". That is {percent(finding.efficiency or 0)} of the ideal speed-up."
    return words.sentence(claim, f"speedup-{finding.axis}", where=finding.where)


@worded.register
def _slice_slowdown(finding: SliceSlowdown, words: Words) -> Sentence:
    series = finding.series
    ratio = inverse(finding.slowdown) if series.better == "higher" else finding.slowdown
    moves = words.metric_that(series.metric, "rises" if ratio.value >= 1 else "falls")
    claim = f"on {percent(finding.share)} of the GPU ({words.setting(finding.setting)}), {moves} {by_how_much(ratio)}."
    # Start-up, or work that does not fill the whole GPU, would pass for an efficiency above 100%.
    if finding.efficiency > _FULL:
        detail = f"In proportion to its share, the slice would be {rounded(1 / finding.share, 2)} times as slow."
    else:
        detail = f"The slice works at {percent(finding.efficiency)} of the speed that its share promises."
    return words.sentence(claim, f"slowdown-{finding.axis}", where=finding.where, detail=detail)
