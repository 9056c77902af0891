"""What the hardware can do: the link to the GPU, and the file system without its cache."""

import errno
import mmap
import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

from warpsweep.sdk.machine import IN_MEMORY, file_system

_DEPTHS = (1, 4, 16, 64)
_BLOCK = 4 * 2**20
_SECONDS_FOR_A_DEPTH = 0.75
_COPY_BYTES = 256 * 2**20
_COPIES = 4


def disk_rate(shards: Sequence[Path]) -> tuple[float, int] | None:
    """GB/s of direct reads at the best queue depth, and that depth. None where there are no direct reads."""
    path = max(shards, key=lambda shard: shard.stat().st_size)
    if file_system(path) in IN_MEMORY:
        return None
    try:
        with open(os.open(path, os.O_RDONLY | os.O_DIRECT), "rb", buffering=0) as file:  # noqa: PTH123
            return max((_rate_at(depth, file.fileno(), index), depth) for index, depth in enumerate(_DEPTHS))
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        return None


def _rate_at(depth: int, descriptor: int, index: int) -> float:
    blocks = -(-os.fstat(descriptor).st_size // _BLOCK)
    # Each depth starts elsewhere, so that a cache in the device helps none of them.
    first, taken = blocks * index // len(_DEPTHS), count()
    # An anonymous mapping is aligned to a page, as a direct read needs it.
    flags = mmap.MAP_PRIVATE | mmap.MAP_POPULATE
    buffers = [mmap.mmap(-1, _BLOCK, flags) for _ in range(min(depth, blocks))]

    def read(buffer: mmap.mmap) -> int:
        total = 0
        while (number := next(taken)) < blocks and (not total or time.perf_counter() < started + _SECONDS_FOR_A_DEPTH):
            total += os.preadv(descriptor, [buffer], (first + number) % blocks * _BLOCK)
        return total

    with ThreadPoolExecutor(len(buffers)) as pool:
        started = time.perf_counter()
        return sum(pool.map(read, buffers)) / (time.perf_counter() - started) / 1e9


def link_rate(gpus: int) -> float:
    """GB/s from pinned memory, to all the GPUs at once."""
    import torch

    source = torch.empty(_COPY_BYTES, dtype=torch.uint8, pin_memory=True)
    targets = [torch.empty_like(source, device=f"cuda:{gpu}") for gpu in range(gpus)]

    def rate() -> float:
        started = time.perf_counter()
        for target in targets * _COPIES:
            target.copy_(source, non_blocking=True)
        for target in targets:
            torch.cuda.synchronize(target.device)
        return _COPY_BYTES * _COPIES * gpus / (time.perf_counter() - started) / 1e9

    return max(rate() for _ in range(4))
