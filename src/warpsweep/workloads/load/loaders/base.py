"""What every loader does."""

from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import count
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

    def evidence(self) -> list[Evidence]:
        """Of the way that the bytes have taken, where the loader can observe that. Call it once, after the load."""
        return []


class DeviceLoader(Loader):
    """One that fills a single device, and so gets a thread for each."""

    def load(self, shares: Sequence[Share]) -> Tensors:
        def fill(number: int, device: str) -> Tensors:
            with nullcontext() if device == "cpu" else torch.cuda.device(device):
                return self.load_device([share for share in shares if share.device == number], device)

        with ThreadPoolExecutor(len(self.devices)) as pool:
            return dict(ChainMap(*pool.map(fill, count(), self.devices)))

    @abstractmethod
    def load_device(self, shares: Sequence[Share], device: str) -> Tensors: ...


def as_bytes(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.reshape(-1).view(torch.uint8)
