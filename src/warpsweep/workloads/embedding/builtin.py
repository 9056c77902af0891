"""A run of the builtin engine: its GPU memory, its check, its labels and its metrics."""

import zlib

import cupy
from cupy.cuda import runtime

from warpsweep import sdk
from warpsweep.sdk import (
    Evidence,
    InputError,
    SkippedError,
    format_size,
    plural,
    report_evidence,
    report_metric,
    report_note,
)
from warpsweep.workloads.embedding import Params, inputs, layout
from warpsweep.workloads.embedding.check import CHECKED_STEPS, check_steps
from warpsweep.workloads.embedding.gpu import Tables, needed_bytes
from warpsweep.workloads.embedding.timing import time_step

# For the kernels' code, and what the driver rounds up.
_RESERVE = 32 * 2**20
_BYTES_A_READ = 2**24
_SMALLER = "Use fewer 'tables' or 'rows', or a smaller 'dim' or 'batch'."


def run(params: Params, budget: int | None) -> None:
    _require_room(params, budget)
    tables = Tables(inputs.load(params))
    if why := tables.inputs.why_segment_length_is_idle():
        report_note(why)
    if tables.inputs.moved_bytes <= (cache := cupy.cuda.Device().attributes["L2CacheSize"]):
        report_note(f"The data fits in the L2 cache of {format_size(cache)}, so the rates say little about the memory.")
    if sdk.run_kind() == "check":
        _check(tables)
    _measure(tables)
    if budget:
        detail = f"The engine allocated {format_size(tables.memory.size)}, beside CUDA's context."
        report_evidence(Evidence.of(f"gpu_memory: {format_size(budget)}", tables.memory.size <= budget, detail))


def _require_room(params: Params, budget: int | None) -> None:
    """Skips the point if the GPU is too small. Fails it if the memory is only in use, so that it is retried."""
    try:
        free, total = runtime.memGetInfo()
    except runtime.CUDARuntimeError as error:
        raise InputError(
            f"CUDA cannot use a GPU ({error}). With 'gpus: 0', 'engine: torch' runs on the CPU."
        ) from error
    needed, weights = needed_bytes(params), layout.data_bytes(params)["weights"]
    need = f"It needs {format_size(needed)}, of which the tables take {format_size(weights)}"
    if needed + _RESERVE > total:
        raise SkippedError(f"{need}, and the GPU has {format_size(total)}. {_SMALLER}")
    if budget and needed > budget:
        raise SkippedError(f"{need}, and 'gpu_memory' allows {format_size(budget)}. {_SMALLER}")
    if needed + _RESERVE > free:
        raise MemoryError(f"{need}, and only {format_size(free)} of the GPU's {format_size(total)} is free.")


def take_checked_steps(tables: Tables) -> None:
    tables.reset()
    for _ in range(CHECKED_STEPS):
        tables.sort()
        tables.update()


def checksum(tables: Tables) -> int:
    """Of the bits of all weights and all state."""
    params, crc = tables.inputs.params, 0
    for first in range(0, params.all_rows, step := _BYTES_A_READ // params.row_bytes):
        rows = slice(first, min(first + step, params.all_rows))
        crc = zlib.crc32(tables.state(rows).data, zlib.crc32(tables.weights(rows).data, crc))
    return crc


def _check(tables: Tables) -> None:
    params = tables.inputs.params
    take_checked_steps(tables)
    if doubted := tables.doubted_tables():
        # The host is slower, but names the value that is wrong.
        check_steps(tables.inputs, tables.weights, tables.state, doubted)
    report_note(f"After {CHECKED_STEPS} steps, all weights and the optimizer's state agree with the float64 reference.")
    if params.deterministic:
        first = checksum(tables)
        take_checked_steps(tables)
        second = checksum(tables)
        detail = f"The results of two tries have the checksums {first:08x} and {second:08x}."
        report_evidence(Evidence.of("deterministic: true", first == second, detail))
    else:
        (segments, split_runs), expected = tables.tally(), tables.inputs.runs.segments(params.segment_length)
        detail = (
            f"The kernels split {plural(split_runs, 'run')}, and gave blocks {plural(segments, 'segment')}. "
            f"The indices call for {expected:,}."
        )
        report_evidence(Evidence.of(f"segment_length: {params.segment_length}", segments == expected, detail))


def _measure(tables: Tables) -> None:
    params, step, gigabytes = tables.inputs.params, time_step(tables), tables.inputs.moved_bytes / 1e9
    report_metric("backward_s", step.total_s, "s", "lower")
    report_metric("backward.sort_s", step.sort_s, "s", "lower")
    report_metric("backward.update_s", step.update_s, "s", "lower")
    report_metric("gb_per_s", gigabytes / step.total_s, "GB/s", "higher")
    report_metric("update_gb_per_s", gigabytes / step.update_s, "GB/s", "higher")
    report_metric("split_share", tables.inputs.runs.share_longer_than(params.longest_segment), "", None)
    report_metric("workspace_bytes", sum(layout.workspace_bytes(params).values()), "B", "lower")
