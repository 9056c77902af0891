"""A launch's arithmetic and its memory traffic, against the GPU's peaks at the clocks that it ran at."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from warpsweep.model.profile import Roofline
from warpsweep.traces.ncu.layouts import CAPABILITY

_PEAK = ".sum.peak_sustained"
_BYTES, _SM_CLOCK, _DRAM_CLOCK = "dram__bytes", "sm__cycles_elapsed", "dram__cycles_elapsed"
_PER_SECOND = ".avg.per_second"
_SCALAR = re.compile(r"smsp__sass_thread_inst_executed_op_([dfh])(add|mul|fma)(2?)_pred_on")
_SCALAR_PEAK = re.compile(r"sm__sass_thread_inst_executed_op_([dfh])fma_pred_on")
_PRECISIONS = {"d": "fp64", "f": "fp32", "h": "fp16"}
_SOURCE = r"src_(fp64|tf32|bf16|fp16|fp8|int8|fp4_fp6_fp8|fp4)(?:_dst_[a-z0-9]+)?"
_TENSOR = re.compile(rf"sm__ops_path_tensor_{_SOURCE}")
# The plain counters' peaks assume sparse matrices, which few programs have.
_DENSE_PEAK = re.compile(rf"sm__ops_path_tensor_(?:op_[a-z0-9_]+?_)?{_SOURCE}_sparsity_off")
_ALWAYS_DENSE = ("fp16", "fp32", "fp64", "tensor fp64")
# Tensor cores take sparse matrices from compute capability 8, at twice the dense rate.
_FIRST_SPARSE = 8
# The compiler also loads constants with this instruction, so a few in each thread are not yet arithmetic.
_HALF_FMA, _MOST_CONSTANTS = "smsp__sass_thread_inst_executed_op_hfma_pred_on.sum", 8
_THREADS = "launch__thread_count"
_PREFIXES = {"": 1, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_UNIT = re.compile(r"([KMGT]?)(?:byte|hz|inst|cycle|op|thread|1|)(?:/cycle|/([num]?)s(?:econd)?)?")


def metrics_among(offered: Iterable[str]) -> list[str]:
    """What to ask ncu for, of the counters that a GPU offers. Empty if they are too few for a roofline."""
    names = sorted(set(offered))
    if not {_BYTES, _SM_CLOCK, _DRAM_CLOCK} <= set(names):
        return []
    sums = [name for name in names if _SCALAR.fullmatch(name) or _TENSOR.fullmatch(name)]
    peaks = [name for name in names if any(kind.fullmatch(name) for kind in (_SCALAR_PEAK, _TENSOR, _DENSE_PEAK))]
    return [
        *(clock + _PER_SECOND for clock in (_SM_CLOCK, _DRAM_CLOCK)),
        *(f"{name}.sum" for name in (_BYTES, *sums)),
        *(name + _PEAK for name in (_BYTES, *peaks)),
    ]


def is_needed(metric: str) -> bool:
    starts = (_BYTES, _SM_CLOCK, _DRAM_CLOCK, "sm__ops_path_tensor_", "sm__sass_thread_", "smsp__sass_thread_")
    is_a_counter = metric.startswith(starts) and metric.endswith((".sum", _PEAK, _PER_SECOND))
    return is_a_counter or metric in (CAPABILITY, _THREADS)


def in_base_units(value: float, unit: str) -> float | None:
    found = _UNIT.fullmatch(unit)
    return value * _PREFIXES[found[1]] * {"n": 1e9, "u": 1e6, "m": 1e3}.get(found[2], 1) if found else None


def roofline_of(values: Mapping[str, float], seconds: float) -> Roofline | None:
    """Of the launch's kinds of arithmetic, that which would take longest at its peak. None if a counter is missing."""
    operations, peaks = _operations(values), _peaks_a_cycle(values)
    needed = (f"{_BYTES}.sum", _BYTES + _PEAK, _SM_CLOCK + _PER_SECOND, _DRAM_CLOCK + _PER_SECOND)
    if not (seconds and operations and operations.keys() <= peaks.keys() and all(map(values.get, needed))):
        return None
    size, bytes_a_cycle, sm_hz, dram_hz = (values[name] for name in needed)
    pipe = max(operations, key=lambda pipe: operations[pipe] / peaks[pipe])
    return Roofline(
        pipe=pipe,
        operations=operations[pipe],
        dram_bytes=size,
        seconds=seconds,
        peak_operations_per_s=peaks[pipe] * sm_hz,
        peak_bytes_per_s=bytes_a_cycle * dram_hz,
    )


def joined(first: Roofline, second: Roofline) -> Roofline:
    """Of two sets of launches of one kernel."""
    if first.pipe != second.pipe:
        return max(first, second, key=lambda roofline: roofline.seconds)
    seconds = first.seconds + second.seconds
    sums = {name: getattr(first, name) + getattr(second, name) for name in ("operations", "dram_bytes")}
    means = {
        name: (getattr(first, name) * first.seconds + getattr(second, name) * second.seconds) / seconds
        for name in ("peak_operations_per_s", "peak_bytes_per_s")
    }
    return Roofline(pipe=first.pipe, seconds=seconds, **sums, **means)


def _operations(values: Mapping[str, float]) -> dict[str, float]:
    totals = Counter[str]()
    for metric, count in values.items():
        name = metric.removesuffix(".sum")
        if scalar := _SCALAR.fullmatch(name):
            # A fused multiply-add is two operations, and some instructions work on pairs.
            each = (1 + (scalar[2] == "fma")) * (1 + (scalar[1] == "h" or scalar[3] == "2"))
            totals.update({_PRECISIONS[scalar[1]]: count * each})
        elif tensor := _TENSOR.fullmatch(name):
            totals.update({f"tensor {tensor[1]}": count})
    half_fmas = values.get(_HALF_FMA, 0)
    if totals["fp16"] == 4 * half_fmas and half_fmas <= _MOST_CONSTANTS * values.get(_THREADS, 0):
        del totals["fp16"]
    return dict(+totals)


def _peaks_a_cycle(values: Mapping[str, float]) -> dict[str, float]:
    plain, dense = dict[str, float](), dict[str, float]()
    for metric, peak in values.items():
        name = metric.removesuffix(_PEAK)
        if scalar := _SCALAR_PEAK.fullmatch(name):
            plain[_PRECISIONS[scalar[1]]] = peak * (4 if scalar[1] == "h" else 2)
        for pattern, peaks in ((_TENSOR, plain), (_DENSE_PEAK, dense)):
            if tensor := pattern.fullmatch(name):
                peaks[f"tensor {tensor[1]}"] = max(peak, peaks.get(f"tensor {tensor[1]}", 0))
    if values.get(CAPABILITY, 0) >= _FIRST_SPARSE or any(0 < dense[pipe] < plain.get(pipe, 0) for pipe in dense):
        plain = {pipe: peak if pipe in _ALWAYS_DENSE else peak / 2 for pipe, peak in plain.items()}
    return {pipe: peak for peaks in (plain, dense) for pipe, peak in peaks.items() if peak}
