"""Plans more runs for the GPUs that look slow and that the runs so far leave undecided."""

from dataclasses import replace

from warpsweep.analysis.comparisons.fleet import GPU_AXES, runs_to_confirm, stages_for
from warpsweep.analysis.dataset import read_outcome
from warpsweep.model.study import StudySweep
from warpsweep.planning.packing import Batch, pack
from warpsweep.planning.planner import Plan
from warpsweep.planning.state import pending_of
from warpsweep.store.folder import Results
from warpsweep.store.history import History


def sweeps_to_check(plan: Plan) -> list[StudySweep]:
    """Only those that the plan measures in: a sweep that is done stays done."""
    measured = {member.task.series for batch in plan.batches for member in batch.members}
    return [
        sweep
        for sweep in plan.resolved.sweeps
        if sweep.tuning is None
        and set(GPU_AXES) & set(sweep.varied)
        and any(stages_for(point.goal) and point.series in measured for point in sweep.points)
    ]


def confirming_batches(plan: Plan, results: Results, invocation: str, stage: int) -> list[Batch]:
    """Call once all jobs so far have ended."""
    study = plan.study.model_copy(update={"sweeps": sweeps_to_check(plan)})
    wanted: dict[str, int] = {}
    for sweep in read_outcome(results, study, shows_earlier_series=False).sweeps:
        for point, runs in runs_to_confirm(sweep, stage).items():
            wanted[point.point.series] = max(runs, wanted.get(point.point.series, 0))
    pending = []
    for series, placed in plan.resolved.tasks.items():
        if series in wanted and not placed.skip_reason:
            goal = placed.task.goal.model_copy(update={"repeats": wanted[series], "adaptive": None})
            raised = replace(placed, task=placed.task.model_copy(update={"goal": goal}))
            history = History(results, series, goal)
            if work := history.work_left(invocation, goal.profilers):
                pending.append(pending_of(raised, work, history.longest_run_s(), goal.profilers))
    return pack(pending)
