"""Plots of a fleet: each GPU against its peers, and the GPU models side by side."""

from collections.abc import Sequence

from warpsweep.analysis.comparisons.fleet import FEWEST_GPUS, GpuModel, PeerComparison, once_each
from warpsweep.analysis.dataset import MetricSeries
from warpsweep.analysis.findings import Facts
from warpsweep.report.marks import Chart, Mark, within_limits

_MOST_GPUS = 16
_PER = {"per-watt": "per W", "per-cost": "per unit of cost"}
_SLOW, _ALIKE = "slower than its peers", "not shown to be slower"


def fleet_charts(facts: Facts) -> list[Chart]:
    models, labels = facts.fleet.models, facts.sweep.labels
    main = labels.heading(facts.main)
    charts = [_gpus(facts.fleet.peer_comparisons, labels.of(facts.main))]
    # Where only one model is there, a row says no more than its finding.
    if len(models) > 1:
        charts += [
            _models("models", f"{main} of each GPU model", main, [(model, model.series) for model in models]),
            _models(
                "per-watt",
                f"{main} for each watt",
                main,
                [(model, model.per_watt) for model in models],
            ),
            _models(
                "per-cost",
                f"{main} for each unit of cost",
                main,
                [(model, model.per_cost) for model in models],
            ),
        ]
    return [chart for chart in charts if chart.marks]


def _gpus(peer_comparisons: Sequence[PeerComparison], metric: str) -> Chart:
    worst = once_each(sorted(peer_comparisons, key=lambda comparison: comparison.verdict != "worse"))
    marks = [
        Mark(
            "",
            _SLOW if comparison.verdict == "worse" else _ALIKE,
            None,
            comparison.gpu.name,
            100 * (comparison.contrast.ratio - 1),
            *(100 * (end - 1) for end in comparison.interval or ()),  # type: ignore[arg-type]
        )
        for comparison in worst[:_MOST_GPUS]
        if comparison.contrast
    ]
    caption = "Against the median GPU of the same model, with 95% intervals. The slowest come first."
    caption += " Each GPU's worst setting is shown." * (len(peer_comparisons) > len(worst))
    title = f"Each GPU's {metric} against its peers"
    return Chart(
        "cards",
        title,
        None,
        f"Change of {metric}",
        "%",
        marks,
        len(worst) - len(marks),
        level=0,
        hues={_SLOW: 3, _ALIKE: 0},
        caption=caption,
    )


def _models(
    name: str, title: str, quantity: str, metric_series: Sequence[tuple[GpuModel, MetricSeries | None]]
) -> Chart:
    known = [(model, series) for model, series in metric_series if series]
    has_settings = len({model.setting for model, _ in known}) > 1
    marks = [
        Mark(
            "",
            model.name if has_settings else "",
            None,
            model.setting if has_settings else model.name,
            series.summary.median,
            series.summary.ci_low,
            series.summary.ci_high,
            series.values,
        )
        for model, series in known
    ]
    shown = within_limits(marks, known[0][1].better if known else None, has_rows=True)
    caption = (
        "Medians, with 95% intervals from 6 values on. Small dots are GPUs, or runs where a model has "
        f"under {FEWEST_GPUS} GPUs."
    )
    caption += " The energy is that of the whole run, start-up included." * (name == "per-watt")
    unit = f"{known[0][1].unit if known else ''} {_PER.get(name, '')}".strip()
    return Chart(name, title, None, quantity, unit, shown, len(marks) - len(shown), caption=caption)
