"""Lays batches of queries into the kernel's tiles. kernels.cu explains the terms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from warpsweep.sdk import InputError
from warpsweep.workloads.search.proteins import Proteins

LANES = 64
# A step along a target costs as much as this many more cells in a lane would.
_STEP_OVERHEAD = 2
# Bounds on a batch's size on the GPU, for the narrowest lanes in tiles that are half empty.
_BYTES_A_RESIDUE, _BYTES_A_QUERY, _BYTES_A_BATCH = 4, 64, 1024


@dataclass(frozen=True)
class Tiles:
    # A row for each lane: its query, where its residues start, and how many it has.
    lanes: NDArray[np.int32]
    # The first tile of each chain, and then the number of tiles. Chains of several tiles come first.
    chain_starts: NDArray[np.int32]


@dataclass(frozen=True)
class Batch:
    """`words` holds the lanes, the chains' starts, a lane for each long query as a whole, and the residues."""

    rows: slice
    cells: int
    words: NDArray[np.int32]
    # Where each of these starts, in bytes.
    offsets: list[int]
    chains: int
    long_chains: int
    long_queries: int

    def __len__(self) -> int:
        return int(self.rows.stop - self.rows.start)


def batches_of(queries: Proteins, most: int, room_bytes: int, widths: Sequence[int], long: int) -> Iterator[Batch]:
    """`widths` are the cells that a lane may have. A query is long from `long` residues."""
    first = 0
    while first < len(queries):
        needed = np.cumsum(queries.lengths[first : first + most] * _BYTES_A_RESIDUE + _BYTES_A_QUERY) + _BYTES_A_BATCH
        count = int(np.searchsorted(needed, room_bytes, side="right"))
        if not count:
            raise InputError(f"The GPU's memory, or 'gpu_memory', is too small for query {queries.name(first)}.")
        yield _batch(queries, slice(first, first + count), widths, long)
        first += count


def _batch(queries: Proteins, rows: slice, widths: Sequence[int], long: int) -> Batch:
    lengths, starts = queries.lengths[rows], queries.starts[rows] - queries.starts[rows.start]
    cells = best_width(lengths, widths)
    tiles = lay_out_queries(starts, lengths, cells)
    chosen = np.flatnonzero(lengths >= long)
    long_queries = np.column_stack([chosen, starts[chosen], lengths[chosen]]).astype(np.int32)
    residues = queries.residues[queries.starts[rows.start] : queries.starts[rows.stop]].view(np.int32)
    parts = [tiles.lanes.ravel(), tiles.chain_starts, long_queries.ravel(), residues]
    offsets = np.cumsum([0, *(part.nbytes for part in parts[:-1])]).tolist()
    spans = np.diff(tiles.chain_starts)
    return Batch(rows, cells, np.concatenate(parts), offsets, len(spans), int((spans > 1).sum()), len(chosen))


def best_width(lengths: NDArray[np.int64], widths: Sequence[int]) -> int:
    """Wide lanes are the fastest, unless a few queries would leave their tiles mostly empty."""
    return min(widths, key=lambda cells: -(-int((lengths // cells + 1).sum()) // LANES) * (cells + _STEP_OVERHEAD))


def lay_out_queries(starts: NDArray[np.int64], lengths: NDArray[np.int64], cells: int) -> Tiles:
    """Longest first, with each chain's last tile filled up by the largest queries that fit."""
    # One cell more than its residues: a barrier keeps a query's diagonals out of the next one.
    widths = lengths // cells + 1
    waiting: dict[int, list[int]] = {}
    for query, width in enumerate(widths.tolist()):
        waiting.setdefault(width, []).append(query)
    first_lane = np.empty(len(lengths), dtype=np.int64)
    chain_starts, lane = [0], 0
    while waiting:
        width = max(waiting)
        end = lane + -(-width // LANES) * LANES
        while width:
            first_lane[waiting[width].pop()] = lane
            if not waiting[width]:
                del waiting[width]
            lane += width
            width = next((fitting for fitting in range(end - lane, 0, -1) if fitting in waiting), 0)
        lane = end
        chain_starts.append(lane // LANES)

    query_of = np.repeat(np.arange(len(lengths)), widths)
    within = np.arange(len(query_of)) - np.repeat(np.cumsum(widths) - widths, widths)
    lanes = np.zeros((lane, 3), dtype=np.int32)
    held = np.minimum(cells, lengths[query_of] - within * cells)
    lanes[first_lane[query_of] + within] = np.column_stack([query_of, starts[query_of] + within * cells, held])
    return Tiles(lanes, np.array(chain_starts, dtype=np.int32))
