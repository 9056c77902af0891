"""Places a shard's tensors in one allocation, so that a few large reads fill them all."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from warpsweep.workloads.load.header import Entry
from warpsweep.workloads.load.loaders.base import Tensors

# What cudaMalloc gives, and so what kernels may count on.
_ALIGNMENT = 256


@dataclass
class Read:
    # In the file, and in the allocation.
    offset: int
    place: int
    size: int


class Layout:
    """Most models need a single read."""

    def __init__(self, entries: Sequence[Entry], device: str) -> None:
        self._places: dict[Entry, int] = {}
        self.reads: list[Read] = []
        end = 0
        for entry in entries:
            self._places[entry] = place = end + -end % _ALIGNMENT
            if not entry.size:
                continue
            if self.reads and place == end and entry.offset == self.reads[-1].offset + self.reads[-1].size:
                self.reads[-1].size += entry.size
            else:
                self.reads.append(Read(entry.offset, place, entry.size))
            end = place + entry.size
        self.buffer = torch.empty(end, dtype=torch.uint8, device=device)

    def tensors(self) -> Tensors:
        return {entry.name: self._tensor(entry, place) for entry, place in self._places.items()}

    def _tensor(self, entry: Entry, place: int) -> torch.Tensor:
        kind = getattr(torch, entry.torch_type)
        if not entry.size:
            return torch.empty(entry.shape, dtype=kind, device=self.buffer.device)
        return self.buffer[place : place + entry.size].view(kind).view(entry.shape)
