"""The tables of a fleet: its GPU models, and its GPUs."""

from warpsweep.analysis.comparisons.fleet import FEWEST_GPUS, GPUS_DIFFER_BY, GpuModel
from warpsweep.analysis.findings import Facts
from warpsweep.analysis.findings.finding import ratio_of
from warpsweep.report.tables.cells import (
    BLANK,
    Cell,
    Table,
    metric_head,
    number_cell,
    point_cell,
    series_cell,
    table_of,
    text_cell,
)
from warpsweep.report.verdicts import column_notation
from warpsweep.units import Value

_MOST_GPUS = 1000


def models_table(facts: Facts) -> Table:
    models, main = facts.fleet.models, facts.main
    unit = facts.sweep.metrics.get(main, "")
    head = [
        *map(text_cell, ("where", "GPU model")),
        Cell("GPUs" if facts.fleet.has_gpu_axes else "points"),
        metric_head(main, unit, facts.sweep.labels),
        Cell("for each watt", unit, unit=unit and f"{unit} per W"),
        Cell("for each unit of cost", unit, unit=unit and f"{unit} per unit of cost"),
    ]
    rows = [
        [
            point_cell(model.setting, _shared_params(model)),
            text_cell(model.name),
            Cell(f"{model.gpu_count:,}", plain=str(model.gpu_count)) if facts.fleet.has_gpu_axes else BLANK,
            *map(series_cell, (model.series, model.per_watt, model.per_cost)),
        ]
        for model in models
    ]
    caption = (
        f"Medians over a model's GPUs, or over its runs if it has fewer than {FEWEST_GPUS} GPUs. "
        "A 95% interval needs 6 values."
    )
    if any(model.per_watt for model in models):
        caption += " The rate for each watt is a run's work divided by all its energy, start-up included."
    else:
        caption += " A rate for each watt needs a workload that declares its working time, and works for 75% of a run."
    return table_of("models", "GPU models", head, rows, caption)


def _shared_params(model: GpuModel) -> dict[str, Value]:
    first, *rest = (gpu.point.params for gpu in model.members)
    return {axis: value for axis, value in first.items() if all(params.get(axis) == value for params in rest)}


def gpus_table(facts: Facts) -> Table:
    main = facts.main
    notation = column_notation(ratio_of(comparison).value for comparison in facts.fleet.peer_comparisons)
    head = [
        *map(text_cell, ("GPU", "GPU model", "where")),
        metric_head(main, facts.sweep.metrics.get(main, ""), facts.sweep.labels),
        *(Cell("against its peers", unit="ratio"), text_cell("verdict")),
    ]
    rows = [
        [
            point_cell(
                comparison.gpu.name,
                comparison.gpu.point.params,
                " ".join(gpu.uuid for gpu in comparison.gpu.devices[:1]),
            ),
            *map(text_cell, (comparison.gpu.series.gpu_model, comparison.gpu.setting)),
            series_cell(comparison.gpu.series),
            number_cell(ratio_of(comparison), notation),
            Cell(comparison.verdict or "", kind="status"),
        ]
        for comparison in facts.fleet.peer_comparisons
    ]
    tolerance = max(facts.sweep.sweep.tolerance, GPUS_DIFFER_BY)
    caption = f'Against the median GPU of the same model, the slowest first. "same" is within {100 * tolerance:g}%.'
    return table_of("cards", "Each GPU", head, rows, caption, _MOST_GPUS)
