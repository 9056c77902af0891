"""Times one operation on arrays of doubles, and checks every element of its result."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch

from warpsweep import sdk
from warpsweep.sdk import format_size
from warpsweep.workloads._fleet import buffers, timing
from warpsweep.workloads._fleet.device import Cpu, Device, Gpu
from warpsweep.workloads.bandwidth import BETWEEN_DEVICES, Params

_SIZE_ON_GPU, _SIZE_ON_CPU = 2**30, 2**26
_SCALAR = 3
# Whole numbers of 50 bits leave a double nothing to round, so every result is exact.
_SPARE_BITS = 14


@dataclass(frozen=True)
class _Kernel:
    inputs: int
    # Of the result and the inputs.
    compute: Callable[..., object]
    # Of the inputs, in integers.
    expect: Callable[..., torch.Tensor]


_COPY = _Kernel(1, lambda out, a: out.copy_(a, non_blocking=True), lambda a: a)
_STREAM = {
    "copy": _COPY,
    "scale": _Kernel(1, lambda out, a: torch.mul(a, _SCALAR, out=out), lambda a: _SCALAR * a),
    "add": _Kernel(2, lambda out, a, b: torch.add(a, b, out=out), lambda a, b: a + b),
    "triad": _Kernel(2, lambda out, a, b: torch.add(a, b, alpha=_SCALAR, out=out), lambda a, b: a + _SCALAR * b),
}


def run(params: Params, device: Device) -> None:
    size = params.size or (_SIZE_ON_GPU if device.is_gpu else _SIZE_ON_CPU)
    is_within = params.operation in _STREAM
    kernel = _STREAM.get(params.operation, _COPY)
    # Within a device each byte is read or written. A link carries it once.
    arrays_here = kernel.inputs + 1 if is_within else 1
    device.require(arrays_here * size + buffers.scratch_bytes(size))
    arrays = [] if is_within else [_array_elsewhere(params, device, size)]
    arrays += [_array(size, device) for _ in range(arrays_here)]
    result, *inputs = reversed(arrays) if params.operation == "host_to_device" else arrays
    sdk.report_note(f"Each array has {format_size(size)}.")

    contents = [_whole_numbers(device, seed) for seed in range(kernel.inputs)]
    for array, content in zip(inputs, contents, strict=True):
        buffers.fill(array, content)
    result.fill_(math.nan)
    # The host does a part of a transfer's work, which must not start ahead of the clock.
    call = partial(kernel.compute, result, *inputs)
    call_s = timing.seconds_per_call(device, call, params.iterations, hides_launches=is_within)
    if wrong := buffers.compare(result, lambda indices: kernel.expect(*(content(indices) for content in contents))):
        raise sdk.WrongAnswerError(
            f"{params.operation} left {wrong.words:,} of {len(result):,} words wrong, "
            f"the first at byte {wrong.first_byte:,}."
        )
    sdk.report_metric("gb_per_s", arrays_here * size / call_s / 1e9, "GB/s", "higher")
    sdk.report_metric("call_s", call_s, "s", "lower")
    if is_within and (fits := device.note_if_cached(arrays_here * size)) is not None:
        sdk.report_metric("fits_in_cache", int(fits), "", None)


def _whole_numbers(device: Device, seed: int) -> buffers.Contents:
    random_words = buffers.random_words(device, seed)
    return lambda indices: random_words(indices) >> _SPARE_BITS


def _array(size: int, device: Device, *, pinned: bool = False) -> torch.Tensor:
    return torch.empty(size // buffers.WORD_BYTES, dtype=torch.float64, device=device.torch_device, pin_memory=pinned)


def _array_elsewhere(params: Params, device: Device, size: int) -> torch.Tensor:
    if params.operation == BETWEEN_DEVICES:
        peer = Gpu(1, device.budget)
        peer.require(size)
        is_direct = torch.cuda.can_device_access_peer(device.torch_device.index, peer.torch_device.index)
        sdk.report_note(f"The copy goes {'straight to the second GPU' if is_direct else 'through the host'}.")
        return _array(size, peer)
    host = Cpu()
    # torch pins a power of two.
    host.require(1 << (size - 1).bit_length() if params.pinned else size)
    array = _array(size, host, pinned=params.pinned)
    detail = f"CUDA reports the host's array as {'pinned' if array.is_pinned() else 'pageable'}."
    label = f"pinned: {str(params.pinned).lower()}"
    sdk.report_evidence(sdk.Evidence.of(label, array.is_pinned() == params.pinned, detail))
    return array
