"""A sweep's rows, in the form of a sweep, so that whatever works on points and axes works on them too."""

from collections.abc import Mapping

from warpsweep.analysis.dataset.points import PointOutcome
from warpsweep.analysis.dataset.sweeps import SweepOutcome
from warpsweep.model.measurement import Measurement
from warpsweep.model.run import Run
from warpsweep.model.study import StudySweep
from warpsweep.store.measurements.observations import Observation, RowKey
from warpsweep.units import Value


class RowOutcome(PointOutcome):
    """One row of a point. Its `params` have the row's axes, and its runs are those that have the row."""

    def __init__(
        self, whole: PointOutcome, view: StudySweep, row: RowKey, columns: Mapping[str, str], metrics: list[str]
    ) -> None:
        self.whole, self.sweep, self.row = whole, view, row
        self.labels = labels = whole.row_labels.get(row, {})
        self.params = whole.params | {columns[axis]: label for axis, label in labels.items()}
        self.point = whole.point.model_copy(update={"params": self.params})
        self.key = (whole.point.id, row)
        self.baseline_key = self._baseline_key(labels)
        self.newer, self.history, self.problem, self.status = whole.newer, whole.history, whole.problem, whole.status
        self.metric_series = [series for series in whole.row_series.get(row, ()) if series.metric in metrics]
        others = [series for series in whole.in_other_units.get(row, ()) if series.metric in metrics]
        self.in_other_units, self.varying_units = {row: others}, whole.varying_units
        self.shift, self.notation, self.fork_prefix = whole.shift, whole.notation, whole.fork_prefix
        self.timed = [run for run in whole.timed if row in whole.observation_of(run).rows]

    def _baseline_key(self, labels: dict[str, Value]) -> tuple[str, RowKey] | None:
        whole, moved = self.whole, self.sweep.row_baseline
        point = whole.point.baseline if whole.sweep.baseline_axes else whole.point.id if moved else None
        return (point, frozenset((labels | moved).items())) if point else None

    @property
    def unmet(self) -> list[str]:
        return self.whole.unmet_by_row.get(self.row, [])

    @property
    def broken_bounds(self) -> str:
        return self.whole.broken_by([*self.whole.metric_series, *self.whole.row_series.get(self.row, ())])

    @property
    def lacks_runs(self) -> bool:
        counts = (len(own.values) + len(own.earlier.values if own.earlier else ()) for own in self.metric_series)
        return any(count < len(self.whole.timed) for count in counts) and (
            len(self.timed) < len(self.whole.timed) or len({series.device for series in self.metric_series}) == 1
        )

    @property
    def reason(self) -> str:
        own = super().reason if self.status == "ok" else self.whole.reason
        if not self.lacks_runs:
            return own
        fewest = min(len(series.values) for series in self.metric_series)
        return f"{own} Only {fewest:,} of the {len(self.whole.timed):,} runs have all of this row.".strip()

    def metrics_of(self, run: Run) -> dict[str, Measurement]:
        return self.whole.observation_of(run).rows.get(self.row, {})

    @property
    def profiles(self) -> list[Run]:
        return []

    @property
    def failed_profiles(self) -> list[Run]:
        return []

    @property
    def observations(self) -> list[Observation]:
        mine = {series.metric for series in self.metric_series}
        return [
            Observation(seen.run, seen.number, {name: metric for name, metric in metrics.items() if name in mine})
            for seen in self.whole.observations
            if (metrics := seen.rows.get(self.row))
        ]


def row_views(sweep: SweepOutcome) -> list[SweepOutcome]:
    """One for each table: the metrics that have the same axes. A point without a result stands in for its rows."""
    axes_of: dict[str, set[str]] = {}
    for point in sweep.points:
        for row, metric_series in point.row_series.items():
            for series in metric_series:
                axes_of.setdefault(series.metric, set()).update(point.row_labels[row])
    tables: dict[frozenset[str], list[str]] = {}
    for metric, axes in axes_of.items():
        tables.setdefault(frozenset(axes), []).append(metric)
    return [_view(sweep, axes, metrics) for axes, metrics in tables.items()]


def _main_column(sweep: SweepOutcome, metrics: list[str]) -> str:
    """A reader puts its main metric first. A program's table may start with a constant, such as the iterations."""
    values: dict[str, set[float]] = {metric: set() for metric in metrics}
    for point in (point for point in sweep.points if point.point.goal.rows):
        for series in (series for own in point.row_series.values() for series in own if series.metric in values):
            values[series.metric].update(series.values)
    return next((metric for metric in metrics if len(values[metric]) > 1), metrics[0])


def _view(sweep: SweepOutcome, axes: frozenset[str], metrics: list[str]) -> SweepOutcome:
    described, columns = sweep.sweep, sweep.row_columns
    own = [column for axis, column in columns.items() if axis in axes]
    baseline = {axis: label for axis, label in described.row_baseline.items() if axis in axes}
    view = described.model_copy(
        update={
            "axes": [*described.axes, *own],
            "varied": [*described.varied, *own],
            "metric": described.metric if described.metric in metrics else _main_column(sweep, metrics),
            "x": sweep.column_of(described.x) if described.x else None,
            "baseline_axes": [*described.baseline_axes, *map(columns.get, baseline)],
            "row_baseline": baseline,
            "scaling": {sweep.column_of(axis): kind for axis, kind in described.scaling.items()},
        }
    )
    rows: list[PointOutcome] = []
    for point in sweep.points:
        every = ((row, own + point.in_other_units.get(row, [])) for row, own in point.row_series.items())
        found = [row for row, own in every if any(series.metric in metrics for series in own)]
        if found or not point.metric_series:
            rows += [RowOutcome(point, view, row, columns, metrics) for row in found or [frozenset()]]
    view.points = [row.point for row in rows]
    constant = {column for column in own if len({row.params.get(column) for row in rows if row.metric_series}) == 1}
    view.varied = [axis for axis in view.varied if axis not in constant]
    return SweepOutcome(view, rows)
