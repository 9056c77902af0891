"""A product of random matrices in one precision, which `matmul` times and `burn` repeats."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from warpsweep import sdk
from warpsweep.workloads._fleet import Precision, arithmetic
from warpsweep.workloads._fleet.device import Device

_SIZE_ON_GPU, _SIZE_ON_CPU = 8192, 256
_SAMPLE_SIDE = 64


class Product:
    """`batch` square matrices, stacked, times one more: so every precision has a single call for it."""

    def __init__(
        self, device: Device, precision: Precision, size: int | None, batch: int = 1, *, spare_results: int = 0
    ) -> None:
        self._precision = precision
        chosen = arithmetic.switch_to(precision, device)
        size = size or (_SIZE_ON_GPU if device.is_gpu else _SIZE_ON_CPU)
        rows = batch * size
        self.operations = 2 * rows * size * size
        result_bytes = rows * size * chosen.result.itemsize
        touched = (rows + size) * size * chosen.operands.itemsize + result_bytes
        device.require(touched + spare_results * result_bytes)
        device.note_if_cached(touched)

        self._left = arithmetic.random_operand((rows, size), chosen.operands, device)
        right = arithmetic.random_operand((size, size), chosen.operands, device)
        # The 8-bit kernels want it by columns.
        self._right = right.t() if chosen.operands.itemsize == 1 else right
        filling = arithmetic.unwritten(chosen.result)
        self.result = torch.full((rows, size), filling, dtype=chosen.result, device=device.torch_device)
        function, name = _function(precision, device)
        self.compute = partial(function, self._left, self._right, out=self.result)
        sdk.report_note(f"{rows:,} x {size:,} times {size:,} x {size:,}, by {name} on {_library(device)}.")

    def check(self) -> float:
        """Returns the relative error."""
        rows, columns = (arithmetic.spread(length, _SAMPLE_SIDE) for length in self.result.shape)
        left = np.stack([arithmetic.widened(self._left[row]) for row in rows])
        right = np.stack([arithmetic.widened(self._right[:, column]) for column in columns])
        sample = arithmetic.widened(self.result[rows])[:, columns]
        return arithmetic.check(self._precision, self.result, sample, left @ right.T)


def _function(precision: Precision, device: Device) -> tuple[Callable[..., object], str]:
    if precision == "int8":
        return torch._int_mm, "torch._int_mm"
    if precision == "fp8":
        scale = torch.ones((), dtype=torch.float32, device=device.torch_device)
        result = arithmetic.FORMATS[precision].result
        return partial(torch._scaled_mm, scale_a=scale, scale_b=scale, out_dtype=result), "torch._scaled_mm"
    return torch.mm, "torch.mm"


def _library(device: Device) -> str:
    return "cuBLAS" if device.is_gpu else f"the CPU ({torch.backends.cpu.get_cpu_capability()})"
