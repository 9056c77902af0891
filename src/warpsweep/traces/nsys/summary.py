"""Builds a trace's summary from the GPUs' work and the host's calls."""

import math
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from warpsweep.model.profile import Lane
from warpsweep.traces.nsys import api, device, ranges
from warpsweep.traces.nsys.device import Device, PhysicalGpu
from warpsweep.traces.nsys.export import Export, opened
from warpsweep.traces.nsys.spans import Spans, union
from warpsweep.traces.nsys.trace import COMPUTING, GPU_WORK, Explanation, GpuUse, Rank, Trace
from warpsweep.traces.nsys.untimed import count_untimed
from warpsweep.traces.steps.events import Window
from warpsweep.traces.steps.explanation import Overview, explain

_START_TIME = "TARGET_INFO_SESSION_START_TIME"
_STEPS = 240


@dataclass(frozen=True)
class _Work:
    computing: Spans
    copying: Spans
    # Copies and memsets.
    transferring: Spans

    @property
    def bounds(self) -> list[int]:
        return _bounds(self.computing, self.transferring)


def read_trace(path: Path, *, for_ncu: bool = False) -> Trace:
    """`for_ncu` also chooses the launches that ncu should profile."""
    with opened(path) as export, ThreadPoolExecutor(1) as pool:
        return _summarise(export, pool.submit(api.read_calls, path), for_ncu=for_ncu)


def _summarise(export: Export, calls: Future[api.Calls], *, for_ncu: bool) -> Trace:
    kernels, computing = device.read_computing(export)
    by_device = _with_transfers(export, computing)
    by_gpu = {
        gpu: _joined(by_device[key] for key in devices)
        for gpu, devices in device.group_by_gpu(export, by_device).items()
    }
    by_process = {
        process: _joined(work for key, work in by_device.items() if key.process == process)
        for process in {key.process for key in by_device}
    }
    whole = _joined((by_gpu if len(by_gpu) == 1 else by_process).values())
    first_work = {process: min(work.bounds) for process, work in by_process.items()}
    host = api.read_host(export, calls.result(), first_work, max(whole.bounds, default=0))
    nvtx, mpi = ranges.read_ranges(export), ranges.read_mpi(export)

    bounds = [*whole.bounds, *nvtx.bounds, *host.bounds, *_bounds(mpi.spans)] or [0]
    start, traced = min(bounds), max(bounds) - min(bounds)
    wait_idle = sum(_idle_part(spans, by_process.get(process, whole)) for process, spans in host.waiting.items())
    wait_busy = sum(spans.length for spans in host.waiting.values()) - wait_idle
    untimed = count_untimed(export)
    shows_idle = GPU_WORK.isdisjoint(untimed)
    graphs = device.read_graphs(export)
    launches, names = graphs.count + sum(kernel.calls for kernel in kernels), [kernel.name for kernel in kernels]
    overview = Overview(Window(start, start + traced), computing, launches, names, mpi.ranks)
    return Trace(
        traced_s=traced / 1e9,
        breakdown_s=_breakdown(traced, whole, host, mpi, shows_idle=shows_idle),
        kernels=kernels,
        graphs=graphs,
        gpus=[_use(gpu, work, start, traced, untimed) for gpu, work in by_gpu.items()],
        gpu_busy_s=sum(work.computing.length for work in by_gpu.values()) / 1e9,
        copy_s=sum(work.copying.length for work in by_gpu.values()) / 1e9,
        copy_overlap_s=sum(work.computing.overlap(work.copying) for work in by_gpu.values()) / 1e9,
        copies=device.read_copies(export),
        memsets=device.read_memsets(export),
        api=calls.result().totals,
        wait_busy_s=wait_busy / 1e9 if shows_idle else None,
        wait_idle_s=wait_idle / 1e9 if shows_idle else None,
        nvtx=nvtx.totals,
        ranks=_ranks(mpi, by_process, shows_busy=COMPUTING.isdisjoint(untimed)),
        timeline=_timeline(by_gpu, mpi, start, traced),
        untimed=untimed,
        started_ns=_epoch_ns(export) + start if export.has(_START_TIME) else None,
        variables=export.variables(),
        explanation=explain(export, overview, for_ncu=for_ncu) if shows_idle else Explanation(),
    )


def _with_transfers(export: Export, computing: dict[Device, Spans]) -> dict[Device, _Work]:
    copying, setting = device.read_spans(export, device.COPIES), device.read_spans(export, device.MEMSETS)
    none = Spans()
    return {
        key: _Work(
            computing.get(key, none), copying.get(key, none), union([copying.get(key, none), setting.get(key, none)])
        )
        for key in computing | copying | setting
    }


def _joined(works: Iterable[_Work]) -> _Work:
    parts = list(works)
    return _Work(
        union(part.computing for part in parts),
        union(part.copying for part in parts),
        union(part.transferring for part in parts),
    )


def _bounds(*sets: Spans) -> list[int]:
    return [moment for spans in sets if spans for moment in (spans.starts[0], spans.ends[-1])]


def _idle_part(waiting: Spans, work: _Work) -> int:
    return work.computing.gains(work.transferring, waiting)[-1]


def _breakdown(traced: int, work: _Work, host: api.Host, mpi: ranges.Mpi, *, shows_idle: bool) -> dict[str, float]:
    others = {"transfers": work.transferring}
    # Each further part says that the GPUs were idle.
    if shows_idle:
        others |= {"cuda_start": host.starting, "mpi": mpi.spans, "wait": union(host.waiting.values())}
    parts = {"kernels": work.computing.length, **dict(zip(others, work.computing.gains(*others.values()), strict=True))}
    parts["host" if shows_idle else "unknown"] = traced - sum(parts.values())
    return {name: part / 1e9 for name, part in parts.items() if part}


def _epoch_ns(export: Export) -> int:
    return int(
        export.row(f"SELECT coalesce(min({export.integer(_START_TIME, 'utcEpochNs')}), 0) FROM {_START_TIME}", {})[0]
    )


def _timeline(by_gpu: Mapping[PhysicalGpu, _Work], mpi: ranges.Mpi, start: int, traced: int) -> list[Lane]:
    kinds = [("host", "mpi", mpi.spans)]
    for gpu, work in by_gpu.items():
        kinds += [
            (f"GPU {gpu.number}", "kernels", work.computing),
            (f"GPU {gpu.number}", "transfers", work.transferring),
        ]

    def digits(spans: Spans) -> str:
        return "".join(str(math.ceil(9 * share)) for share in spans.shares(start, start + traced, _STEPS))

    return [
        Lane(place=place, part=part, start_s=0, end_s=traced / 1e9, shares=digits(spans))
        for place, part, spans in kinds
        if spans
    ]


def _use(gpu: PhysicalGpu, work: _Work, start: int, traced: int, untimed: Mapping[str, int]) -> GpuUse:
    busy, (transferring,) = work.computing.length, work.computing.gains(work.transferring)
    shows_first = work.computing and COMPUTING.isdisjoint(untimed)
    return GpuUse(
        number=gpu.number,
        name=gpu.name,
        busy_s=busy / 1e9,
        transfer_s=transferring / 1e9,
        idle_s=(traced - busy - transferring) / 1e9 if GPU_WORK.isdisjoint(untimed) else None,
        first_kernel_s=(work.computing.starts[0] - start) / 1e9 if shows_first else None,
    )


def _ranks(mpi: ranges.Mpi, by_process: Mapping[int, _Work], *, shows_busy: bool) -> list[Rank]:
    busy = {process: work.computing.length for process, work in by_process.items()}
    ranks = [
        Rank(mpi.ranks.get(process), calls, busy.get(process, 0) / 1e9 if shows_busy else None)
        for process, calls in mpi.calls.items()
    ]
    return sorted(ranks, key=lambda rank: rank.number or 0)
