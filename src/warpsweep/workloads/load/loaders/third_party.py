"""Other projects' loaders. Each reads past the page cache by default, and here only with `direct`."""

import importlib
import os
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from warpsweep.workloads.load import LOADERS, Params
from warpsweep.workloads.load.loaders.base import DeviceLoader, Tensors
from warpsweep.workloads.load.model import Share

_BLOCK = 64 * 2**20


class _ThirdPartyLoader(DeviceLoader):
    def __init__(self, params: Params, devices: Sequence[str], shards: Sequence[Path]) -> None:
        super().__init__(params, devices, shards)
        self.params = replace(params, threads=max(1, params.threads // len(devices)))
        os.environ |= self.params.loader_variables
        self.library = importlib.import_module(LOADERS[params.loader].package)

    def load_device(self, shares: Sequence[Share], device: str) -> Tensors:
        # They are at their best with all the files at once.
        whole = [str(share.path) for share in shares if share.is_whole_shard()]
        tensors = self.load_files(whole, device, None) if whole else {}
        for share in shares:
            if str(share.path) not in whole and (names := [entry.name for entry in share.entries()]):
                tensors |= self.load_files([str(share.path)], device, names)
        return tensors

    @abstractmethod
    def load_files(self, paths: list[str], device: str, names: list[str] | None) -> Tensors:
        """The named tensors, or all."""


class InstantTensorLoader(_ThirdPartyLoader):
    def load_files(self, paths: list[str], device: str, names: list[str] | None) -> Tensors:
        with self.library.safe_open(paths, "pt", device, tensor_filter=names, tensor_name_match_mode="exact") as file:
            return dict(file.tensors())


class FastSafetensorsLoader(_ThirdPartyLoader):
    def __init__(self, params: Params, devices: Sequence[str], shards: Sequence[Path]) -> None:
        super().__init__(params, devices, shards)
        # Its first loader also imports modules and opens libraries, which is start-up.
        self.library.SafeTensorsFileLoader(None, devices[0], nogds=True, max_threads=1, bbuf_size_kb=64).close()

    def load_files(self, paths: list[str], device: str, names: list[str] | None) -> Tensors:
        threads = self.params.threads
        loader = self.library.SafeTensorsFileLoader(
            None, device, nogds=True, max_threads=threads, bbuf_size_kb=threads * self.params.task_size // 1024
        )
        with closing(loader):
            if names is not None:
                loader.set_tensor_filter(set(names).__contains__)
            loader.add_filenames({0: paths})
            # One thread reads a block, and its default of 16 GiB would leave the others idle.
            with closing(loader.copy_files_to_device(max_copy_block_size=_BLOCK)) as loaded:
                return {name: loaded.get_tensor(name) for name in loader.get_keys()}


class RunaiLoader(_ThirdPartyLoader):
    def load_files(self, paths: list[str], device: str, names: list[str] | None) -> Tensors:
        with self.library.SafetensorsStreamer() as streamer:
            streamer.stream_files(paths, device=device, tensor_names=names)
            return dict(streamer.get_tensors())
