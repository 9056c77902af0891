"""One load, from opening the files to synchronised tensors, and what it cost."""

import resource
import time
from collections.abc import Sequence

import psutil
import torch
from safetensors import SafetensorError

from warpsweep import sdk
from warpsweep.sdk import Devices, Evidence, InputError, Laps, SkippedError, format_size, report_metric
from warpsweep.sdk.machine import device_read_bytes, usable_cpus
from warpsweep.workloads.load import LOADERS, Params, loaders
from warpsweep.workloads.load.check import check
from warpsweep.workloads.load.direct import DirectReads
from warpsweep.workloads.load.loaders.base import Loader, Tensors
from warpsweep.workloads.load.model import Model, Share, spread
from warpsweep.workloads.load.preparation import refuse_too_large


def run(params: Params, devices: Devices, model: Model, laps: Laps) -> None:
    if devices.gpus > torch.cuda.device_count():
        raise SkippedError(f"torch {torch.__version__} sees {torch.cuda.device_count()} GPUs. Is it built for CUDA?")
    gpus = [f"cuda:{gpu}" for gpu in range(devices.gpus)]
    for gpu in gpus:
        # A first copy completes the context's set-up before the load is timed.
        torch.zeros(1).to(gpu)
        torch.cuda.synchronize(gpu)
    laps.end("context")
    shares = spread(model, len(gpus) or 1)
    free_before = [torch.cuda.mem_get_info(gpu)[0] for gpu in gpus]
    for number, free in enumerate(free_before):
        refuse_too_large(
            _size_on(number, shares), min(free, devices.gpu_memory or free), "memory that is free on a GPU"
        )
    loader = loaders.start(params, gpus or ["cpu"], model.shards)
    threads = params.threads * sdk.clients() * ("threads" in LOADERS[params.loader].settings)
    if threads > (cpus := len(usable_cpus())):
        sdk.report_note(f"The loader's {threads} threads shared {cpus} CPUs. 'cpus' asks for more.")
    laps.end("loader")
    try:
        tensors = _timed(loader, shares, gpus)
    except torch.OutOfMemoryError as error:
        raise MemoryError(str(error).partition(" If reserved")[0]) from None
    except (RuntimeError, ValueError, SafetensorError) as error:
        raise InputError(f"The {params.loader} loader cannot load {model.shards[0]}: {error}") from error
    report_metric("startup_s", sum(laps.parts.values()), "s", "lower")
    for part, seconds in laps.parts.items():
        report_metric(f"startup.{part}_s", seconds, "s", "lower")
    for item in loader.evidence() + _report_gpus(tensors, free_before, devices.gpu_memory):
        sdk.report_evidence(item)
    if sdk.run_kind() in ("check", "by hand"):
        check(tensors, model)
        sdk.report_evidence(Evidence("the answer", "verified", "Every tensor has the bytes that safetensors reads."))


def _size_on(device: int, shares: Sequence[Share]) -> int:
    """Without reading a header, which would warm it."""
    return sum(share.path.stat().st_size // share.parts for share in shares if share.device == device)


def _timed(loader: Loader, shares: Sequence[Share], gpus: Sequence[str]) -> Tensors:
    is_direct = loader.params.direct and "direct" in LOADERS[loader.params.loader].settings
    direct_reads = DirectReads([share.path for share in shares]) if is_direct else None
    idle_bytes = psutil.Process().memory_info().rss
    sdk.start_together()
    read_before, cpu_before, started = device_read_bytes(), time.process_time(), time.perf_counter()
    tensors = loader.load(shares)
    for gpu in gpus:
        torch.cuda.synchronize(gpu)
    load_s, cpu_s = time.perf_counter() - started, time.process_time() - cpu_before
    size = sum(tensor.nbytes for tensor in tensors.values())
    report_metric("gb_per_s", size / load_s / 1e9, "GB/s", "higher")
    report_metric("load_s", load_s, "s", "lower")
    report_metric("cpu_s", cpu_s, "s", "lower")
    report_metric("tensors", len(tensors), "", None)
    report_metric("bytes", size, "B", None)
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    report_metric("host_extra_bytes", max(0, peak_bytes - idle_bytes), "B", "lower")
    disk_bytes = None if read_before is None else (device_read_bytes() or 0) - read_before
    if disk_bytes is not None:
        report_metric("disk_bytes", disk_bytes, "B", None)
    if direct_reads:
        sdk.report_evidence(direct_reads.evidence(disk_bytes or 0, size))
    return tensors


def _report_gpus(tensors: Tensors, free_before: Sequence[int], budget: int | None) -> list[Evidence]:
    if not free_before:
        return []
    gpus = range(len(free_before))
    held = [sum(tensor.nbytes for tensor in tensors.values() if tensor.device.index == gpu) for gpu in gpus]
    # torch knows its own peak; the driver also sees what a loader keeps.
    taken = [
        max(torch.cuda.max_memory_reserved(gpu), free_before[gpu] - torch.cuda.mem_get_info(gpu)[0]) for gpu in gpus
    ]
    if sdk.clients() > 1:
        taken = [torch.cuda.max_memory_reserved(gpu) for gpu in gpus]
    report_metric("gpu_extra_bytes", sum(taken) - sum(held), "B", "lower")
    evidence = []
    if len(held) > 1:
        evidence.append(Evidence.of("the spread", all(held), f"The GPUs got {', '.join(map(format_size, held))}."))
    if budget:
        detail = f"The load took {'no more' if max(taken) <= budget else 'more'} than that on a GPU."
        evidence.append(Evidence.of(f"gpu_memory: {format_size(budget)}", max(taken) <= budget, detail))
    return evidence
