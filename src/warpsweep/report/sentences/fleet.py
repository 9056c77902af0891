"""Sentences on a fleet's slow GPUs, and on its GPU models."""

from collections.abc import Sequence

from warpsweep.analysis.comparisons.fleet import FEWEST_GPUS, PeerComparison
from warpsweep.analysis.findings.finding import ratio_of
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
from warpsweep.report.sentences.phrases import IN_THE_CACHE, Sentence, compared, opening, runs_behind, sentence, stated
from warpsweep.report.wording import amount, extent, listed, percent, times, with_interval
from warpsweep.units import plural

_PLOT = "cards"
_PER = {None: "", "watt": " for each watt", "cost": " for each unit of cost"}


@sentence.register
def _dead_gpus(finding: DeadGpus) -> Sentence:
    text = f"{finding.metric} was zero or less in a run of {listed(finding.names)}"
    return Sentence(f"{text}, which cannot be compared with the other GPUs.", "points")


@sentence.register
def _slow_gpus(finding: SlowGpus) -> Sentence:
    first, *rest = finding.slow
    text = f"{first.gpu.name} {compared(ratio_of(first), first.gpu.series, _peers(first))}."
    if rest:
        text += f" Also slow: {listed([f'{other.gpu.name} ({1 - other.speed:.0%})' for other in rest], 4)}."
    return Sentence(opening(first.gpu.setting, text + _on_suspects(finding.suspects)), _PLOT)


@sentence.register
def _suspect_gpus(finding: SuspectGpus) -> Sentence:
    first, *rest = finding.suspects
    text = (
        f"{first.gpu.name} has only {percent(first.speed)} of the speed of {_peers(first)} in "
        f"{first.gpu.series.metric}, but the runs "
        f"{'never vary, so it is not' if finding.is_constant else 'are too few to be'} sure."
    )
    return Sentence(opening(first.gpu.setting, text + _on_suspects(rest)), _PLOT)


@sentence.register
def _no_slow_gpu(finding: NoSlowGpu) -> Sentence:
    gpu = finding.slowest.gpu
    text = (
        f"None of {plural(finding.gpu_count, 'GPU')} is shown to be slower than its peers in {gpu.series.metric}. "
        f"The slowest, {gpu.name}, has {finding.slowest.speed:.1%} of their speed."
    )
    return Sentence(text, _PLOT)


def _peers(comparison: PeerComparison) -> str:
    model = comparison.gpu.series.gpu_model or "CPU"
    return f"its {comparison.peers:,} {model} peers" if comparison.peers > 1 else f"its {model} peer"


def _on_suspects(suspects: Sequence[PeerComparison]) -> str:
    names = [f"{suspect.gpu.name} ({percent(suspect.speed)} of the speed)" for suspect in suspects]
    return f" Perhaps slow too: {listed(names)}." if names else ""


@sentence.register
def _model_result(finding: ModelResult) -> Sentence:
    series, count, per = finding.series, finding.model.gpu_count, _PER[finding.per]
    if series.summary.ci_low is not None:
        value = f"{stated(series)}{per}{f', over {count:,} GPUs' * (count > 1)}"
    else:
        behind = f" ({count} GPUs)" if count >= FEWEST_GPUS else runs_behind([series])
        value = f"{amount(series.summary.median, series.unit)}{per}{behind}"
    return _of_model(finding, f"{finding.model.name} gives {value}.")


@sentence.register
def _model_range(finding: ModelRange) -> Sentence:
    model = finding.model
    all_series = [gpu.series for gpu in model.members]
    medians = extent([series.summary.median for series in all_series], model.series.unit)
    return _of_model(finding, f"{model.gpu_count} GPUs of {model.name} give {medians}{runs_behind(all_series)}.")


@sentence.register
def _best_model(finding: BestModel) -> Sentence:
    model, other = finding.model, finding.runner_up.name
    if finding.per is None:
        return _of_model(finding, f"{model.name} {compared(finding.ratio, model.series, other)}.")
    ratio = with_interval(finding.ratio, times)
    return _of_model(finding, f"{model.name} gives {ratio} the {model.series.metric} of {other}{_PER[finding.per]}.")


def _of_model(finding: ModelFinding, text: str) -> Sentence:
    plot = f"per-{finding.per}" if finding.per else "models"
    return Sentence(opening(finding.model.setting, text + IN_THE_CACHE * finding.fits_in_cache), plot)
