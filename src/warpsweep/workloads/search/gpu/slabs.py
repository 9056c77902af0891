"""Divides the targets among GPUs, and one GPU's memory among its buffers.

A shard is one GPU's targets. A slab is the part of a shard that one launch scores, and that streaming copies at a time.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from warpsweep.sdk import InputError, format_size
from warpsweep.workloads.search import BEST_HITS
from warpsweep.workloads.search.database import Database
from warpsweep.workloads.search.proteins import WORD

WARPS = 8
KEY_BYTES, CARRY_BYTES, SCORE_BYTES = 8, 8, 4
_ALIGNMENT = 256
# A block takes about this many words of targets at a time: enough to hide building a tile's profile.
_CHUNK_WORDS = 6000
# Each shard gets many pieces, so that each gets long and short targets alike.
_PIECES_A_SHARD = 64
_MOST_QUERIES, _ENOUGH_QUERIES = 2048, 256
_MOST_SLAB_BYTES = 2**28
# The buffers' shares of the memory that the targets leave. With more than the most, nothing gets faster.
_MOST_WORK_BYTES = 2**29
_SCORES, _CARRIES, _KEYS, _QUERIES = 0.54, 0.28, 0.11, 0.06
# The targets stay on the GPU if that leaves the first share of the budget. A streamed slab takes the second.
_RESIDENT_WORK, _STREAMED_SLAB = 0.25, 0.15
_MOST_QUERY_BYTES = 2**23
# A target's start, its index, and at worst a chunk's start.
_INDEX_WORDS = 3


@dataclass(frozen=True)
class Slab:
    """In memory, as 32-bit words: the targets' starts, their indices, the chunks' starts, the residues, one spare."""

    ranks: NDArray[np.int64]
    # In words; and then the number of words.
    starts: NDArray[np.int64]
    # The first target of each chunk, and then the number of targets.
    chunk_starts: NDArray[np.int64]
    carry_words: int

    def __len__(self) -> int:
        return len(self.ranks)

    @property
    def size(self) -> int:
        return aligned(WORD * (2 * len(self) + 1 + len(self.chunk_starts) + int(self.starts[-1]) + 1))

    def fill(self, memory: NDArray[np.uint8], database: Database) -> None:
        index = np.concatenate([self.starts, database.indices[self.ranks], self.chunk_starts]).astype(np.uint32)
        memory[: index.nbytes] = index.view(np.uint8)
        residues = memory[index.nbytes :]
        # Neighbours in the database are read in one go.
        for first, end in pairwise([0, *(np.flatnonzero(np.diff(self.ranks) != 1) + 1).tolist(), len(self)]):
            database.read_into(residues[WORD * self.starts[first] : WORD * self.starts[end]], self.ranks[first])


@dataclass(frozen=True)
class MemoryPlan:
    slabs: list[Slab]
    is_resident: bool
    batch: int
    # The bytes of each buffer on the GPU.
    buffers: dict[str, int]

    @property
    def size(self) -> int:
        return sum(self.buffers.values())


def aligned(size: float) -> int:
    return int(-(-size // _ALIGNMENT) * _ALIGNMENT)


def assign_to_shards(database: Database, shards: int) -> list[NDArray[np.int64]]:
    """The ranks of each shard, in order, with about the same number of residues in each."""
    marks = np.linspace(0, database.starts[-1], shards * _PIECES_A_SHARD + 1)
    assigned: list[list[NDArray[np.int64]]] = [[np.arange(0)] for _ in range(shards)]
    loads = np.zeros(shards)
    for first, end in pairwise(np.unique(np.searchsorted(database.starts, marks)).tolist()):
        lightest = int(loads.argmin())
        assigned[lightest].append(np.arange(first, end))
        loads[lightest] += database.starts[end] - database.starts[first]
    return [np.concatenate(pieces) for pieces in assigned]


def plan_memory(database: Database, ranks: NDArray[np.int64], budget: int, blocks: int) -> MemoryPlan:
    """What one GPU allocates for the targets `ranks`: never more than `budget` bytes."""
    words = (database.starts[ranks + 1] - database.starts[ranks]) // WORD
    spare = budget - 1.01 * WORD * (int(words.sum()) + _INDEX_WORDS * len(words))
    is_resident = spare >= min(_MOST_WORK_BYTES, _RESIDENT_WORK * budget)
    slab_bytes = _MOST_SLAB_BYTES if is_resident else min(_MOST_SLAB_BYTES, _STREAMED_SLAB * budget)
    work = min(_MOST_WORK_BYTES, spare if is_resident else budget - 2 * slab_bytes)

    scores = int(_SCORES * work / SCORE_BYTES)
    batch = min(_MOST_QUERIES, int(_KEYS * work / (KEY_BYTES * BEST_HITS)))
    carry_words = int(_CARRIES * work / CARRY_BYTES)
    slab_words = int(slab_bytes - 2 * _ALIGNMENT) // WORD
    longest = int(words.max(initial=0))
    if not batch or longest + _INDEX_WORDS > min(carry_words, slab_words):
        raise InputError(
            f"{format_size(budget)} of GPU memory is too little for a target of {WORD * longest:,} residues."
        )
    slabs = _cut(ranks, words, scores // min(batch, _ENOUGH_QUERIES), slab_words, carry_words)
    most_targets = max(map(len, slabs), default=1)
    batch = min(batch, scores // most_targets)
    sizes = [slab.size for slab in slabs]
    most_carried = max((slab.carry_words for slab in slabs), default=0)
    buffers = {
        "targets": sum(sizes) if is_resident else 2 * max(sizes),
        "scores": SCORE_BYTES * batch * most_targets,
        "carries": CARRY_BYTES * min(carry_words, blocks * most_carried),
        "keys": KEY_BYTES * BEST_HITS * batch,
        "queries": min(_MOST_QUERY_BYTES, _QUERIES * work),
        "next_item": 4,
    }
    return MemoryPlan(slabs, is_resident, batch, {name: aligned(size) for name, size in buffers.items()})


def _cut(
    ranks: NDArray[np.int64], words: NDArray[np.int64], most_targets: int, most_words: int, carry_words: int
) -> list[Slab]:
    taken = np.concatenate([[0], np.cumsum(words + _INDEX_WORDS)])
    slabs, first = [], 0
    while first < len(ranks):
        end = min(first + most_targets, int(np.searchsorted(taken, taken[first] + most_words, side="right")) - 1)
        starts = np.concatenate([[0], np.cumsum(words[first:end])])
        chunk_starts = _chunks(words[first:end], carry_words)
        slabs.append(Slab(ranks[first:end], starts, chunk_starts, int(np.diff(starts[chunk_starts]).max()) + 1))
        first = end
    return slabs


def _chunks(words: NDArray[np.int64], carry_words: int) -> NDArray[np.int64]:
    """A chunk's targets are a multiple of a block's warps, so that the warps finish together."""
    starts, count = [0], len(words)
    while starts[-1] < count:
        longest = int(words[starts[-1]])
        targets = min(max(1, _CHUNK_WORDS // (longest * WARPS)) * WARPS, (carry_words - 1) // longest)
        starts.append(min(count, starts[-1] + targets))
    return np.array(starts)
