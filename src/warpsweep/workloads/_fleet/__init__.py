"""What the fleet's workloads share. Planning loads this module, so torch is only in the others."""

import importlib.util
from collections.abc import Callable, Collection, Mapping
from typing import Any, Literal, get_args

from warpsweep import sdk

FloatPrecision = Literal["fp64", "fp32", "tf32", "fp16", "bf16"]
Precision = Literal[FloatPrecision, "fp8", "int8"]
NO_TORCH = "The workload needs torch, which is not installed. Install warpsweep with its cpu, cuda12 or cuda13 extra."
_LABELS = {
    "tflops": "throughput",
    "call_s": "time per call",
    "relative_error": "relative error",
    "errors": "errors",
    "precision": "precision",
    **{f"precision={name}": name.upper() for name in get_args(Precision)},
    "batch": "batch size",
    "iterations": "timed calls",
}


def iterations() -> Any:
    """The parameter that says how many calls are timed."""
    return sdk.param(None, ge=1, le=10**7)


def has_torch() -> bool:
    return importlib.util.find_spec("torch") is not None


def workload(
    *,
    version: int,
    params: type,
    metric: str,
    labels: Mapping[str, str],
    most_gpus: Callable[[sdk.Values], int] = lambda _: 1,
    why_skipped: Callable[[sdk.Values], str | None] = lambda _: None,
    ignored: Callable[[sdk.Values], Collection[str]] = lambda _: (),
) -> sdk.Workload:
    return sdk.Workload(
        version=version,
        params=params,
        main_metric=lambda _: metric,
        gpu_packages=lambda _: ("torch",),
        preload=lambda _: ("torch", f"{__name__}.device"),
        why_skipped=lambda point: _why_skipped(point, most_gpus(point)) or why_skipped(point),
        ignored=ignored,
        # One more run would pay for torch's import again.
        has_check_run=False,
        has_preparation=False,
        labels={**_LABELS, **labels},
    )


def _why_skipped(point: sdk.Values, most_gpus: int) -> str | None:
    gpus = int(point["gpus"])
    if gpus > most_gpus:
        return (
            f"It would use only {most_gpus} of its {gpus} GPUs. Set gpus: {most_gpus}, "
            "and 'gpu_index: all' to measure each GPU."
        )
    # torch would convert either to fp32 there.
    if not gpus and point.get("precision") in ("tf32", "fp8"):
        return f"{point['precision']} needs a GPU, and the point has gpus: 0."
    # With a GPU, planning reports a missing torch through `gpu_packages`.
    return None if gpus or has_torch() else NO_TORCH
