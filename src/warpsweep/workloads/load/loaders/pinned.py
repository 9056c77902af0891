"""Threads read small pieces of the files into a ring of pinned memory, while the GPU takes the earlier ones."""

import ctypes
import errno
import os
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from warpsweep.sdk import SkippedError
from warpsweep.workloads.load import Params
from warpsweep.workloads.load.loaders.base import Loader, Tensors
from warpsweep.workloads.load.loaders.layout import Layout, Read
from warpsweep.workloads.load.loaders.ring import Ring
from warpsweep.workloads.load.model import Share

_PAGE = 4096
_NO_PIECES = np.empty((0, 5), np.int64)


def cuda_driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


class PinnedLoader(Loader):
    def __init__(self, params: Params, devices: Sequence[str], shards: Sequence[Path]) -> None:
        super().__init__(params, devices, shards)
        self._ring = Ring(cuda_driver(), params.ring_size, params.read_size, _PAGE if params.direct else 1)

    def load(self, shares: Sequence[Share]) -> Tensors:
        # One thread of each GPU starts the copies.
        readers = max(1, self.params.threads // len(self.devices) - 1)
        pieces: dict[int, Future[np.ndarray]] = {share.device: Future() for share in shares}
        with ExitStack() as files, ThreadPoolExecutor(len(self.devices)) as pool:
            # The threads pin their rings while the headers are read.
            moves = [pool.submit(self._ring.move, own.result, gpu, readers) for gpu, own in pieces.items()]
            try:
                layouts = [Layout(share.entries(), self.devices[share.device]) for share in shares]
                parts: dict[int, list[np.ndarray]] = {gpu: [_NO_PIECES] for gpu in pieces}
                for share, layout in zip(shares, layouts, strict=True):
                    files.callback(os.close, descriptor := self._open(share.path))
                    parts[share.device] += (self._pieces(descriptor, read, layout) for read in layout.reads)
                for gpu, own in pieces.items():
                    own.set_result(np.concatenate(parts[gpu]))
            finally:
                # After an error, this ends the threads that still wait.
                for own in pieces.values():
                    own.cancel()
            # While the threads read.
            tensors = {name: tensor for layout in layouts for name, tensor in layout.tensors().items()}
            for move in moves:
                move.result()
        return tensors

    def _open(self, path: Path) -> int:
        try:
            return os.open(path, os.O_RDONLY | os.O_DIRECT * self.params.direct)
        except OSError as error:
            if error.errno == errno.EINVAL:
                raise SkippedError(f"The file system of {path} does not take direct reads.") from None
            raise

    def _pieces(self, descriptor: int, read: Read, layout: Layout) -> np.ndarray:
        """A direct read must be aligned as in the file. Otherwise a piece is aligned as on the GPU, for the copy."""
        step, first = self.params.read_size, read.offset if self.params.direct else read.place
        end = first + read.size
        cuts = np.arange(first - first % step, end + step, step, dtype=np.int64).clip(first, end)
        done = cuts[:-1] - first
        target = layout.buffer.data_ptr() + read.place
        return np.column_stack(
            [np.full_like(done, descriptor), read.offset + done, np.diff(cuts), target + done, cuts[:-1] % step]
        )
