"""A trace's numbers, under their public names."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from warpsweep.model.breakdown import Breakdown
from warpsweep.sdk.reader import Measurement, Reading, duration, measured
from warpsweep.traces.kernel_names import kind_of
from warpsweep.traces.nsys.trace import COMPUTING, GPU_WORK, Rank, Trace

UNTIMED = "untimed_records"


def reading_of(trace: Trace) -> Reading:
    measurements = [*_gpu_metrics(trace), *_transfer_metrics(trace), *_host_metrics(trace), *_mpi_metrics(trace.ranks)]
    measurements += step_metrics(trace.explanation.breakdown)
    notes = ["Kernels inside CUDA graphs are not listed: they count as busy time only."] if trace.graphs.count else []
    if not trace.kernels and not trace.graphs.count and COMPUTING.isdisjoint(trace.untimed):
        notes.append("The trace holds no kernels.")
    if trace.untimed:
        measurements.append(measured(UNTIMED, sum(trace.untimed.values()), better="lower"))
        notes.append(_untimed_note(trace.untimed))
    return Reading("ok", measurements=measurements, notes=notes, kind=trace.kind)


def _untimed_note(untimed: Mapping[str, int]) -> str:
    kinds = ", ".join(f"{kind}: {count:,}" for kind, count in untimed.items())
    note = f"Records without usable times are left out ({kinds})."
    if GPU_WORK.isdisjoint(untimed):
        return note
    return f"{note} So the GPUs' counts and busy times are lower bounds, and their idle time is unknown."


def seconds_by_rank(ranks: Sequence[Rank]) -> dict[str, list[float]]:
    """For each MPI call and for the GPU's busy time: each rank's seconds."""
    calls = {call: [rank.calls[call].seconds if call in rank.calls else 0 for rank in ranks] for call in _mpi_s(ranks)}
    busy = [rank.gpu_busy_s for rank in ranks if rank.gpu_busy_s is not None]
    return calls | ({"gpu_busy": busy} if any(busy) and len(busy) == len(ranks) else {})


def imbalance_s(by_rank: Sequence[float]) -> float:
    return max(0, max(by_rank) - fmean(by_rank))


def are_of_one_job(ranks: Sequence[Rank]) -> bool:
    numbers = [rank.number for rank in ranks if rank.number is not None]
    return len(ranks) > 1 and len(numbers) == len(set(numbers))


def imbalance_metrics(ranks: Sequence[Rank]) -> list[Measurement]:
    if not are_of_one_job(ranks):
        return []
    return [duration(f"imbalance_s.{name}", imbalance_s(times)) for name, times in seconds_by_rank(ranks).items()]


def step_metrics(breakdown: Breakdown | None) -> Iterator[Measurement]:
    if breakdown is None or breakdown.steps is None:
        return
    yield duration("step_s", breakdown.seconds)
    yield measured("step_count", breakdown.steps.steady_count)
    yield measured("disturbed_s", breakdown.steps.disturbed_s)
    yield from (duration(f"step_s.{part}", seconds) for part, seconds in breakdown.parts.items())
    yield from (duration(f"phase_s.{phase}", seconds) for phase, seconds in breakdown.steps.phases_s.items())
    if hidden_s := breakdown.totals["hidden_s"]:
        yield measured("step_hidden_communication_s", hidden_s, "s", "higher")


def seconds_by_kind(trace: Trace) -> dict[str, float]:
    totals = Counter[str]()
    for kernel in trace.kernels:
        totals.update({kind_of(kernel.name): kernel.total_s})
    return dict(totals.most_common())


def _gpu_metrics(trace: Trace) -> Iterator[Measurement]:
    yield measured("kernel_count", sum(kernel.calls for kernel in trace.kernels))
    # With only graphs, or only kernels without times, the kernels' time is unknown, not zero.
    if trace.kernels or (not trace.graphs.count and COMPUTING.isdisjoint(trace.untimed)):
        yield duration("kernel_s", trace.kernel_s)
    for kind, seconds in seconds_by_kind(trace).items():
        yield duration(f"kernel_s.{kind.replace(' ', '_')}", seconds)
    if trace.graphs.count:
        yield measured("graph_count", trace.graphs.count)
        yield duration("graph_s", trace.graphs.seconds)
    yield duration("gpu_busy_s", trace.gpu_busy_s)
    for gpu in trace.gpus:
        yield duration(f"gpu_busy_s.{gpu.number}", gpu.busy_s)
        if gpu.idle_s is not None:
            yield duration(f"gpu_idle_s.{gpu.number}", gpu.idle_s)
        if gpu.first_kernel_s is not None:
            yield duration(f"first_kernel_s.{gpu.number}", gpu.first_kernel_s)


def _transfer_metrics(trace: Trace) -> Iterator[Measurement]:
    if trace.copies:
        yield duration("copy_s", trace.copy_s)
        yield measured("copy_overlap_s", trace.copy_overlap_s, "s", "higher")
    named = [("copy", f".{direction}", copies) for direction, copies in trace.copies.items()]
    for noun, suffix, transfers in [*named, ("memset", "", trace.memsets)]:
        if transfers.bytes:
            yield measured(f"{noun}_bytes{suffix}", transfers.bytes, "B")
        if transfers.gb_per_s is not None:
            yield measured(f"{noun}_gb_per_s{suffix}", transfers.gb_per_s, "GB/s", "higher")


def _host_metrics(trace: Trace) -> list[Measurement]:
    times = {"traced_s": trace.traced_s} if trace.traced_s else {}
    times |= {f"breakdown_s.{part}": part_s for part, part_s in trace.breakdown_s.items()}
    if trace.api and trace.wait_busy_s is not None and trace.wait_idle_s is not None:
        times |= {"wait_busy_s": trace.wait_busy_s, "wait_idle_s": trace.wait_idle_s}
    times |= {f"api_s.{call}": total_s for call, total_s in trace.api_s.items()}
    times |= {f"nvtx_s.{name}": total.seconds for name, total in trace.nvtx.items()}
    return [duration(name, value) for name, value in times.items()]


def _mpi_metrics(ranks: Sequence[Rank]) -> Iterator[Measurement]:
    if len(ranks) == 1 and ranks[0].number is not None:
        yield measured("rank", ranks[0].number)
    for call, total_s in _mpi_s(ranks).items():
        yield duration(f"mpi_s.{call}", total_s)
        yield measured(f"mpi_count.{call}", sum(rank.calls[call].count for rank in ranks if call in rank.calls))
    yield from imbalance_metrics(ranks)


def _mpi_s(ranks: Sequence[Rank]) -> dict[str, float]:
    totals = Counter[str]()
    for rank in ranks:
        totals.update({call: total.seconds for call, total in rank.calls.items()})
    return dict(totals.most_common())
