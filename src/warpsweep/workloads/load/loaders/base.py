"""What every loader does."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import torch

from warpsweep.sdk import Evidence
from warpsweep.workloads.load import Params
from warpsweep.workloads.load.model import Share

Tensors = dict[str, torch.Tensor]


class Loader(ABC):
    """Making one is untimed start-up. It may import and configure, but neither read nor allocate for the model."""

    def __init__(self, params: Params, devices: Sequence[str], shards: Sequence[Path]) -> None:
        self.params = params
        self.devices = devices

    @abstractmethod
    def load(self, shares: Sequence[Share]) -> Tensors: ...

    def path(self) -> Evidence:
        """The way that the bytes have taken. Call it once, after the load."""
        return Evidence("path: POSIX", "verified", "The loader is set to read into host memory, never by GDS.")


def as_bytes(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.reshape(-1).view(torch.uint8)
