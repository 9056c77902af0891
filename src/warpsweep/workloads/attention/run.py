"""Times the attention, and checks a sample of its queries."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.attention import sdpa_kernel

from warpsweep import sdk
from warpsweep.workloads._fleet import arithmetic, timing
from warpsweep.workloads._fleet.device import Device
from warpsweep.workloads.attention import Params, backends

_SIZE_ON_GPU, _SIZE_ON_CPU = 8192, 128
_SAMPLED_HEADS, _SAMPLED_QUERIES = 4, 16


def run(params: Params, device: Device) -> None:
    dtype = arithmetic.switch_to(params.precision, device).operands
    size = params.size or (_SIZE_ON_GPU if device.is_gpu else _SIZE_ON_CPU)
    heads = params.batch * params.heads
    operand_bytes = heads * size * params.head_size * dtype.itemsize
    # Queries, keys, values and the result, which a backend may first gather in fp32.
    device.require(6 * operand_bytes)
    shape = (params.batch, params.heads, size, params.head_size)
    backend = backends.choose(params, torch.empty(shape, dtype=dtype, device=device.torch_device))
    # It alone writes out every score, and holds a few copies of them and a mask.
    score_bytes = (3 * heads + 2) * size**2 * dtype.itemsize if backend == "math" else 0
    device.require(6 * operand_bytes + score_bytes)
    device.note_if_cached(4 * operand_bytes + score_bytes)
    sdk.report_note(f"Sequences of {size:,}, by torch's {backend} backend.")
    if backend == "efficient" and params.precision == "fp32":
        sdk.report_note("From Ampere on, this backend builds each fp32 product from three of tf32.")
    operands = [arithmetic.random_operand(shape, dtype, device) for _ in range(3)]
    latest: list[torch.Tensor] = []

    def attend() -> None:
        latest.clear()
        latest.append(torch.nn.functional.scaled_dot_product_attention(*operands, is_causal=params.causal))

    with sdpa_kernel(backends.BACKENDS[backend]):
        call_s = timing.seconds_per_call(device, attend, params.iterations)
    error = arithmetic.check(params.precision, latest[0], *_sample(operands, latest[0], params.causal))
    pairs = size * (size + 1) // 2 if params.causal else size**2
    arithmetic.report_rate(4 * heads * pairs * params.head_size, call_s, error)


def _sample(
    operands: Sequence[torch.Tensor], result: torch.Tensor, causal: bool
) -> tuple[arithmetic.Array, arithmetic.Array]:
    """Of the result, and what it should be."""
    batch, heads, size, head_size = result.shape
    rows = arithmetic.spread(size, _SAMPLED_QUERIES)
    found, expected = [], []
    for head in arithmetic.spread(batch * heads, _SAMPLED_HEADS):
        queries, keys, values, outputs = (
            arithmetic.widened(tensor[divmod(head, heads)]) for tensor in (*operands, result)
        )
        scores = queries[rows] @ keys.T / np.sqrt(keys.dtype.type(head_size))
        if causal:
            scores[np.arange(size) > np.array(rows)[:, None]] = -np.inf
        weights = np.exp(scores - scores.max(axis=1, keepdims=True))
        reference = weights @ values / weights.sum(axis=1, keepdims=True)
        # Under a causal mask the first rows are far larger, and would hide the errors of the rest.
        lengths = np.sqrt(np.square(reference).sum(axis=1, keepdims=True))
        found.append(outputs[rows] / lengths)
        expected.append(reference / lengths)
    return np.stack(found), np.stack(expected)
