"""`engine: torch`: the dense and the sparse backward pass of embedding_bag, without an optimizer."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from warpsweep import sdk
from warpsweep.sdk import Devices, format_size
from warpsweep.workloads._fleet.device import Device, open_device
from warpsweep.workloads._fleet.timing import seconds_per_call
from warpsweep.workloads.embedding import Params, inputs
from warpsweep.workloads.embedding.check import Reader, check_gradient

# For torch's sort, and its other lists.
_BYTES_AN_INDEX = 96


class Bags:
    """All tables as one, so that torch needs as few launches as it can."""

    def __init__(self, given: inputs.Inputs, torch_device: torch.device) -> None:
        params = given.params
        self._indices = torch.tensor(given.indices.reshape(-1, params.bag), device=torch_device)
        self._weights = _repeated(given.weight_pattern(), params.all_rows, torch_device).requires_grad_()
        self._gradients = _repeated(given.gradient_pattern(), params.all_bags, torch_device)

    def forward(self, kind: str) -> None:
        self._output = torch.nn.functional.embedding_bag(
            self._indices, self._weights, mode="sum", sparse=kind == "sparse"
        )

    def raw_backward(self) -> torch.Tensor:
        (gradient,) = torch.autograd.grad(self._output, self._weights, self._gradients, retain_graph=True)
        return gradient

    def backward(self) -> torch.Tensor:
        """A sparse gradient is only a copy for each index until it is coalesced, and Adagrad needs the sums."""
        gradient = self.raw_backward()
        return gradient.coalesce() if gradient.is_sparse else gradient


def _repeated(pattern: NDArray[Any], rows: int, torch_device: torch.device) -> torch.Tensor:
    return torch.from_numpy(pattern).to(torch_device).repeat(-(-rows // len(pattern)), 1)[:rows].detach()


def _reader_of(gradient: torch.Tensor) -> Reader:
    if not gradient.is_sparse:
        return lambda rows: gradient[rows].cpu().numpy()
    used, sums = gradient.indices()[0].cpu().numpy(), gradient.values()

    def read(rows: slice) -> NDArray[Any]:
        first, end = np.searchsorted(used, [rows.start, rows.stop]).tolist()
        values = sums[first:end].cpu().numpy()
        dense = np.zeros((rows.stop - rows.start, values.shape[1]), values.dtype)
        dense[used[first:end] - rows.start] = values
        return dense

    return read


def _needed_bytes(params: Params) -> dict[str, int]:
    """Estimates. The dense pass keeps fp32 sums of 10 indices at a time, and the sparse one two rows for each index."""
    held_rows = params.all_rows + 2 * params.all_bags + 2 * inputs.PATTERN_ROWS
    held = held_rows * params.row_bytes + _BYTES_AN_INDEX * params.all_indices
    partial_sums = 4 * params.dim * (params.all_indices // 10 + min(params.all_rows, params.all_indices))
    return {
        "dense": held + params.all_rows * params.row_bytes + partial_sums,
        "sparse": held + 2 * params.all_indices * params.row_bytes,
    }


def _passes_that_fit(params: Params, device: Device) -> list[str]:
    needed = _needed_bytes(params)
    device.require(min(needed.values()))
    room = max(device.room(), min(needed.values()))
    for kind in (kind for kind, size in needed.items() if size > room):
        sdk.report_note(f"torch's {kind} pass was left out: its {format_size(needed[kind])} do not fit.")
    return [kind for kind, size in needed.items() if size <= room]


def _measure(params: Params, device: Device) -> None:
    kinds = _passes_that_fit(params, device)
    given = inputs.load(params)
    bags, seconds = Bags(given, device.torch_device), {}
    for kind in kinds:
        bags.forward(kind)
        if sdk.run_kind() == "check":
            check_gradient(given, _reader_of(bags.backward()))
            sdk.report_note(f"torch's {kind} gradient agrees with the float64 reference.")
        # torch's passes wait for the GPU themselves, so a pause would hide nothing.
        seconds[kind] = seconds_per_call(device, bags.backward, None, hides_launches=False)
    sdk.report_note(
        "torch has no optimizer here. Its backward_s is the faster of its dense and its coalesced sparse backward pass."
    )
    sdk.report_metric("backward_s", min(seconds.values()), "s", "lower")
    for kind, taken_s in seconds.items():
        sdk.report_metric(f"torch_{kind}_s", taken_s, "s", "lower")


def run(params: Params, devices: Devices) -> None:
    device = open_device(devices)
    try:
        _measure(params, device)
    except torch.OutOfMemoryError as error:
        raise MemoryError(str(error).partition("\n")[0]) from error
    device.report_budget()
