"""The three loaders that safetensors has itself."""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import chain

import torch
from safetensors import safe_open

from warpsweep.workloads.load.loaders.base import DeviceLoader, Loader, Tensors, as_bytes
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


class PrefetchLoader(DeviceLoader):
    def load_device(self, shares: Sequence[Share], device: str) -> Tensors:
        # Each shard has threads of its own, and they all read at once.
        threads, arriving = max(1, self.params.threads // len(self.devices) // max(1, len(shares))), []
        with ExitStack() as stack:
            for share in shares:
                plan = None if share.is_whole_shard() else dict.fromkeys(entry.name for entry in share.entries())
                file = stack.enter_context(safe_open(share.path, "pt", device=device))
                arriving.append(stack.enter_context(file.prefetch(plan, threads=threads)))
            return dict(chain(*arriving))


def _copied(tensor: torch.Tensor) -> torch.Tensor:
    """As bytes: the data may sit at an odd address, and torch cannot copy every type."""
    copy = torch.empty(tensor.shape, dtype=tensor.dtype)
    as_bytes(copy).copy_(as_bytes(tensor))
    return copy
