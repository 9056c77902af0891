"""What a plan's jobs would cost: by earlier runs where there are any, else by their time limits."""

from warpsweep.planning.packing import Batch, Pending, describe_members
from warpsweep.planning.planner import Plan
from warpsweep.units import format_time

_HOUR_S = 3600


def _gpus_held(pending: Pending) -> int:
    """The request of a `gpu_index` point names all GPUs of its node."""
    if (request := pending.request) is None:
        uuids = pending.task.conditions.hardware
        return len(uuids.split(",")) if uuids else 0
    return int(request.gres.rpartition(":")[2]) * pending.task.hardware.nodes if request.gres else 0


def _gpu_hours(members: list[Pending]) -> float:
    return sum(_gpus_held(member) * (member.expected_s or 0) for member in members) / _HOUR_S


def _members(plan: Plan) -> list[Pending]:
    return [member for batch in plan.batches for member in batch.members]


def expected_s(batch: Batch) -> float | None:
    times = [member.expected_s for member in batch.members]
    return None if None in times else sum(filter(None, times))


def gpu_hours_expected(plan: Plan) -> float | None:
    members = _members(plan)
    return None if any(member.expected_s is None for member in members) else _gpu_hours(members)


def gpu_hours_at_most(plan: Plan) -> float | None:
    if not plan.study.under_slurm:
        return None
    return (
        sum(_gpus_held(batch.members[0]) * request.time_s for batch in plan.batches if (request := batch.request))
        / _HOUR_S
    )


def describe_cost(plan: Plan) -> list[str]:
    members, lines = _members(plan), []
    timed = [member for member in members if member.expected_s is not None]
    if timed:
        which = (
            "this takes" if len(timed) == len(members) else f"{len(timed):,} of the {describe_members(members)} take"
        )
        seconds, hours = sum(member.expected_s or 0 for member in timed), _gpu_hours(timed)
        on_gpus = f", and {_shown(hours)} GPU-hours" if hours else ""
        lines.append(f"By earlier runs, {which} about {format_time(seconds)} of measuring{on_gpus}.")
    at_most = gpu_hours_at_most(plan)
    if untimed := [member for member in members if member.expected_s is None]:
        instead = "no estimate" if at_most is None else "only the time limit to go by"
        lines.append(f"No earlier run has timed {describe_members(untimed)}, so there is {instead}.")
    if at_most is not None:
        lines.append(f"The jobs' time limits add up to {_shown(at_most)} GPU-hours. A job ends as soon as its runs do.")
    if any("--exclusive" in member.request.flags for member in members if member.request):
        lines.append("An exclusive job also holds its nodes' other GPUs, which are not counted here.")
    return lines


def _shown(hours: float) -> str:
    return "under 0.01" if 0 < hours < 0.01 else f"{hours:,.2f}"
