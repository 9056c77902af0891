"""The table with a row for each point."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest

from warpsweep.analysis.comparisons.baseline import BaselineComparison
from warpsweep.analysis.dataset import MetricSeries, PointOutcome, SweepOutcome
from warpsweep.analysis.findings import Facts
from warpsweep.analysis.findings.finding import Setting, ratio_of
from warpsweep.analysis.metric_names import details_among
from warpsweep.model.commits import COMMIT
from warpsweep.model.labels import Labels
from warpsweep.model.measurement import WALL_TIME
from warpsweep.report.problems import status_of
from warpsweep.report.sentences.words import Words
from warpsweep.report.tables.cells import (
    BLANK,
    Cell,
    Notation,
    Table,
    axis_cell,
    axis_head,
    metric_head,
    number_cell,
    series_cell,
    table_of,
    text_cell,
)
from warpsweep.report.tables.changes import commit_cell, commit_notes, with_note
from warpsweep.report.verdicts import column_notation, explain
from warpsweep.units import plural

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


def points_table(facts: Facts, links: Mapping[str, str], most: int, most_extra_cells: int = 0) -> Table | None:
    sweep, metrics, labels = facts.sweep, facts.sweep.metrics, facts.sweep.labels
    points = [point for point in sweep.points if point.status != "skipped" or point.metric_series]
    if not metrics:
        return None
    shown = _by_group_and_rank(facts, points, most) if sweep.searches else points[:most]
    groups = sweep.searches[0].search.group if sweep.searches else {}
    axes = [
        axis
        for axis in sorted(sweep.sweep.varied, key=lambda axis: axis not in groups)
        if len({point.point.params.get(axis) for point in points}) > 1 or len(points) == 1
    ]
    against_baseline = {
        id(comparison.series): comparison
        for comparison in facts.analysis.against_baseline
        if comparison.series.metric == facts.main
    }
    notation = column_notation(comparison.ratio or 1 for comparison in against_baseline.values())
    devices = {device_of(series) for point in points for series in point.metric_series}
    has_devices, notes = len(devices) > 1, commit_notes(facts)
    main, *others = _columns(sweep, _MOST_COLUMNS - len(axes) - 2 * bool(against_baseline) - 2 * has_devices)

    def row(point: PointOutcome, metric_series: Mapping[str, MetricSeries]) -> list[Cell]:
        first = next(iter(metric_series.values()), None)
        runs = max((len(series.values) for series in metric_series.values()), default=0)
        change, verdict = _against_baseline(against_baseline.get(id(metric_series.get(main))), notation)
        return [
            *(_axis_cell(point, axis, labels) for axis in axes),
            text_cell(first.gpu_model or "CPU only", first.driver) if first and has_devices else BLANK,
            Cell(status_of(point), _below_the_status(facts, point), "status"),
            series_cell(metric_series.get(main)),
            change,
            with_note(verdict, notes.get(id(metric_series.get(main)), "")),
            *(series_cell(metric_series.get(name)) for name in others),
            Cell(f"{runs:,}", plain=str(runs)),
            Cell(point.point.id, kind="value id", link=links.get(point.point.id, "")),
        ]

    baseline = _baseline(facts)
    head = [
        *(axis_head(axis, labels) for axis in axes),
        *map(text_cell, ("ran on", "status")),
        metric_head(main, metrics[main], labels),
        *(Cell("change", "vs baseline", unit="ratio"), text_cell("verdict")),
        *(metric_head(name, metrics[name], labels) for name in others),
        *(Cell("runs"), text_cell("point")),
    ]
    entries = [(point, by_metric) for point in shown for by_metric in series_by_device(point)]
    unshown = [name for name in metrics if name not in (main, *others)]
    downloaded = unshown[: most_extra_cells // max(1, len(entries))]
    extra: dict[Cell, Sequence[Cell] | Cell] = {
        metric_head(name, metrics[name], labels): [series_cell(by_metric.get(name)) for _, by_metric in entries]
        for name in downloaded
    }
    for axis in (axis for axis in sweep.axes if axis not in axes):
        if len({point.params.get(axis) for point in shown}) > 1:
            extra[axis_head(axis, labels)] = [_axis_cell(point, axis, labels) for point, _ in entries]
        elif axis in shown[0].params:
            extra[axis_head(axis, labels)] = _axis_cell(shown[0], axis, labels)
    extra |= {text_cell("baseline"): text_cell(str(baseline))} if baseline else {}
    extra |= {text_cell("ran on"): text_cell(devices.pop())} if len(devices) == 1 else {}
    in_words = Words(labels, Setting()).setting(baseline)
    caption = _caption(sweep, len(points), in_words, len(downloaded), len(unshown) - len(downloaded))
    rows = [row(*entry) for entry in entries]
    table = table_of("points", "Points", head, rows, caption, len(rows), ("summary.tsv", "timings.tsv"))
    return replace(table, left_out=len(points) - len(shown), extra=extra)


def _by_group_and_rank(facts: Facts, points: Sequence[PointOutcome], most: int) -> list[PointOutcome]:
    """Each group's winner, and then its best, or else the order of the axis that is bisected.

    Where there are too many, every group keeps its first few.
    """
    winners = {id(choice.winner.point) for choice in facts.choices if choice.winner}
    by_id = {point.point.id: point for point in points}
    groups = []
    for search in facts.sweep.searches:
        costs = {key: search.last_stage(trial).cost for key, trial in search.trials.items() if key in by_id}
        keys = {key: (id(by_id[key]) not in winners, *_rank(by_id[key], cost)) for key, cost in costs.items()}
        in_order = sorted(keys, key=lambda key: search.trials[key].candidate)
        groups.append(in_order if search.tuning.largest else sorted(keys, key=keys.__getitem__))
    kept = set(islice(filter(None, chain.from_iterable(zip_longest(*groups))), most))
    return [by_id[key] for group in groups for key in group if key in kept]


def _caption(sweep: SweepOutcome, points_shown: int, baseline: str, downloaded: int, only_in_files: int) -> str:
    caption = _on_the_figures([series for point in sweep.points for series in point.metric_series])
    if baseline:
        caption += (
            f" The baseline is {baseline}. A verdict allows for all of the sweep's comparisons, so it is stricter than "
            f'the 95% interval under the change. "Same" means within {100 * sweep.sweep.tolerance:g}%.'
        )
    if skipped := len(sweep.points) - points_shown:
        caption += f" Not listed: {plural(skipped, 'skipped point')}."
    if downloaded:
        caption += f" The download has {plural(downloaded, 'more metric')}."
    if only_in_files:
        caption += f" Only the files have {plural(only_in_files, 'further metric')}."
    return caption


def _on_the_figures(all_series: Sequence[MetricSeries]) -> str:
    if all(series.summary.runs == 1 for series in all_series):
        return "Each figure is from a single run."
    if all(series.summary.ci_low is None for series in all_series):
        return "The runs are too few to give the medians intervals."
    return "Medians, each above its 95% interval where there are enough runs."


def _below_the_status(facts: Facts, point: PointOutcome) -> str:
    if point.newer:
        return f"earlier runs; the latest: {point.newer.status}"
    if not (facts.sweep.searches and point.status == "ok"):
        return ""
    is_winner = any(choice.winner and choice.winner.point is point for choice in facts.choices)
    return "winner" if is_winner else {"screen": "screened", "confirm": "finalist"}.get(point.point.goal.kind, "")


def _rank(point: PointOutcome, cost: float | None) -> tuple[bool, bool, float]:
    """A search's points with a result, and within the bounds, come first."""
    return not point.metric_series, bool(point.broken_bounds), cost or 0


def _baseline(facts: Facts) -> Setting:
    params = next((comparison.baseline.point.params for comparison in facts.analysis.against_baseline), {})
    return Setting.of(params, facts.sweep.sweep.baseline_axes)


def _axis_cell(point: PointOutcome, axis: str, labels: Labels) -> Cell:
    if axis == COMMIT and axis in point.point.params and (commits := point.sweep.commits):
        position = commits.position_of(point.params)
        return commit_cell(commits.listed[position], position)
    return axis_cell(axis, point.point.params.get(axis), labels)


def series_by_device(point: PointOutcome) -> list[dict[str, MetricSeries]]:
    found: dict[tuple[str, str], dict[str, MetricSeries]] = {}
    for series in point.metric_series:
        found.setdefault(series.device, {})[series.metric] = series
    return list(found.values()) or [{}]


def _against_baseline(comparison: BaselineComparison | None, notation: Notation) -> list[Cell]:
    if comparison is None or comparison.is_baseline:
        return [BLANK, text_cell("baseline") if comparison else BLANK]
    apart = "not in the baseline's rounds" if comparison.contrast and not comparison.contrast.is_paired else ""
    why = "; ".join(filter(None, [explain(comparison.verdict, comparison.contrast, comparison.runs_needed), apart]))
    change = number_cell(ratio_of(comparison), notation) if comparison.contrast else BLANK
    return [change, Cell(comparison.verdict or "", why, "status")]
