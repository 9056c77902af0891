"""The best setting of each group with its ties: of a search, or of a grid that has a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from warpsweep.analysis.comparisons.baseline import BaselineComparison, best_of, groups_of
from warpsweep.analysis.comparisons.family import Comparison, compare_pairs
from warpsweep.analysis.dataset import MetricSeries, PointOutcome, SweepOutcome
from warpsweep.analysis.dataset.units import unify_units
from warpsweep.metrics.units import direction
from warpsweep.model.run import Status
from warpsweep.tuning.best_setting import BestSetting
from warpsweep.tuning.search import Finished, SearchState
from warpsweep.tuning.trials import Stage
from warpsweep.units import Value, as_text


@dataclass(frozen=True)
class Contender:
    point: PointOutcome
    # Of the main metric. For a search's finalist, the runs that chose the winner.
    series: MetricSeries


@dataclass(frozen=True)
class Choice:
    group: Mapping[str, Value]
    winner: Contender | None
    # Those that are not shown to be worse.
    ties: Sequence[Contender] = ()
    against_baseline: BaselineComparison | None = None
    search: SearchState | None = None
    # The winner first, each with its comparison to the winner.
    finalists: Sequence[tuple[Contender, Comparison | None]] = ()
    # Without a winner.
    status: Status = "ok"
    why_none: str = ""


def choices_of(sweep: SweepOutcome, against_baseline: Sequence[BaselineComparison]) -> list[Choice]:
    main = next(iter(sweep.metrics), "")
    if sweep.searches:
        by_series = {id(comparison.series): comparison for comparison in against_baseline}
        points = {point.point.id: point for point in sweep.points}
        return [_of_search(search, points, main, by_series) for search in sweep.searches]
    groups = (_of_grid(sweep, group) for group in groups_of(list(against_baseline), main))
    return list(filter(None, groups))


def _of_grid(sweep: SweepOutcome, group: list[BaselineComparison]) -> Choice | None:
    first = group[0]
    if direction(first.series.better, first.series.unit) is None:
        return None
    shared = {
        axis: value
        for axis, value in first.point.params.items()
        if axis in sweep.varied and all(other.point.params.get(axis) == value for other in group)
    }
    eligible = [comparison for comparison in group if not comparison.point.broken_bounds]
    if not eligible:
        return Choice(shared, None, status="failed", why_none="No point keeps the bounds.")
    sign = -1 if direction(first.series.better, first.series.unit) == "higher" else 1
    # A value of zero has no ratio, and only its median can rank it.
    best = best_of(eligible, sweep.sweep.tolerance) if all(comparison.ratio for comparison in eligible) else None
    winner = best.winner if best else min(eligible, key=lambda comparison: sign * comparison.series.summary.median)
    ties = [Contender(tie.point, tie.series) for tie in best.ties] if best else []
    return Choice(shared, Contender(winner.point, winner.series), ties, winner)


def _contender(point: PointOutcome, metric: str) -> Contender | None:
    own = (series for series in point.metric_series if series.metric == metric)
    series = max(own, key=lambda series: len(series.values), default=None)
    return Contender(point, series) if series else None


def _of_search(
    search: SearchState, points: Mapping[str, PointOutcome], main: str, by_series: Mapping[int, BaselineComparison]
) -> Choice:
    group, action = search.search.group, search.next_action()
    if interruption := search.interruption:
        return Choice(group, None, search=search, status="pending", why_none=interruption.reason)
    if not isinstance(action, Finished):
        return Choice(group, None, search=search, status="pending", why_none="The search has not finished.")
    if action.winner is None:
        status: Status = "skipped" if search.search.skip_reason else "failed"
        return Choice(group, None, search=search, status=status, why_none=action.why_none)
    point = points[action.winner.point.id]
    winner = _contender(point, main) or _contender(point, point.metric_series[0].metric)
    stages = search.confirmations if isinstance(search, BestSetting) else []
    finalists = _finalists(search, stages, winner.series) if stages and winner else []
    ties = [finalist for finalist, comparison in finalists if comparison and not comparison.differs]
    return Choice(group, winner, ties, by_series.get(id(winner and winner.series)), search, finalists)


def _finalists(
    search: SearchState, stages: Sequence[Stage], figure: MetricSeries
) -> list[tuple[Contender, Comparison | None]]:
    """In the unit of the winner's figure."""
    outcomes = [PointOutcome(stage.history.results, search.sweep, stage.point) for stage in stages]
    unify_units(outcomes)
    contenders = filter(None, (_contender(outcome, figure.metric) for outcome in outcomes))
    first, *rest = (Contender(own.point, own.series.in_unit(figure.unit) or own.series) for own in contenders)
    pairs = [(other.series, first.series) for other in rest]
    # The data have chosen the winner, so every pair counts as a comparison.
    comparisons = compare_pairs(pairs, search.sweep.tolerance, looks=max(1, len(stages) / 2))
    return [(first, None), *zip(rest, comparisons, strict=True)]


def screened_costs(search: BestSetting) -> dict[tuple[str, ...], float]:
    """By the values of `over`, for the settings that ran and gave a right answer."""
    return {
        setting_key(search, trial.point.params): cost
        for trial in search.trials.values()
        if (cost := search.screened_cost(trial))
    }


def setting_key(search: SearchState, params: Mapping[str, Value]) -> tuple[str, ...]:
    return tuple(as_text(params.get(axis, "")) for axis in search.tuning.over)
