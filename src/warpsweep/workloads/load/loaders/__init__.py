"""The ways of loading. Each is imported only when it is chosen, since each needs packages of its own."""

import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from warpsweep.workloads.load import LOADERS, Params

# It imports torch, which preparing does not need.
if TYPE_CHECKING:
    from warpsweep.workloads.load.loaders.base import Loader


def start(params: Params, devices: Sequence[str], shards: Sequence[Path]) -> "Loader":
    module, _, name = LOADERS[params.loader].implementation.partition(":")
    kind: type[Loader] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
    return kind(params, devices, shards)
