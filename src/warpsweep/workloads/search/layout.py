"""Lays queries into the kernel's tiles and targets into its chunks. kernels.cu explains the terms."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

LANES = 64
# A block takes about this many target residues at a time: enough to hide building a tile's profile.
_CHUNK_RESIDUES = 24_000


@dataclass(frozen=True)
class Tiles:
    # A row for each lane: its query, where its residues start, and how many it has.
    lanes: NDArray[np.int32]
    # The first tile of each chain, and then the number of tiles.
    chain_starts: NDArray[np.int32]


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


@dataclass(frozen=True)
class Chunks:
    # The targets, longest first, so that a block's warps end together and short work comes last.
    order: NDArray[np.int32]
    # For each entry of `order`, the words of all targets before it; and then their total.
    words_before: NDArray[np.int64]
    # The first entry of each chunk, and then the number of targets.
    starts: NDArray[np.int32]

    @property
    def most_words(self) -> int:
        return int(np.diff(self.words_before[self.starts]).max())


def lay_out_targets(words: NDArray[np.int64], warps: int) -> Chunks:
    order = np.argsort(-words, kind="stable").astype(np.int32)
    starts = [0]
    while starts[-1] < len(order):
        turns = max(1, _CHUNK_RESIDUES // (4 * int(words[order[starts[-1]]]) * warps))
        starts.append(min(len(order), starts[-1] + turns * warps))
    words_before = np.concatenate([[0], np.cumsum(words[order])]).astype(np.int64)
    return Chunks(order, words_before, np.array(starts, dtype=np.int32))
