"""Sentences on the best point, and on the plain range of a sweep's results."""

from warpsweep.analysis.findings.best import BestPoint, Headline, NarrowRange, OnlyResult, WideRange
from warpsweep.report.sentences.phrases import IN_THE_CACHE, Sentence, on_rivals, opening, runs_behind, sentence, stated
from warpsweep.report.wording import amount, extent, listed
from warpsweep.units import plural


@sentence.register
def _best_point(finding: BestPoint) -> Sentence:
    among = (
        f", of the {finding.among:,}{' there' * finding.is_beyond_cache} that have a result" if finding.among else ""
    )
    text = (
        f"{_metric(finding)} is {'highest' if finding.is_highest else 'lowest'} with {finding.best.setting}{among}: "
        f"{stated(finding.best.series)}.{on_rivals('It', finding.rivals, 2)}"
    )
    return _headline(finding, opening(finding.where, text))


@sentence.register
def _only_result(finding: OnlyResult) -> Sentence:
    text = f"{_metric(finding)} is {stated(finding.result.series)}"
    if finding.is_beyond_cache:
        return _headline(finding, f"{text}, with {finding.result.setting}.")
    return _headline(finding, f"{text}. Only {finding.only} has a result." if finding.only else f"{text}.")


@sentence.register
def _wide_range(finding: WideRange) -> Sentence:
    low, high = (
        f"{amount(end.series.summary.median, end.series.unit)} with {end.setting or 'the CPU'}"
        for end in (finding.lowest, finding.highest)
    )
    runs = runs_behind(finding.series)
    subject = f"{_metric(finding)} ranges" if runs else f"The medians of {_metric(finding)} range"
    return _headline(finding, f"{subject} from {low} to {high}{runs}.")


@sentence.register
def _narrow_range(finding: NarrowRange) -> Sentence:
    medians = extent([series.summary.median for series in finding.series], finding.series[0].unit)
    models = list(dict.fromkeys(series.gpu_model or "the CPU" for series in finding.series))
    over = plural(finding.point_count, "row" if finding.counts_rows else "point") + f" on {listed(models)}" * (
        len(models) > 1
    )
    return _headline(finding, f"{_metric(finding)} is {medians} over {over}{runs_behind(finding.series)}.")


def _metric(finding: Headline) -> str:
    return finding.metric + " beyond the cache" * finding.is_beyond_cache


def _headline(finding: Headline, text: str) -> Sentence:
    return Sentence(text + IN_THE_CACHE * finding.fits_in_cache, finding.metric)
