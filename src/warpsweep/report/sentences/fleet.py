"""Sentences on a fleet's slow GPUs, and on its GPU models."""

from collections.abc import Sequence

from warpsweep.analysis.comparisons.fleet import FEWEST_GPUS, GPU_AXES, PeerComparison
from warpsweep.analysis.findings.finding import Setting, ratio_of
from warpsweep.analysis.findings.fleet import (
    BestModel,
    DeadGpus,
    ModelFinding,
    ModelRange,
    ModelResult,
    NoSlowGpu,
    SlowGpus,
    SuspectGpus,
)
from warpsweep.report.sentences.figures import by_how_much, extent, factor, figure, quantity, runs_behind, stated
from warpsweep.report.sentences.words import IN_THE_CACHE, Sentence, Words, worded
from warpsweep.report.wording import listed, percent
from warpsweep.units import plural

_PLOT = "cards"
_PER = {None: "", "watt": " per watt", "cost": " per unit of cost"}


def _name(comparison: PeerComparison, words: Words) -> str:
    return words.setting(Setting.of(comparison.gpu.point.params, GPU_AXES))


@worded.register
def _dead_gpus(finding: DeadGpus, words: Words) -> Sentence:
    names = words.several(finding.gpus)
    claim = f"{words.metric_that(finding.metric, 'was')} zero or less in a run on {names}"
    return words.sentence(f"{claim}, which cannot be compared with the other GPUs.", "points")


@worded.register
def _slow_gpus(finding: SlowGpus, words: Words) -> Sentence:
    first, *rest = finding.slow
    ratio = ratio_of(first)
    claim = f"{_name(first, words)} is slower than {_peers(first)}: {words.metric_that(first.gpu.series.metric, 'is')} "
    claim += f"{'higher' if ratio.value > 1 else 'lower'} {by_how_much(ratio)}."
    if rest:
        claim += f" Also slow: {listed(_with_speeds(rest, words), 4)}."
    return words.sentence(claim + _on_suspects(finding.suspects, words), _PLOT, where=finding.where)


@worded.register
def _suspect_gpus(finding: SuspectGpus, words: Words) -> Sentence:
    first, *rest = finding.suspects
    claim = (
        f"{_name(first, words)} may be slow: in {words.name(first.gpu.series.metric)}, it has only "
        f"{percent(first.speed)} of the speed of {_peers(first)}, but the runs "
        f"{'never vary, so it is not' if finding.is_constant else 'are too few to be'} sure."
    )
    return words.sentence(claim + _on_suspects(rest, words), _PLOT, where=finding.where)


@worded.register
def _no_slow_gpu(finding: NoSlowGpu, words: Words) -> Sentence:
    slowest = finding.slowest
    claim = (
        f"{'neither' if finding.gpu_count == 2 else 'none'} of the {plural(finding.gpu_count, 'GPU')} is shown to be "
        f"slower than its peers in {words.name(slowest.gpu.series.metric)}. "
        f"The slowest, {_name(slowest, words)}, has {slowest.speed:.1%} of their speed."
    )
    return words.sentence(claim, _PLOT)


def _peers(comparison: PeerComparison) -> str:
    model = comparison.gpu.series.gpu_model or "CPU"
    return f"its {comparison.peers:,} {model} peers" if comparison.peers > 1 else f"its {model} peer"


def _with_speeds(comparisons: Sequence[PeerComparison], words: Words) -> list[str]:
    return [f"{_name(other, words)} ({percent(other.speed)} of its peers' speed)" for other in comparisons]


def _on_suspects(suspects: Sequence[PeerComparison], words: Words) -> str:
    return f" Perhaps slow too: {listed(_with_speeds(suspects, words))}." if suspects else ""


@worded.register
def _model_result(finding: ModelResult, words: Words) -> Sentence:
    series, count, per = finding.series, finding.model.gpu_count, _PER[finding.per]
    if series.summary.ci_low is not None:
        value = f"{stated(series)}{per}{f', over {count:,} GPUs' * (count > 1)}"
    else:
        behind = f" ({count} GPUs)" if count >= FEWEST_GPUS else runs_behind([series])
        value = f"{quantity(series.summary.median, series.unit)}{per}{behind}"
    name, is_metric = finding.model.name, words.metric_that(finding.model.series.metric, "is")
    claim = f"the {name} gives {value}." if finding.per else f"on the {name}, {is_metric} {value}."
    return _of_model(finding, words, claim)


@worded.register
def _model_range(finding: ModelRange, words: Words) -> Sentence:
    model = finding.model
    all_series = [gpu.series for gpu in model.members]
    claim = f"on the {model.gpu_count} {model.name} GPUs, {words.metric_that(model.series.metric, 'is')} "
    return _of_model(finding, words, f"{claim}{extent(all_series)}{runs_behind(all_series)}.")


@worded.register
def _best_model(finding: BestModel, words: Words) -> Sentence:
    model, other, ratio = finding.model, finding.runner_up.name, finding.ratio
    if finding.per is None:
        claim = f"the {model.name} is the best model. It {words.moves(ratio, model.series)} "
        return _of_model(finding, words, f"{claim}{words.change(ratio, model.series)}, compared with the {other}.")
    value, interval = figure(ratio, factor)
    claim = f"{_PER[finding.per].strip()}, the {model.name} gives {value} the {words.name(model.series.metric)} "
    return _of_model(finding, words, f"{claim}of the {other}{interval}.")


def _of_model(finding: ModelFinding, words: Words, claim: str) -> Sentence:
    plot = f"per-{finding.per}" if finding.per else "models"
    return words.sentence(claim + IN_THE_CACHE * finding.fits_in_cache, plot, where=finding.where)
