"""The generated indices, weights and gradients. They are the same for every engine and segment length."""

import json
import math
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpsweep import sdk
from warpsweep.sdk import prepared
from warpsweep.workloads.embedding import LONG_RUN, WORKLOAD, Params

# Weights and gradients repeat after so many rows, so a run need not read or draw gigabytes. It is a prime, so that
# a mistake by a whole table, batch or tile lands on other values.
PATTERN_ROWS = 4099
_INDICES, _RUNS, _PATTERNS = "indices.bin", "runs.json", "patterns.npy"


@dataclass(frozen=True)
class Runs:
    """How many rows are used how often."""

    by_length: dict[int, int]

    @classmethod
    def of(cls, indices: NDArray[np.int32]) -> "Runs":
        lengths, counts = np.unique(np.unique(indices, return_counts=True)[1], return_counts=True)
        return cls(dict(zip(lengths.tolist(), counts.tolist(), strict=True)))

    @property
    def count(self) -> int:
        return sum(self.by_length.values())

    @property
    def longest(self) -> int:
        return max(self.by_length)

    def share_longer_than(self, limit: int) -> float:
        """Of the indices."""
        indices = {length: length * count for length, count in self.by_length.items()}
        return sum(count for length, count in indices.items() if length > limit) / sum(indices.values())

    def segments(self, limit: int) -> int:
        """Of the long runs, if none may be longer than `limit`."""
        return sum(count * -(-length // limit) for length, count in self.by_length.items() if length >= LONG_RUN)


@dataclass(frozen=True)
class Inputs:
    params: Params
    # [table, bag, place in the bag]. Rows are numbered through all tables, and so are bags.
    indices: NDArray[np.int32]
    runs: Runs

    def weight_pattern(self) -> NDArray[Any]:
        return patterns_of(self.params)[0]

    def gradient_pattern(self) -> NDArray[Any]:
        return patterns_of(self.params)[1]

    def why_segment_length_is_idle(self) -> str | None:
        params, longest = self.params, self.runs.longest
        if params.deterministic:
            return "segment_length cannot matter here: deterministic mode never splits a run."
        if longest > params.segment_length:
            return None
        # No segment_length is less than a long run.
        where = "here" if longest <= LONG_RUN else f"from {longest:,} up"
        advice = "An 'alpha' above 1 skews the indices." if params.alpha <= 1 else "A larger 'batch' makes longer runs."
        return f"segment_length cannot matter {where}: no run is longer than {longest:,}, so none is split. {advice}"

    @property
    def moved_bytes(self) -> int:
        """The least for a step: indices and gradients are read, and each used row and its state read and written."""
        params = self.params
        return self.indices.nbytes + params.all_bags * params.row_bytes + 2 * self.runs.count * (params.row_bytes + 4)


def _draw(params: Params, table: int) -> NDArray[np.int32]:
    random, count = np.random.default_rng([0, table]), params.batch * params.bag
    if params.alpha <= 1:
        rows = random.integers(params.rows, size=count)
    else:
        ranks = (random.zipf(params.alpha, count) - 1) % params.rows
        # A permutation, so that the popular rows are not neighbours.
        stride = int(0.618 * params.rows)
        while math.gcd(stride, params.rows) != 1:
            stride += 1
        rows = (ranks * stride + random.integers(params.rows)) % params.rows
    return (rows + table * params.rows).astype(np.int32)


def _write(params: Params, folder: Path) -> None:
    by_length = Counter[int]()
    with (folder / _INDICES).open("wb") as file:
        for table in range(params.tables):
            indices = _draw(params, table)
            file.write(indices.tobytes())
            by_length.update(Runs.of(indices).by_length)
    (folder / _RUNS).write_text(json.dumps(list(by_length.items())))


def folder_of(params: Params) -> Path:
    key = [WORKLOAD.version, params.tables, params.rows, params.batch, params.bag, max(1.0, float(params.alpha))]
    return prepared("embedding", key, partial(_write, params))


def patterns_of(params: Params) -> tuple[NDArray[Any], NDArray[Any]]:
    """Of the weights, and of the gradients."""

    def write(folder: Path) -> None:
        drawn = [np.random.default_rng(seed).random((PATTERN_ROWS, params.dim), dtype=np.float32) for seed in (1, 2)]
        stored = np.float32 if params.precision == "fp32" else np.float16
        np.save(folder / _PATTERNS, (2 * np.stack(drawn) - 1).astype(stored))

    folder = prepared("embedding-patterns", [WORKLOAD.version, params.dim, params.precision], write)
    # Copy on write, since torch wants an array that it may write to.
    weights, gradients = np.asarray(np.load(folder / _PATTERNS, mmap_mode="c"))
    return weights, gradients


def load(params: Params) -> Inputs:
    folder = folder_of(params)
    indices = np.memmap(folder / _INDICES, np.int32, "r", shape=(params.tables, params.batch, params.bag))
    drawn = "uniform" if params.alpha <= 1 else "Zipf"
    sdk.report_note(f"The weights, the gradients and the {drawn} indices are generated.")
    return Inputs(params, np.asarray(indices), Runs(dict(json.loads((folder / _RUNS).read_text()))))
