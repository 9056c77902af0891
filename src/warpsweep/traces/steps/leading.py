"""Chooses launches for ncu: a short run of them that has the kernels with the most time."""

from collections import Counter
from collections.abc import Sequence

from warpsweep.model.breakdown import LeadingLaunches
from warpsweep.traces.kernel_names import is_communication
from warpsweep.traces.nsys.device import KERNELS
from warpsweep.traces.nsys.export import string
from warpsweep.traces.steps.events import Events, Operation, is_kernel

_MOST_KERNELS, _LEAST_SHARE = 5, 0.03
# ncu runs each launch many times over.
_USUAL_LAUNCHES, _MOST_LAUNCHES = 20, 40


def leading_launches(events: Events, operations: Sequence[Operation], steps: int | None) -> LeadingLaunches | None:
    """`operations` are those of the steady steps, or of the whole trace. None if the trace has no mangled names."""
    export, times = events.export, Counter[int]()
    for operation in operations:
        times[operation.label] += operation.end - operation.start
    # A replayed NCCL kernel would wait for its peers for ever.
    times = Counter(
        {label: t for label, t in times.items() if is_kernel(label) and not is_communication(events.name(label))}
    )
    chosen, launches = set[int](), list[Operation]()
    for label, time in times.most_common(_MOST_KERNELS):
        if not chosen or time >= _LEAST_SHARE * times.total():
            wanted = chosen | {label}
            if len(found := _shortest_with_all(operations, wanted)) <= _MOST_LAUNCHES:
                chosen, launches = wanted, found
    if not chosen or export.column(KERNELS, "mangledName") == "NULL":
        return None
    rows = export.rows(
        f"""SELECT {string("mangledName")}, total(start < {launches[0].start}) FROM {KERNELS}
            WHERE demangledName IN ({", ".join(map(str, chosen))}) AND {export.process(KERNELS)} = {events.gpu.process}
            GROUP BY mangledName"""
    ).fetchall()
    if not rows or any(symbol == "unnamed" for symbol, _ in rows):
        return None
    # A whole step's launches show each size at which a kernel runs.
    in_a_step = sum(op.label in chosen for op in operations if steps or op.start >= launches[0].start) // (steps or 1)
    return LeadingLaunches(
        symbols=sorted(symbol for symbol, _ in rows),
        skip=round(sum(earlier for _, earlier in rows)),
        count=max(len(launches), min(in_a_step, _USUAL_LAUNCHES)),
        is_steady=steps is not None,
    )


def _shortest_with_all(operations: Sequence[Operation], labels: set[int]) -> list[Operation]:
    """Among the launches of these kernels, the first shortest run that has each."""
    launches = [operation for operation in operations if operation.label in labels]
    latest, best = dict[int, int](), range(len(launches))
    for place, launch in enumerate(launches):
        latest[launch.label] = place
        if len(latest) == len(labels) and len(run := range(min(latest.values()), place + 1)) < len(best):
            best = run
    return launches[best.start : best.stop]
