"""Findings on a search: each group's winner, one setting for all groups, and the axes that matter."""

from collections.abc import Sequence
from dataclasses import dataclass

from warpsweep.analysis.comparisons.best import Choice, setting_key
from warpsweep.analysis.dataset import MetricSeries
from warpsweep.analysis.findings.facts import Facts
from warpsweep.analysis.findings.finding import Difference, Finding, Result, Rivals, Setting, ratio_of
from warpsweep.analysis.findings.traces.causes import GapCause, cause_of_gap
from warpsweep.analysis.main_effects import MainEffect
from warpsweep.model.study import Expectation
from warpsweep.tuning.best_setting import BestSetting
from warpsweep.tuning.bounds import margin_of
from warpsweep.tuning.largest import Largest


@dataclass(frozen=True, kw_only=True)
class SearchFinding(Finding):
    where: Setting
    tried: int
    candidates: int


@dataclass(frozen=True)
class NoWinner(SearchFinding):
    why: str
    is_finished: bool


@dataclass(frozen=True)
class Winner(SearchFinding):
    best: Result
    rivals: Rivals
    is_baseline: bool
    gain: Difference | None
    # Whether the gain is more than noise.
    is_sure: bool
    baseline: Setting
    is_bounded: bool
    # Its figures in the other metrics that have a bound.
    bounded: tuple[MetricSeries, ...]
    # The metrics whose intervals reach past their bounds.
    near_bounds: tuple[str, ...]
    cause: GapCause | None


@dataclass(frozen=True)
class LargestValue(SearchFinding):
    best: Result
    is_bounded: bool
    # Its figures in the other metrics that have a bound.
    bounded: tuple[MetricSeries, ...]
    near_bounds: tuple[str, ...]
    # The next larger candidate, and why it is out. Empty where there is none.
    next_one: Setting
    why_not_next: str
    # The metric whose bound that one breaks, if that is why.
    limited_by: str
    # False where that one has failed in a way that says nothing about the limit.
    is_pinned: bool
    is_next_infeasible: bool
    # The smallest that is known to be past the limit. Empty where there is none.
    past_the_limit: Setting


@dataclass(frozen=True)
class CommonSetting(Finding):
    """Of the settings that every group has screened, the one whose worst loss is the least."""

    setting: Setting
    metric: str
    among: int
    # For each group, by how much it is worse than the winner, as a share of the winner's figure.
    losses: tuple[tuple[Setting, float], ...]


@dataclass(frozen=True)
class AxesThatMatter(Finding):
    metric: str
    # These surely matter more than the others. Within each list, the order is only an estimate.
    leaders: tuple[MainEffect, ...]
    others: tuple[MainEffect, ...]


@dataclass(frozen=True)
class BrokenBounds(Finding):
    """In a grid."""

    settings: tuple[Setting, ...]
    among: int
    first_reason: str


def winners(facts: Facts) -> list[Finding]:
    """Groups without one come first."""
    choices = [choice for choice in facts.choices if choice.search]
    return [_of_choice(facts, choice) for choice in sorted(choices, key=lambda choice: choice.winner is not None)]


def _of_choice(facts: Facts, choice: Choice) -> Finding:
    search, winner = choice.search, choice.winner
    assert search is not None
    over, is_bounded = search.tuning.over, bool(search.sweep.subject_to)
    common = vars(
        SearchFinding(
            where=Setting.of(choice.group, choice.group),
            tried=sum(bool(trial.screening.history.attempts) for trial in search.trials.values()),
            candidates=search.search.candidates,
            points=(winner.point,) if winner else (),
        )
    )
    if winner is None:
        return NoWinner(choice.why_none, choice.status != "pending", **common)
    best = Result(Setting.of(winner.point.params, over), winner.series)
    names = {bound.metric for bound in search.sweep.subject_to} - {winner.series.metric}
    own = (series for series in winner.point.metric_series if series.device == winner.series.device)
    bounded = tuple(series for series in own if series.metric in names)
    near = tuple(one.metric for one in (winner.series, *bounded) if _may_break(search.sweep.subject_to, one))
    if isinstance(search, Largest):
        number = search.trials[winner.point.point.id].candidate + 1
        ids = {point_id for point_id, trial in search.trials.items() if trial.candidate == number}
        above = next((point for point in facts.sweep.points if point.point.id in ids), None)
        next_one = Setting.of(above.params, over) if above else Setting()
        why = (above.broken_bounds or above.reason_and_cause) if above else ""
        broken = (bound.metric for bound in search.sweep.subject_to if why.startswith(f"{bound.metric} is "))
        past = search.first_past_the_limit
        is_pinned = number == (past.candidate if past else search.search.candidates)
        if is_infeasible := bool(above and above.status == "infeasible"):
            why = above.cause.line if above and above.cause else why
        limit = Setting.of(past.point.params, over) if past else Setting()
        return LargestValue(
            best, is_bounded, bounded, near, next_one, why, next(broken, ""), is_pinned, is_infeasible, limit, **common
        )
    compared = choice.against_baseline
    # The fresh runs say more of the baseline than the finalists' rounds do.
    others = (tie for tie in choice.ties if not (compared and compared.baseline.key == tie.point.key))
    ties = [Result(Setting.of(tie.point.params, over), tie.series) for tie in others]
    return Winner(
        best,
        Rivals.of(choice.finalists[0][0].series, ties),
        is_baseline=bool(compared and compared.is_baseline),
        gain=Difference(best.setting, ratio_of(compared), winner.series) if compared and compared.contrast else None,
        is_sure=bool(compared and compared.differs),
        baseline=Setting.of(compared.baseline.params, over) if compared else Setting(),
        is_bounded=is_bounded,
        bounded=bounded,
        near_bounds=near,
        cause=cause_of_gap(facts, (compared.baseline, winner.point), facts.main)
        if compared and compared.differs
        else None,
        **common,
    )


def _may_break(bounds: Sequence[Expectation], series: MetricSeries) -> bool:
    own = [bound for bound in bounds if bound.metric == series.metric]
    ends = (end for end in (series.summary.ci_low, series.summary.ci_high) if end is not None)
    return any(margin.broken for end in ends if (margin := margin_of(own, {series.metric: (end, series.unit)})))


def common_setting(facts: Facts) -> list[Finding]:
    """Only where the groups' winners differ."""
    won = [
        (choice, choice.winner, choice.search)
        for choice in facts.choices
        if choice.winner and isinstance(choice.search, BestSetting)
    ]
    if len({setting_key(search, winner.point.params) for _, winner, search in won}) < 2:
        return []
    shown = {point.point.id: series for point, series in facts.main_series if not point.broken_bounds}
    losses = [
        {
            setting_key(search, trial.point.params): (_loss(shown[trial.point.id], winner.series), trial)
            for trial in search.ranking
            if trial.point.id in shown and winner.series.summary.median and not search.is_out(trial)
        }
        for _, winner, search in won
    ]
    if not (shared := [key for key in losses[0] if all(key in own for own in losses)]):
        return []
    key = min(shared, key=lambda key: max(own[key][0] for own in losses))
    setting = Setting.of(losses[0][key][1].point.params, won[0][2].tuning.over)
    each = (
        (Setting.of(choice.group, choice.group), own[key][0]) for (choice, _, _), own in zip(won, losses, strict=True)
    )
    return [CommonSetting(setting, facts.main, len(shared), tuple(each))]


def _loss(series: MetricSeries, of_winner: MetricSeries) -> float:
    return abs(series.summary.median / of_winner.summary.median - 1)


def axes_that_matter(facts: Facts) -> list[Finding]:
    effects, count = facts.main_effects.effects, facts.main_effects.leaders
    return [AxesThatMatter(facts.main, effects[:count], effects[count:])] if count else []


def broken_bounds(facts: Facts) -> list[Finding]:
    measured = [point for point in facts.sweep.points if point.metric_series]
    if facts.sweep.searches or not (broken := [point for point in measured if point.broken_bounds]):
        return []
    return [BrokenBounds(tuple(map(facts.setting, broken)), len(measured), broken[0].broken_bounds)]
