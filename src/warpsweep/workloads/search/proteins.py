"""Proteins as arrays of residue codes, and the BLOSUM62 scores between the codes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from warpsweep.workloads.search import GENERATED
from warpsweep.workloads.search.fasta import read_fasta

ALPHABET = "ACDEFGHIKLMNPQRSTVWYX"
X = ALPHABET.index("X")
# Sequences are padded to whole 32-bit words with X, which scores -1 and so cannot raise a score.
WORD = 4
HIGHEST_SCORE = 11

# Henikoff and Henikoff, 1992, in the order of ALPHABET.
_BLOSUM62 = """
  4  0 -2 -1 -2  0 -2 -1 -1 -1 -1 -2 -1 -1 -1  1  0  0 -3 -2
  0  9 -3 -4 -2 -3 -3 -1 -3 -1 -1 -3 -3 -3 -3 -1 -1 -1 -2 -2
 -2 -3  6  2 -3 -1 -1 -3 -1 -4 -3  1 -1  0 -2  0 -1 -3 -4 -3
 -1 -4  2  5 -3 -2  0 -3  1 -3 -2  0 -1  2  0  0 -1 -2 -3 -2
 -2 -2 -3 -3  6 -3 -1  0 -3  0  0 -3 -4 -3 -3 -2 -2 -1  1  3
  0 -3 -1 -2 -3  6 -2 -4 -2 -4 -3  0 -2 -2 -2  0 -2 -3 -2 -3
 -2 -3 -1  0 -1 -2  8 -3 -1 -3 -2  1 -2  0  0 -1 -2 -3 -2  2
 -1 -1 -3 -3  0 -4 -3  4 -3  2  1 -3 -3 -3 -3 -2 -1  3 -3 -1
 -1 -3 -1  1 -3 -2 -1 -3  5 -2 -1  0 -1  1  2  0 -1 -2 -3 -2
 -1 -1 -4 -3  0 -4 -3  2 -2  4  2 -3 -3 -2 -2 -2 -1  1 -2 -1
 -1 -1 -3 -2  0 -3 -2  1 -1  2  5 -2 -2  0 -1 -1 -1  1 -1 -1
 -2 -3  1  0 -3  0  1 -3  0 -3 -2  6 -2  0  0  1  0 -3 -4 -2
 -1 -3 -1 -1 -4 -2 -2 -3 -1 -3 -2 -2  7 -1 -2 -1 -1 -2 -4 -3
 -1 -3  0  2 -3 -2  0 -3  1 -2  0  0 -1  5  1  0 -1 -2 -2 -1
 -1 -3 -2  0 -3 -2  0 -3  2 -2 -1  0 -2  1  5 -1 -1 -3 -3 -2
  1 -1  0  0 -2  0 -1 -2  0 -2 -1  1 -1  0 -1  4  1 -2 -3 -2
  0 -1 -1 -1 -2 -2 -2 -1 -1 -1 -1  0 -1 -1 -1  1  5  0 -2 -2
  0 -1 -3 -2 -1 -3 -3  3 -2  1  1 -3 -2 -2 -3 -2  0  4 -3 -1
 -3 -2 -4 -3  1 -2 -2 -3 -3 -2 -1 -4 -4 -2 -3 -3 -2 -3 11  2
 -2 -2 -3 -2  3 -3  2 -1 -2 -1 -1 -2 -3 -1 -2 -2 -2 -1  2  7
"""
MATRIX = np.pad(np.array(_BLOSUM62.split(), dtype=np.int8).reshape(X, X), (0, 1), constant_values=-1)

_STANDS_FOR = {"B": "D", "Z": "E", "J": "L"}
_CODES = bytes(
    ALPHABET.index(letter) if (letter := _STANDS_FOR.get(chr(byte), chr(byte))) in ALPHABET else X
    for byte in range(256)
)

_GENERATED_BY_DEFAULT = {"query": 100, "target": 1000}
_DISTINCT_GENERATED = 20_000
_SEEDS = {"query": 1, "target": 2}
# Roughly as in known proteins: residues in each hundred, and a median length of 350.
_ABUNDANCE = (8, 1, 5, 7, 4, 7, 2, 6, 6, 10, 2, 4, 5, 4, 6, 7, 5, 7, 1, 3)
_MEDIAN_LENGTH, _LOG_SPREAD = 350, 0.7

Side = Literal["query", "target"]


@dataclass(frozen=True)
class Proteins:
    """`starts` has one entry more than there are sequences. Names repeat where the sequences do."""

    residues: NDArray[np.uint8]
    starts: NDArray[np.int64]
    lengths: NDArray[np.int64]
    names: list[str]

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: int) -> NDArray[np.uint8]:
        return self.residues[self.starts[index] : self.starts[index] + self.lengths[index]]

    def name(self, index: int) -> str:
        return self.names[index % len(self.names)]

    def cycled(self, count: int) -> "Proteins":
        """`count` sequences, going round as often as it takes. Each copy is real, and is scored."""
        if count == len(self):
            return self
        lengths = np.resize(self.lengths, count)
        starts = _starts_of(lengths)
        return Proteins(np.resize(self.residues, starts[-1]), starts, lengths, self.names)


@dataclass(frozen=True)
class Hits:
    """A row for each query: its best targets' indices and scores, best first, ties in the targets' order."""

    targets: NDArray[np.int32]
    scores: NDArray[np.int32]


def _starts_of(lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    padded = np.maximum(1, -(-lengths // WORD)) * WORD
    return np.concatenate([[0], np.cumsum(padded)]).astype(np.int64)


def encode(names: list[str], sequences: list[bytes]) -> Proteins:
    lengths = np.array([len(sequence) for sequence in sequences], dtype=np.int64)
    starts = _starts_of(lengths)
    padded = (sequence.ljust(size, b"X") for sequence, size in zip(sequences, np.diff(starts).tolist(), strict=True))
    return Proteins(np.frombuffer(b"".join(padded).translate(_CODES), dtype=np.uint8), starts, lengths, names)


def generate(side: Side, count: int) -> Proteins:
    """The same on every machine, and a smaller count gives the start of a larger one."""
    # RandomState's streams are frozen across NumPy's releases; Generator's are not.
    for_lengths, for_residues = (np.random.RandomState([_SEEDS[side], stream]) for stream in (0, 1))
    lengths = (_MEDIAN_LENGTH * for_lengths.lognormal(0, _LOG_SPREAD, count)).clip(30, 8000).astype(np.int64)
    pool = np.repeat(np.frombuffer(ALPHABET[:X].encode(), dtype=np.uint8), _ABUNDANCE)
    letters = pool[for_residues.randint(0, len(pool), lengths.sum(), dtype=np.uint8)].tobytes()
    ends = np.cumsum(lengths).tolist()
    sequences = [letters[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    return encode([f"generated_{side}_{number}" for number in range(1, count + 1)], sequences)


def load(side: Side, source: str, count: int | None) -> Proteins:
    if source == GENERATED:
        count = count or _GENERATED_BY_DEFAULT[side]
        return generate(side, min(count, _DISTINCT_GENERATED)).cycled(count)
    proteins = encode(*read_fasta(Path(source).expanduser(), count))
    return proteins.cycled(count or len(proteins))
