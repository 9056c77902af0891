"""The table with a row for each point."""

from collections.abc import Mapping
from dataclasses import replace

from warpsweep.analysis.comparisons.baseline import BaselineComparison
from warpsweep.analysis.dataset import MetricSeries, PointOutcome, SweepOutcome
from warpsweep.analysis.findings import Facts
from warpsweep.analysis.metric_names import details_among
from warpsweep.model.commits import COMMIT
from warpsweep.model.measurement import WALL_TIME
from warpsweep.model.study import show_value
from warpsweep.report.tables.cells import BLANK, Cell, Table, change_cell, metric_head, series_cell, table_of, text_cell
from warpsweep.report.tables.changes import commit_cell
from warpsweep.report.verdicts import explain
from warpsweep.units import as_text, numeric, plural

# What fits across a laptop's screen, beside the status, the runs and the link.
_MOST_COLUMNS = 9
_FEWEST_METRICS = 2


def device_of(series: MetricSeries) -> str:
    return f"{series.gpu_model}, driver {series.driver}" if series.gpu_model else "CPU only"


def _columns(sweep: SweepOutcome, room: int) -> list[str]:
    metrics, room = sweep.metrics, max(_FEWEST_METRICS, room)
    sizes = (name for name, unit in metrics.items() if unit in ("B", "J") and len(metrics) > room)
    aside = {WALL_TIME, *details_among(metrics), *sizes} - {sweep.sweep.metric}
    return [*[name for name in metrics if name not in aside][: room - 1], *(aside & {WALL_TIME} & set(metrics))]


def points_table(facts: Facts, links: Mapping[str, str], most: int) -> Table | None:
    sweep, metrics = facts.sweep, facts.sweep.metrics
    points = [point for point in sweep.points if point.status != "skipped" or point.metric_series]
    if not metrics:
        return None
    if sweep.searches:
        winners = {id(choice.winner.point) for choice in facts.choices if choice.winner}
        costs = {
            key: search.last_stage(trial).cost for search in sweep.searches for key, trial in search.trials.items()
        }
        points.sort(key=lambda point: (id(point) not in winners, *_rank(point, costs[point.point.id])))
    axes = [
        axis
        for axis in sweep.sweep.varied
        if len({point.point.params.get(axis) for point in points}) > 1 or len(points) == 1
    ]
    against_baseline = {
        id(comparison.series): comparison
        for comparison in facts.analysis.against_baseline
        if comparison.series.metric == facts.main
    }
    has_devices = len({series.device for point in points for series in point.metric_series}) > 1
    main, *others = _columns(sweep, _MOST_COLUMNS - len(axes) - 2 * bool(against_baseline) - 2 * has_devices)

    def row(point: PointOutcome, metric_series: Mapping[str, MetricSeries]) -> list[Cell]:
        first, status = (
            next(iter(metric_series.values()), None),
            "not as expected" if point.status == "ok" and point.unmet else point.status,
        )
        runs = max((len(series.values) for series in metric_series.values()), default=0)
        return [
            *(_axis_cell(point, axis) for axis in axes),
            text_cell(first.gpu_model or "CPU only", first.driver) if first and has_devices else BLANK,
            Cell(status, _below_the_status(facts, point), "status"),
            Cell(f"{runs:,}", plain=str(runs)),
            series_cell(metric_series.get(main)),
            *_against_baseline(against_baseline.get(id(metric_series.get(main)))),
            *(series_cell(metric_series.get(name)) for name in others),
            Cell(point.point.id, kind="value", link=links.get(point.point.id, "")),
        ]

    head = [
        *map(text_cell, (*axes, "ran on", "status")),
        Cell("runs"),
        metric_head(main, metrics[main]),
        *(Cell("change", _against(facts), plain="ratio"), text_cell("verdict")),
        *(metric_head(name, metrics[name]) for name in others),
        text_cell("point"),
    ]
    rows = [row(point, metric_series) for point in points[:most] for metric_series in series_by_device(point)]
    caption = _caption(sweep, len(points), len(others) + 1, has_verdicts=bool(against_baseline))
    table = table_of("points", "Points", head, rows, caption, len(rows), ("summary.tsv", "timings.tsv"))
    return replace(table, left_out=max(0, len(points) - most))


def _caption(sweep: SweepOutcome, points_shown: int, metrics_shown: int, *, has_verdicts: bool) -> str:
    caption = "Medians; under each is its 95% interval, where there are enough runs."
    if has_verdicts:
        caption += (
            f' The verdicts allow for all the sweep\'s comparisons; "same" is within {100 * sweep.sweep.tolerance:g}%.'
        )
    if skipped := len(sweep.points) - points_shown:
        caption += f" Not listed: {plural(skipped, 'skipped point')}."
    if more := len(sweep.metrics) - metrics_shown:
        caption += f" The files have {plural(more, 'more metric')}."
    return caption


def _below_the_status(facts: Facts, point: PointOutcome) -> str:
    if point.newer:
        return f"earlier runs; the latest: {point.newer.status}"
    if point.broken_bounds:
        return "outside the bounds"
    if not (facts.sweep.searches and point.status == "ok"):
        return ""
    is_winner = any(choice.winner and choice.winner.point is point for choice in facts.choices)
    return "winner" if is_winner else {"screen": "screened", "confirm": "finalist"}.get(point.point.goal.kind, "")


def _rank(point: PointOutcome, cost: float | None) -> tuple[bool, bool, float]:
    """A search's points with a result, and within the bounds, come first."""
    return not point.metric_series, bool(point.broken_bounds), cost or 0


def _against(facts: Facts) -> str:
    """Such as `vs 1024`, or `vs bm=64 bn=32`."""
    axes = facts.sweep.sweep.baseline_axes
    params = next((comparison.baseline.point.params for comparison in facts.analysis.against_baseline), {})
    values = [f"{axis}=" * (len(axes) > 1) + show_value(axis, params[axis]) for axis in axes if axis in params]
    return f"vs {' '.join(values)}" if values else ""


def _axis_cell(point: PointOutcome, axis: str) -> Cell:
    if (value := point.point.params.get(axis)) is None:
        return BLANK
    if axis == COMMIT and (commits := point.sweep.commits):
        position = commits.position_of(point.params)
        return commit_cell(commits.listed[position], position)
    text, number = show_value(axis, value), numeric(value)
    is_plain = number is None or text == as_text(value) == f"{number:.15g}"
    return text_cell(text) if is_plain else Cell(text, kind="value", plain=f"{number:.15g}")


def series_by_device(point: PointOutcome) -> list[dict[str, MetricSeries]]:
    found: dict[tuple[str, str], dict[str, MetricSeries]] = {}
    for series in point.metric_series:
        found.setdefault(series.device, {})[series.metric] = series
    return list(found.values()) or [{}]


def _against_baseline(comparison: BaselineComparison | None) -> list[Cell]:
    if comparison is None or comparison.is_baseline:
        return [BLANK, text_cell("baseline") if comparison else BLANK]
    apart = "not in the baseline's rounds" if comparison.contrast and not comparison.contrast.is_paired else ""
    why = "; ".join(filter(None, [explain(comparison.verdict, comparison.contrast, comparison.runs_needed), apart]))
    return [change_cell(comparison) if comparison.contrast else BLANK, Cell(comparison.verdict or "", why, "status")]
