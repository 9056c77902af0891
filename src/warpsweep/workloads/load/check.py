"""Compares loaded tensors with what safetensors' own reader gives."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import torch
from safetensors import safe_open

from warpsweep.sdk import WrongAnswerError
from warpsweep.workloads.load.loaders.base import as_bytes
from warpsweep.workloads.load.model import Model

_THREADS = 8
# Bounds the extra memory on the device.
_CHUNK = 16 * 2**20


def check(tensors: Mapping[str, torch.Tensor], model: Model) -> None:
    """Raises WrongAnswerError for any difference in a name, a shape, a type or a byte."""
    names = set()
    for shard in model.shards:
        with safe_open(shard, "pt") as file, ThreadPoolExecutor(_THREADS) as pool:
            names |= (own := set(file.keys()) - model.superseded(shard, file.keys()))
            if missing := sorted(own - tensors.keys()):
                raise WrongAnswerError(f"The loader has left out the tensor '{missing[0]}'.")
            list(pool.map(lambda name: _compare(name, tensors[name], file.get_tensor(name)), sorted(own)))
    if extra := sorted(tensors.keys() - names):
        raise WrongAnswerError(f"The loader has given the tensor '{extra[0]}', which no shard holds.")


def _compare(name: str, loaded: torch.Tensor, expected: torch.Tensor) -> None:
    if (loaded.dtype, loaded.shape) != (expected.dtype, expected.shape):
        found, wanted = (f"{tensor.dtype} {list(tensor.shape)}" for tensor in (loaded, expected))
        raise WrongAnswerError(f"The tensor '{name}' was loaded as {found}, but safetensors reads {wanted}.")
    for ours, theirs in zip(as_bytes(loaded).split(_CHUNK), as_bytes(expected).split(_CHUNK), strict=True):
        if not torch.equal(ours, theirs.to(ours.device)):
            raise WrongAnswerError(f"The bytes of the tensor '{name}' differ from those that safetensors reads.")
