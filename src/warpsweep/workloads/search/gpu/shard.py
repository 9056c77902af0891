"""One GPU's part of a search. Every method expects that GPU to be the current device."""

from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import cupy
import numpy as np
from cupy.cuda import runtime
from numpy.typing import NDArray

from warpsweep.workloads.search import BEST_HITS
from warpsweep.workloads.search.database import Database
from warpsweep.workloads.search.gpu.layout import LANES, Batch
from warpsweep.workloads.search.gpu.slabs import CARRY_BYTES, KEY_BYTES, WARPS, Slab, plan_memory
from warpsweep.workloads.search.proteins import ALPHABET, HIGHEST_SCORE, MATRIX, WORD

FIRST_WITH_DPX = 90
_WIDTHS = (8, 16, 24, 32)
_BLOCKS_A_MULTIPROCESSOR = 2
_STATIC_SHARED_BYTES = 3072
_RESCORE_BLOCKS, _RESCORE_THREADS, _SELECT_THREADS = 32, 512, 1024
# Without a budget: the rest is left for the driver.
_OF_FREE_MEMORY = 0.95


@dataclass(frozen=True)
class GpuSpec:
    """The features that the kernels may use. Lower values than the GPU's own select an older GPU's code path."""

    capability: int
    shared_bytes: int

    @property
    def widths(self) -> list[int]:
        room = self.shared_bytes // _BLOCKS_A_MULTIPROCESSOR - _STATIC_SHARED_BYTES
        return [cells for cells in _WIDTHS if _profile_bytes(cells) <= room]

    @property
    def exact_below(self) -> int:
        """A cell cannot leave the whole numbers that 16 bits hold without first reaching this."""
        return (2**15 - 1 if self.capability >= FIRST_WITH_DPX else 2**11) - HIGHEST_SCORE

    @property
    def long(self) -> int:
        """Only two sequences this long can score that much."""
        return self.exact_below // HIGHEST_SCORE


def _profile_bytes(cells: int) -> int:
    return len(ALPHABET) * LANES * cells * 2


def _pointer(address: int) -> np.uint64:
    return np.uint64(address)


class Shard:
    """The methods up to `upload` are the steps of the start-up, in their order."""

    def __init__(self, device: int, database: Database, ranks: NDArray[np.int64]) -> None:
        self.device = cupy.cuda.Device(device)
        self._database = database
        self._ranks = ranks
        self._timers: list[tuple[cupy.cuda.Event, cupy.cuda.Event]] = []
        self._copies_made = 0

    def make_context(self) -> None:
        self._compute, self._copy = (cupy.cuda.Stream(non_blocking=True) for _ in range(2))
        self._copied, self._scored = ([cupy.cuda.Event(disable_timing=True) for _ in range(2)] for _ in range(2))
        attributes = self.device.attributes
        self.spec = GpuSpec(int(self.device.compute_capability), attributes["MaxSharedMemoryPerMultiprocessor"])
        self._blocks = _BLOCKS_A_MULTIPROCESSOR * attributes["MultiProcessorCount"]

    def load_kernels(self, spec: GpuSpec) -> None:
        self.spec = spec
        defined = {
            "CAPABILITY": spec.capability,
            "THREADS": 32 * WARPS,
            "RESCORE_THREADS": _RESCORE_THREADS,
            "SELECT_THREADS": _SELECT_THREADS,
            "BEST_HITS": BEST_HITS,
            "EXACT_BELOW": spec.exact_below,
            "BLOSUM": ",".join(map(str, MATRIX.ravel())),
        }
        source = "".join(f"#define {name} {value}\n" for name, value in defined.items())
        source += Path(__file__).with_name("kernels.cu").read_text()
        module = cupy.RawModule(code=source, options=("--std=c++17",))
        self._score_tiles = {cells: module.get_function(f"score_tiles_{cells}") for cells in spec.widths}
        for cells, kernel in self._score_tiles.items():
            kernel.max_dynamic_shared_size_bytes = _profile_bytes(cells)
        self._rescore = module.get_function("rescore_inexact")
        self._keep_best = module.get_function("keep_best")

    def lay_out(self, budget: int | None) -> None:
        free = int(_OF_FREE_MEMORY * runtime.memGetInfo()[0])
        self.plan = plan_memory(self._database, self._ranks, min(budget or free, free), self._blocks)
        self._offsets = [0, *accumulate(slab.size for slab in self.plan.slabs)]
        self._long_targets = [int((WORD * np.diff(slab.starts) >= self.spec.long).sum()) for slab in self.plan.slabs]

    def allocate_host(self) -> None:
        # Not from CuPy's pool, which rounds up to a power of two.
        self._host = cupy.cuda.PinnedMemoryPointer(cupy.cuda.PinnedMemory(max(1, self._offsets[-1])), 0)

    def read(self) -> None:
        memory = np.frombuffer(self._host, dtype=np.uint8)
        for slab, offset in zip(self.plan.slabs, self._offsets, strict=False):
            slab.fill(memory[offset : offset + slab.size], self._database)

    def upload(self) -> None:
        buffers = self.plan.buffers
        # One allocation, so that the total cannot exceed the budget.
        self._memory = cupy.cuda.Memory(self.plan.size)
        self._at = dict(zip(buffers, accumulate(buffers.values(), initial=self._memory.ptr), strict=False))
        runtime.memsetAsync(self._at["scores"], 0, buffers["scores"], self._compute.ptr)
        if self.plan.is_resident:
            self._send(self._at["targets"], self._host.ptr, buffers["targets"], self._compute)
        self._compute.synchronize()

    def _send(self, destination: int, source: int, size: int, stream: cupy.cuda.Stream) -> None:
        runtime.memcpyAsync(destination, source, size, runtime.memcpyHostToDevice, stream.ptr)

    def start(self, batch: Batch) -> None:
        """Queues all the work for a batch, and does not wait for it."""
        self._send(self._at["queries"], batch.words.ctypes.data, batch.words.nbytes, self._compute)
        runtime.memsetAsync(self._at["keys"], 0, len(batch) * BEST_HITS * KEY_BYTES, self._compute.ptr)
        for number, slab in enumerate(self.plan.slabs):
            if self.plan.is_resident:
                self._score(batch, number, self._at["targets"] + self._offsets[number])
                continue
            # While one buffer is scored, the next slab is copied into the other.
            slot, self._copies_made = self._copies_made % 2, self._copies_made + 1
            buffer = self._at["targets"] + slot * (self.plan.buffers["targets"] // 2)
            self._copy.wait_event(self._scored[slot])
            self._send(buffer, self._host.ptr + self._offsets[number], slab.size, self._copy)
            self._copy.record(self._copied[slot])
            self._compute.wait_event(self._copied[slot])
            self._score(batch, number, buffer)
            self._compute.record(self._scored[slot])

    def _score(self, batch: Batch, number: int, address: int) -> None:
        slab = self.plan.slabs[number]
        if number == len(self._timers):
            self._timers.append((cupy.cuda.Event(), cupy.cuda.Event()))
        began, ended = self._timers[number]
        lanes, chain_starts, long_queries, queries = (self._at["queries"] + offset for offset in batch.offsets)
        targets = (_pointer(address), np.int32(len(slab)), np.int32(len(slab.chunk_starts) - 1))
        scores = _pointer(self._at["scores"])
        with self._compute:
            began.record()
            for first, chains, blocks in self._launches(batch, slab):
                runtime.memsetAsync(self._at["next_item"], 0, 4, self._compute.ptr)
                tiles = (_pointer(queries), _pointer(lanes), _pointer(chain_starts + 4 * first), np.int32(chains))
                carries = (_pointer(self._at["carries"]), np.int32(slab.carry_words))
                arguments = (*tiles, *targets, *carries, _pointer(self._at["next_item"]), scores)
                kernel = self._score_tiles[batch.cells]
                kernel((blocks,), (32 * WARPS,), arguments, shared_mem=_profile_bytes(batch.cells))
            if batch.long_queries and (long_targets := self._long_targets[number]):
                pairs = (_pointer(queries), _pointer(long_queries), *targets, np.int32(long_targets))
                self._rescore((batch.long_queries, _RESCORE_BLOCKS), (_RESCORE_THREADS,), (*pairs, scores))
            self._keep_best((len(batch),), (_SELECT_THREADS,), (*targets, scores, _pointer(self._at["keys"])))
            ended.record()

    def _launches(self, batch: Batch, slab: Slab) -> list[tuple[int, int, int]]:
        """(first chain, chains, blocks). A small budget has carries for fewer blocks, and only long chains need any."""
        carriers = self.plan.buffers["carries"] // (CARRY_BYTES * slab.carry_words)
        if carriers >= self._blocks or not batch.long_chains:
            return [(0, batch.chains, self._blocks)]
        return [(0, batch.long_chains, carriers), (batch.long_chains, batch.chains - batch.long_chains, self._blocks)]

    def finish(self, batch: Batch) -> tuple[NDArray[np.uint64], float]:
        """Each query's best keys, and the seconds in which the kernels ran."""
        keys = np.empty((len(batch), BEST_HITS), dtype=np.uint64)
        self._compute.synchronize()
        runtime.memcpy(keys.ctypes.data, self._at["keys"], keys.nbytes, runtime.memcpyDeviceToHost)
        return keys, sum(cupy.cuda.get_elapsed_time(*timer) for timer in self._timers) / 1000
