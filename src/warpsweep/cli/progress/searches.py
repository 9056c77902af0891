"""What `plan` and `status` say of a search: its candidates, its budget, and what is left of that."""

from collections.abc import Sequence

from warpsweep.model.study import label_of
from warpsweep.planning.packing import Batch
from warpsweep.tuning.best_setting import BestSetting
from warpsweep.tuning.search import Finished, SearchState
from warpsweep.units import format_time, plural


def search_rows(searches: Sequence[SearchState]) -> list[list[str]]:
    return [
        [
            label_of(search.search.group, list(search.search.group)) or "all",
            f"{len(search.trials):,} of {plural(search.search.candidates, 'candidate')} tried",
            _budget(search),
            _left(search),
        ]
        for search in searches
    ]


def _budget(search: SearchState) -> str:
    tuning = search.tuning
    if tuning.largest or search.sweep.commits:
        return "by bisection"
    if tuning.budget_s is not None:
        return f"{format_time(round(search.spent_s))} of the budget of {format_time(tuning.budget_s)} spent"
    return f"{search.spent_points:,} of the budget of {tuning.budget_points:,} spent"


def _left(search: SearchState) -> str:
    if isinstance(action := search.next_action(), Finished):
        return (
            "done" if action.winner else f"{'skipped' if search.search.skip_reason else 'no winner'}: {action.why_none}"
        )
    if search.interruption:
        return "interrupted"
    runs, each_s = search.runs_left(), search.typical_run_s
    if search.tuning.budget_s is not None and not search.spent_s:
        return "the budget, and then the finalists' runs, are left"
    return f"about {plural(runs, 'run')} left" + (f", or {format_time(runs * each_s)}" if each_s else "")


def describe_runs(batch: Batch) -> str:
    """Those of searches are an estimate. Their warm-ups stand apart, so that the searches' own rows add up to it."""
    runs = sum(member.runs for member in batch.members)
    if not any(member.search for member in batch.members):
        return plural(runs, "run")
    warm_ups = sum(member.warm_ups for member in batch.members)
    return f"about {plural(runs - warm_ups, 'run')}" + f" and {plural(warm_ups, 'warm-up')}" * bool(warm_ups)


def search_as_json(search: SearchState) -> dict[str, object]:
    return {
        "sweep": search.sweep.name,
        "id": search.search.id,
        "group": search.search.group,
        "over": search.tuning.over,
        "candidates": search.search.candidates,
        "tried": len(search.trials),
        "budget_points": search.tuning.budget_points,
        "budget_s": search.tuning.budget_s,
        "points_left": search.points_left if isinstance(search, BestSetting) else None,
        "runs_left": search.runs_left(),
    }
