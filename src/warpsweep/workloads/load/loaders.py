"""What every loader does, and the two that are safetensors' own."""

from collections.abc import Sequence
from typing import Literal, Protocol

import torch
from safetensors import safe_open

from warpsweep.sdk import Evidence
from warpsweep.workloads.load.model import Share

Tensors = dict[str, torch.Tensor]


class Loader(Protocol):
    def load(self, shares: Sequence[Share]) -> Tensors: ...

    def evidence(self) -> list[Evidence]:
        """Of the way that the bytes have taken. Call it once, after the load."""


class SafetensorsLoader:
    def __init__(self, backend: Literal["mmap", "pread"], devices: Sequence[str]) -> None:
        self._backend = backend
        self._devices = devices

    def load(self, shares: Sequence[Share]) -> Tensors:
        tensors: Tensors = {}
        for share in shares:
            device = self._devices[share.device]
            with safe_open(share.path, "pt", device=device, backend=self._backend) as file:
                if share.parts == 1 and not (share.model.index and share.model.superseded(share.path, file.keys())):
                    loaded = file.get_tensors()
                else:
                    loaded = {entry.name: file.get_tensor(entry.name) for entry in share.entries()}
            # On the CPU, mmap gives views of the file, of which nothing has been read yet.
            is_lazy = device == "cpu" and self._backend == "mmap"
            tensors |= {name: _copied(tensor) for name, tensor in loaded.items()} if is_lazy else loaded
        return tensors

    def evidence(self) -> list[Evidence]:
        detail = f"safetensors' {self._backend} reads through the page cache, never by GDS."
        return [Evidence(f"path: {self._backend}", "verified", detail)]


def as_bytes(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.reshape(-1).view(torch.uint8)


def _copied(tensor: torch.Tensor) -> torch.Tensor:
    """As bytes: the data may sit at an odd address, and torch cannot copy every type."""
    copy = torch.empty(tensor.shape, dtype=tensor.dtype)
    as_bytes(copy).copy_(as_bytes(tensor))
    return copy
