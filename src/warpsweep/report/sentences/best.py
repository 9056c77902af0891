"""Sentences on the best point, and on the plain range of a sweep's results."""

from warpsweep.analysis.findings.best import BestPoint, Headline, NarrowRange, OnlyResult, WideRange
from warpsweep.analysis.findings.finding import Setting
from warpsweep.report.sentences.figures import extent, quantity, runs_behind, stated
from warpsweep.report.sentences.words import IN_THE_CACHE, Sentence, Words, worded
from warpsweep.report.wording import listed
from warpsweep.units import plural


@worded.register
def _best_point(finding: BestPoint, words: Words) -> Sentence:
    best, there = finding.best, " beyond the cache" * finding.is_beyond_cache
    subject = _subject(finding, words, "is")
    if finding.among:
        subject = (
            f"of the {finding.among:,} settings{there} that have a result, {words.metric_that(finding.metric, 'is')}"
        )
    end = "highest" if finding.is_highest else "lowest"
    claim = f"{subject} {end} with {words.condition(best.setting)}: {stated(best.series)}."
    return _headline(finding, words, claim + words.on_rivals(best.setting, finding.rivals, 2), finding.where)


@worded.register
def _only_result(finding: OnlyResult, words: Words) -> Sentence:
    claim = f"{_subject(finding, words, 'is')} {stated(finding.result.series)}"
    if finding.is_beyond_cache:
        return _headline(finding, words, f"{claim}, with {words.condition(finding.result.setting)}.")
    return _headline(finding, words, f"{claim}.{' No other setting has a result.' * finding.is_alone}", finding.only)


@worded.register
def _wide_range(finding: WideRange, words: Words) -> Sentence:
    lowest, highest = finding.lowest, finding.highest
    low, high = (
        f"{quantity(end.series.summary.median, end.series.unit)} with "
        f"{words.condition(end.setting.without(other.setting)) or 'the CPU'}"
        for end, other in ((lowest, highest), (highest, lowest))
    )
    shared = Setting(tuple(pair for pair in lowest.setting.values if pair in highest.setting.values))
    both = f", both with {words.condition(shared)}" * (0 < len(shared.values) < len(lowest.setting.values))
    comma, runs = "," * (" and " in low), runs_behind(finding.series) or " (medians)"
    claim = f"{_subject(finding, words, 'ranges')} from {low}{comma} to {high}{both}{runs}."
    return _headline(finding, words, claim)


@worded.register
def _narrow_range(finding: NarrowRange, words: Words) -> Sentence:
    models = list(dict.fromkeys(series.gpu_model or "the CPU" for series in finding.series))
    over = plural(finding.point_count, "row" if finding.counts_rows else "setting")
    over += f" on {listed(models)}" * (len(models) > 1)
    claim = f"{_subject(finding, words, 'is')} {extent(finding.series)} across {over}{runs_behind(finding.series)}."
    return _headline(finding, words, claim)


def _subject(finding: Headline, words: Words, verb: str) -> str:
    return "beyond the cache, " * finding.is_beyond_cache + words.metric_that(finding.metric, verb)


def _headline(finding: Headline, words: Words, claim: str, where: Setting | None = None) -> Sentence:
    return words.sentence(claim + IN_THE_CACHE * finding.fits_in_cache, finding.metric, where=where or ())
