"""Precisions: how each is switched on, and how a result shows that it was computed in it."""

import math
import random
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from warpsweep import sdk
from warpsweep.workloads._fleet import Precision
from warpsweep.workloads._fleet.device import Device

Array = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Format:
    operands: torch.dtype
    result: torch.dtype
    # Of the relative error. It lies above this format's rounding, and below that of the next coarser one.
    tolerance: float
    # Older GPUs refuse it, or silently compute in fp32.
    capability: tuple[int, int] = (0, 0)


FORMATS: dict[Precision, Format] = {
    "fp64": Format(torch.float64, torch.float64, 1e-12),
    "fp32": Format(torch.float32, torch.float32, 5e-5),
    "tf32": Format(torch.float32, torch.float32, 2e-3, (8, 0)),
    "fp16": Format(torch.float16, torch.float16, 1.2e-3),
    "bf16": Format(torch.bfloat16, torch.bfloat16, 1e-2, (8, 0)),
    "fp8": Format(torch.float8_e4m3fn, torch.bfloat16, 1e-2, (8, 9)),
    "int8": Format(torch.int8, torch.int32, 0, (7, 5)),
}


def switch_to(precision: Precision, device: Device) -> Format:
    chosen = FORMATS[precision]
    if device.capability and device.capability < chosen.capability:
        needed, found = (".".join(map(str, pair)) for pair in (chosen.capability, device.capability))
        raise sdk.SkippedError(f"{precision} needs compute capability {needed}, and {device.name} has {found}.")
    # Left alone, torch runs fp32 convolutions in tf32, and its plain 16-bit attention in fp32.
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = precision == "tf32"
    torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(True)
    return chosen


def random_operand(shape: tuple[int, ...], dtype: torch.dtype, device: Device) -> torch.Tensor:
    """Zeros would draw less power, and so run faster than real data."""
    if dtype == torch.int8:
        return torch.randint(-128, 128, shape, dtype=dtype, device=device.torch_device)
    # torch draws no fp8 numbers.
    return torch.randn(shape, dtype=torch.bfloat16 if dtype.itemsize == 1 else dtype, device=device.torch_device).to(
        dtype
    )


def spread(length: int, count: int) -> list[int]:
    """Up to `count` indices, one from each equal part. Both ends are among them: partial tiles lie there."""
    if length <= count:
        return list(range(length))
    edges = [length * part // count for part in range(count + 1)]
    draw = random.Random(length)
    return [0, *(draw.randrange(low, high) for low, high in pairwise(edges[1:-1])), length - 1]


def widened(tensor: torch.Tensor) -> Array:
    """On the host, in a higher precision than its own."""
    doubles: Array = tensor.cpu().double().numpy()
    return doubles.astype(np.longdouble) if tensor.dtype == torch.float64 else doubles


def unwritten(dtype: torch.dtype) -> float:
    """What a result holds before it is computed."""
    return math.nan if dtype.is_floating_point else torch.iinfo(dtype).min


def check(precision: Precision, result: torch.Tensor, sample: Array, reference: Array) -> float:
    """Returns the relative error of `sample`, which is a part of `result`."""
    for extreme in (result.amin().item(), result.amax().item()):
        if not math.isfinite(extreme) or extreme == unwritten(result.dtype):
            raise sdk.WrongAnswerError(f"The result holds {extreme}: a part of it is wrong, or was never written.")
    error = float(np.sqrt(np.square(sample - reference).sum() / np.square(reference).sum()))
    tolerance = FORMATS[precision].tolerance
    if not error <= tolerance:
        raise sdk.WrongAnswerError(
            f"The result is wrong, or not {precision}: its relative error is {error:.2g}, above {tolerance:g}."
        )
    if precision == "tf32" and error <= FORMATS["fp32"].tolerance:
        raise sdk.SkippedError(
            f"The library ran fp32 in place of tf32: the relative error is only {error:.2g}. "
            "It does so for some small shapes, and under NVIDIA_TF32_OVERRIDE=0."
        )
    operands = str(FORMATS[precision].operands).removeprefix("torch.")
    detail = f"The operands are {operands}, and a sample's relative error is at most {tolerance:g}."
    sdk.report_evidence(sdk.Evidence(f"precision: {precision}", "verified", detail))
    return error


def report_rate(operations: int, call_s: float, error: float) -> None:
    sdk.report_metric("tflops", operations / call_s / 1e12, "TFLOP/s", "higher")
    sdk.report_metric("call_s", call_s, "s", "lower")
    sdk.report_metric("relative_error", error, "", "lower")
