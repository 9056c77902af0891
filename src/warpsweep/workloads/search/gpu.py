"""The search on one GPU, through CuPy."""

from collections.abc import Iterator
from pathlib import Path

import cupy
import numpy as np

from warpsweep.workloads.search import BEST_HITS
from warpsweep.workloads.search.layout import LANES, Tiles, lay_out_queries, lay_out_targets
from warpsweep.workloads.search.proteins import ALPHABET, HIGHEST_SCORE, MATRIX, WORD, Hits, Proteins

# The fastest of 256 to 512 on an H200: with more, registers spill.
THREADS = 256
# Queries are scored in batches, so that memory does not grow with queries x targets.
_SCORES_A_BATCH = 2**26
_QUERIES_A_BATCH = 2048
# Only two sequences this long can score more than 16 bits hold.
_LONG = np.iinfo(np.int16).max // HIGHEST_SCORE
_STATIC_SHARED_BYTES = 2048
_HELPER_THREADS = 512
_RESCORE_BLOCKS_A_QUERY = 16


def _profile_bytes(cells: int) -> int:
    return len(ALPHABET) * LANES * cells * 2


class GpuEngine:
    """`cells` and `portable` force what older cards get, so that any card can test it."""

    def __init__(self, targets: Proteins, *, cells: int | None = None, portable: bool = False) -> None:
        card = cupy.cuda.Device().attributes
        has_room = card["MaxSharedMemoryPerBlockOptin"] >= _profile_bytes(32) + _STATIC_SHARED_BYTES
        self._cells = cells or (32 if has_room else 16)
        self._blocks = 2 * card["MultiProcessorCount"]
        defined = {"CELLS": self._cells, "THREADS": THREADS, "BEST_HITS": BEST_HITS} | (
            {"PORTABLE": 1} if portable else {}
        )
        module = cupy.RawModule(
            code=Path(__file__).with_name("kernels.cu").read_text(),
            options=("--std=c++17", *(f"-D{name}={value}" for name, value in defined.items())),
        )
        self._score_tiles = module.get_function("score_tiles")
        self._score_tiles.max_dynamic_shared_size_bytes = _profile_bytes(self._cells)
        self._rescore_wrapped = module.get_function("rescore_wrapped")
        self._select_best = module.get_function("select_best")

        chunks = lay_out_targets(np.diff(targets.starts) // WORD, THREADS // 32)
        self._target_count = len(targets)
        self._long_targets = int((np.diff(targets.starts) >= _LONG).sum())
        self._carry_words = chunks.most_words + 1
        self._targets = cupy.empty(len(targets.residues) + WORD, dtype=np.uint8)
        self._targets[:-WORD].set(targets.residues)
        self._target_starts = cupy.asarray(targets.starts)
        self._order = cupy.asarray(chunks.order)
        self._words_before = cupy.asarray(chunks.words_before)
        self._chunk_starts = cupy.asarray(chunks.starts)
        self._matrix = cupy.asarray(MATRIX)
        self._carries = cupy.empty(self._blocks * self._carry_words, dtype=np.uint64)
        self._next_item = cupy.empty(1, dtype=np.uint32)
        self._batch = max(1, min(_QUERIES_A_BATCH, _SCORES_A_BATCH // len(targets)))
        self._hits = min(BEST_HITS, len(targets))
        self._scores = cupy.empty((self._batch, len(targets)), dtype=np.int32)
        self._hit_targets = cupy.empty((self._batch, self._hits), dtype=np.int32)
        self._hit_scores = cupy.empty_like(self._hit_targets)
        cupy.cuda.Device().synchronize()

    def search(self, queries: Proteins) -> tuple[Hits, float]:
        """The hits, and the seconds in which the kernels ran."""
        shape = (len(queries), self._hits)
        hits = Hits(np.empty(shape, dtype=np.int32), np.empty(shape, dtype=np.int32))
        began, ended = cupy.cuda.Event(), cupy.cuda.Event()
        kernel_s = 0.0
        batches = self._batches(queries)
        batch = next(batches, None)
        while batch:
            rows, tiles = batch
            self._launch(queries, rows, tiles, began)
            ended.record()
            # The host lays out the next batch while the GPU scores this one.
            batch = next(batches, None)
            self._hit_targets[: rows.stop - rows.start].get(out=hits.targets[rows])
            self._hit_scores[: rows.stop - rows.start].get(out=hits.scores[rows])
            kernel_s += cupy.cuda.get_elapsed_time(began, ended) / 1000
        return hits, kernel_s

    def _batches(self, queries: Proteins) -> Iterator[tuple[slice, Tiles]]:
        for first in range(0, len(queries), self._batch):
            rows = slice(first, min(len(queries), first + self._batch))
            yield (
                rows,
                lay_out_queries(queries.starts[rows] - queries.starts[first], queries.lengths[rows], self._cells),
            )

    def _launch(self, queries: Proteins, rows: slice, tiles: Tiles, began: cupy.cuda.Event) -> None:
        lengths, starts = queries.lengths[rows], queries.starts[rows] - queries.starts[rows.start]
        long = np.flatnonzero(lengths >= _LONG)
        residues = cupy.asarray(queries.residues[queries.starts[rows.start] : queries.starts[rows.stop]])
        lanes, chain_starts = cupy.asarray(tiles.lanes), cupy.asarray(tiles.chain_starts)
        long_queries = cupy.asarray(np.column_stack([long, starts[long], lengths[long]]).astype(np.int32))
        for counters in (self._scores[: len(lengths)], self._next_item):
            counters.data.memset_async(0, counters.nbytes)
        scores = (self._scores, np.int64(self._target_count))
        targets = (self._targets, self._target_starts, self._order)

        began.record()
        self._score_tiles(
            (self._blocks,),
            (THREADS,),
            (
                *(residues, lanes, chain_starts, np.int32(len(chain_starts) - 1)),
                *(*targets, self._words_before, self._chunk_starts, np.int32(len(self._chunk_starts) - 1)),
                *(self._matrix, self._carries, np.int64(self._carry_words), self._next_item, *scores),
            ),
            shared_mem=_profile_bytes(self._cells),
        )
        if len(long) and self._long_targets:
            self._rescore_wrapped(
                (len(long), _RESCORE_BLOCKS_A_QUERY),
                (_HELPER_THREADS,),
                (residues, long_queries, *targets, np.int32(self._long_targets), self._matrix, *scores),
            )
        self._select_best(
            (len(lengths),), (_HELPER_THREADS,), (*scores, np.int32(self._hits), self._hit_targets, self._hit_scores)
        )
