"""A trace's numbers, under their public names."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from warpsweep.metrics.reading import Measure, Reading, seconds
from warpsweep.traces.nsys.trace import COMPUTING, GPU_WORK, Rank, Trace

KIND = "nsys"
UNTIMED = "untimed_records"


def reading_of(trace: Trace) -> Reading:
    metrics = _gpu_metrics(trace) | _transfer_metrics(trace) | _host_metrics(trace) | _mpi_metrics(trace.ranks)
    notes = ["Kernels inside CUDA graphs are not listed: they count as busy time only."] if trace.graphs.count else []
    if not trace.kernels and not trace.graphs.count and COMPUTING.isdisjoint(trace.untimed):
        notes.append("The trace holds no kernels.")
    if trace.untimed:
        metrics[UNTIMED] = Measure(sum(trace.untimed.values()), better="lower")
        notes.append(_untimed_note(trace.untimed))
    return Reading(KIND, "ok", metrics=metrics, notes=notes)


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


def imbalance_metrics(ranks: Sequence[Rank]) -> dict[str, Measure]:
    if not are_of_one_job(ranks):
        return {}
    return {f"imbalance_s.{name}": seconds(imbalance_s(times)) for name, times in seconds_by_rank(ranks).items()}


def _gpu_metrics(trace: Trace) -> dict[str, Measure]:
    metrics = {"kernel_count": Measure(sum(kernel.calls for kernel in trace.kernels))}
    # With only graphs, or only kernels without times, the kernels' time is unknown, not zero.
    if trace.kernels or (not trace.graphs.count and COMPUTING.isdisjoint(trace.untimed)):
        metrics["kernel_s"] = seconds(trace.kernel_s)
    if trace.graphs.count:
        metrics |= {"graph_count": Measure(trace.graphs.count), "graph_s": seconds(trace.graphs.seconds)}
    metrics["gpu_busy_s"] = seconds(trace.gpu_busy_s)
    for gpu in trace.gpus:
        metrics[f"gpu_busy_s.{gpu.number}"] = seconds(gpu.busy_s)
        if gpu.idle_s is not None:
            metrics[f"gpu_idle_s.{gpu.number}"] = seconds(gpu.idle_s)
        if gpu.first_kernel_s is not None:
            metrics[f"first_kernel_s.{gpu.number}"] = seconds(gpu.first_kernel_s)
    return metrics


def _transfer_metrics(trace: Trace) -> dict[str, Measure]:
    metrics: dict[str, Measure] = {}
    if trace.copies:
        metrics |= {"copy_s": seconds(trace.copy_s), "copy_overlap_s": Measure(trace.copy_overlap_s, "s", "higher")}
    named = [("copy", f".{direction}", copies) for direction, copies in trace.copies.items()]
    for noun, suffix, transfers in [*named, ("memset", "", trace.memsets)]:
        if transfers.bytes:
            metrics[f"{noun}_bytes{suffix}"] = Measure(transfers.bytes, "B")
        if transfers.gb_per_s is not None:
            metrics[f"{noun}_gb_per_s{suffix}"] = Measure(transfers.gb_per_s, "GB/s", "higher")
    return metrics


def _host_metrics(trace: Trace) -> dict[str, Measure]:
    times = {"traced_s": trace.traced_s} if trace.traced_s else {}
    times |= {f"breakdown_s.{part}": part_s for part, part_s in trace.breakdown_s.items()}
    if trace.api and trace.wait_busy_s is not None and trace.wait_idle_s is not None:
        times |= {"wait_busy_s": trace.wait_busy_s, "wait_idle_s": trace.wait_idle_s}
    times |= {f"api_s.{call}": total_s for call, total_s in trace.api_s.items()}
    times |= {f"nvtx_s.{name}": total.seconds for name, total in trace.nvtx.items()}
    return {name: seconds(value) for name, value in times.items()}


def _mpi_metrics(ranks: Sequence[Rank]) -> dict[str, Measure]:
    metrics = {"rank": Measure(ranks[0].number)} if len(ranks) == 1 and ranks[0].number is not None else {}
    for call, total_s in _mpi_s(ranks).items():
        metrics[f"mpi_s.{call}"] = seconds(total_s)
        metrics[f"mpi_count.{call}"] = Measure(sum(rank.calls[call].count for rank in ranks if call in rank.calls))
    return metrics | imbalance_metrics(ranks)


def _mpi_s(ranks: Sequence[Rank]) -> dict[str, float]:
    totals = Counter[str]()
    for rank in ranks:
        totals.update({call: total.seconds for call, total in rank.calls.items()})
    return dict(totals.most_common())
