"""Times the convolution, and checks a sample of its pixels."""

import numpy as np
import torch

from warpsweep import sdk
from warpsweep.workloads._fleet import arithmetic, timing
from warpsweep.workloads._fleet.device import Device
from warpsweep.workloads.conv2d import Params

_SIZE_ON_GPU, _SIZE_ON_CPU = 256, 16
_FILTER_SIZE = 3
_SAMPLED_PIXELS = _SAMPLED_CHANNELS = 64


def run(params: Params, device: Device) -> None:
    dtype = arithmetic.switch_to(params.precision, device).operands
    size = params.size or (_SIZE_ON_GPU if device.is_gpu else _SIZE_ON_CPU)
    channels, taps = params.channels, _FILTER_SIZE**2
    # The images have a border in place of padding, so every counted operation is on real data.
    side = size + _FILTER_SIZE - 1
    outputs = params.batch * channels * size**2
    touched = (params.batch * channels * side**2 + channels**2 * taps + outputs) * dtype.itemsize
    # A library may copy its operands to another layout. On the CPU it may also write out every patch.
    device.require(2 * touched + (0 if device.is_gpu else outputs * taps * dtype.itemsize))
    device.note_if_cached(touched)

    # Tensor cores want the channels of a pixel side by side.
    layout = torch.contiguous_format if params.precision in ("fp64", "fp32") else torch.channels_last
    images, filters = (
        arithmetic.random_operand((count, channels, length, length), dtype, device).contiguous(memory_format=layout)
        for count, length in ((params.batch, side), (channels, _FILTER_SIZE))
    )
    torch.backends.cudnn.benchmark = True
    sdk.report_note(f"{params.batch:,} x {channels:,} x {size:,} x {size:,} outputs, by {_backend(images, filters)}.")
    latest: list[torch.Tensor] = []

    def convolve() -> None:
        latest.clear()
        latest.append(torch.nn.functional.conv2d(images, filters))

    call_s = timing.seconds_per_call(device, convolve, params.iterations)
    error = arithmetic.check(params.precision, latest[0], *_sample(images, filters, latest[0]))
    arithmetic.report_rate(2 * outputs * channels * taps, call_s, error)


def _backend(images: torch.Tensor, filters: torch.Tensor) -> str:
    # No bias; stride, padding and dilation; not transposed, so no output padding; one group.
    name = torch._C._select_conv_backend(images, filters, None, [1, 1], [0, 0], [1, 1], False, [0, 0], 1).name
    return f"cuDNN {torch.backends.cudnn.version()}" if name == "Cudnn" else f"torch's {name} backend"


def _sample(
    images: torch.Tensor, filters: torch.Tensor, result: torch.Tensor
) -> tuple[arithmetic.Array, arithmetic.Array]:
    """Of the result, and what it should be."""
    batch, channels, size, _ = result.shape
    chosen = arithmetic.spread(channels, _SAMPLED_CHANNELS)
    found, patches = [], []
    for pixel in arithmetic.spread(batch * size**2, _SAMPLED_PIXELS):
        image, y, x = pixel // size**2, pixel // size % size, pixel % size
        found.append(arithmetic.widened(result[image, :, y, x])[chosen])
        patches.append(arithmetic.widened(images[image, :, y : y + _FILTER_SIZE, x : x + _FILTER_SIZE]).ravel())
    weights = arithmetic.widened(filters[chosen]).reshape(len(chosen), -1)
    return np.stack(found), np.stack(patches) @ weights.T
