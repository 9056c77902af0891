"""The three loaders that safetensors has itself."""

from collections.abc import Sequence

import torch
from safetensors import safe_open

from warpsweep.sdk import Evidence
from warpsweep.workloads.load.loaders.base import Loader, Tensors, as_bytes
from warpsweep.workloads.load.model import Share


class SafetensorsLoader(Loader):
    def load(self, shares: Sequence[Share]) -> Tensors:
        tensors: Tensors = {}
        for share in shares:
            device = self.devices[share.device]
            with safe_open(share.path, "pt", device=device, backend=self.params.loader) as file:
                if share.is_whole_shard():
                    loaded = file.get_tensors()
                else:
                    loaded = {entry.name: file.get_tensor(entry.name) for entry in share.entries()}
            # On the CPU, mmap gives views of the file, of which nothing has been read yet.
            is_lazy = device == "cpu" and self.params.loader == "mmap"
            tensors |= {name: _copied(tensor) for name, tensor in loaded.items()} if is_lazy else loaded
        return tensors

    def path(self) -> Evidence:
        detail = f"safetensors' {self.params.loader} reads through the page cache, never by GDS."
        return Evidence(f"path: {self.params.loader}", "verified", detail)


class PrefetchLoader(Loader):
    def load(self, shares: Sequence[Share]) -> Tensors:
        tensors: Tensors = {}
        for share in shares:
            plan = None if share.is_whole_shard() else dict.fromkeys(entry.name for entry in share.entries())
            with (
                safe_open(share.path, "pt", device=self.devices[share.device]) as file,
                file.prefetch(plan, threads=self.params.threads) as arriving,
            ):
                tensors.update(arriving)
        return tensors


def _copied(tensor: torch.Tensor) -> torch.Tensor:
    """As bytes: the data may sit at an odd address, and torch cannot copy every type."""
    copy = torch.empty(tensor.shape, dtype=tensor.dtype)
    as_bytes(copy).copy_(as_bytes(tensor))
    return copy
