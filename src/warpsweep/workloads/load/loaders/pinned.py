"""Threads read the file in pieces into small pinned buffers, and copy each on to the GPU while they read the next."""

import errno
import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import torch

from warpsweep.sdk import SkippedError
from warpsweep.workloads.load.loaders.base import Loader, Tensors
from warpsweep.workloads.load.loaders.layout import Layout
from warpsweep.workloads.load.loaders.staging import HostStaging, Staging
from warpsweep.workloads.load.model import Share

_PAGE = 4096


class _Piece(NamedTuple):
    descriptor: int
    offset: int
    size: int
    # The address that it belongs at.
    target: int


class PinnedLoader(Loader):
    def load(self, shares: Sequence[Share]) -> Tensors:
        queues: list[deque[_Piece]] = [deque() for _ in self.devices]
        layouts = [Layout(share.entries(), self.devices[share.device]) for share in shares]
        with ExitStack() as stack:
            for share, layout in zip(shares, layouts, strict=True):
                stack.callback(os.close, descriptor := self._open(share.path))
                queues[share.device] += self._pieces(descriptor, layout)
            threads = max(self.params.threads, len(queues))
            # Left first, also after an error: its threads use the files and the layouts.
            pool = stack.enter_context(ThreadPoolExecutor(threads))
            turns = [thread % len(queues) for thread in range(threads)]
            copies = [pool.submit(self._copy, queues[turn], self.devices[turn]) for turn in turns]
            tensors = {name: tensor for layout in layouts for name, tensor in layout.tensors().items()}
            for copy in copies:
                copy.result()
        return tensors

    def _open(self, path: Path) -> int:
        try:
            return os.open(path, os.O_RDONLY | os.O_DIRECT * self.params.direct)
        except OSError as error:
            if error.errno == errno.EINVAL:
                raise SkippedError(f"The file system of {path} does not take direct reads.") from None
            raise

    def _pieces(self, descriptor: int, layout: Layout) -> Iterator[_Piece]:
        """Cut at multiples of the task size in the file, so that each is read as whole pages."""
        step = self.params.task_size
        for read in layout.reads:
            end, shift = read.offset + read.size, layout.buffer.data_ptr() + read.place - read.offset
            cuts = [read.offset, *range(read.offset - read.offset % step + step, end, step), end]
            yield from (_Piece(descriptor, start, stop - start, start + shift) for start, stop in pairwise(cuts))

    def _copy(self, queue: deque[_Piece], device: str) -> None:
        size = self.params.task_size
        with HostStaging(size) if device == "cpu" else Staging(torch.device(device), size) as staging:
            while True:
                try:
                    descriptor, offset, size, target = queue.popleft()
                except IndexError:
                    return
                before = offset % _PAGE
                _read(descriptor, staging.free_buffer(), offset - before, before + size)
                staging.send(before, size, target)


def _read(descriptor: int, buffer: memoryview, offset: int, size: int) -> None:
    done, pages = 0, size + -size % _PAGE
    while done < size:
        if not (more := os.preadv(descriptor, [buffer[done:pages]], offset + done)):
            raise RuntimeError(f"the file ends after {offset + done:,} bytes")
        done += more
