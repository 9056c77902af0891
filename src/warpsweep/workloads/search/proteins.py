"""Proteins as arrays of residue codes, and the BLOSUM62 scores between the codes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from warpsweep.sdk import identity_of
from warpsweep.workloads.search import GENERATED, Side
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
_LETTERS = ALPHABET.encode().ljust(256, b"X")

_GENERATED_BY_DEFAULT = {"query": 100, "target": 1000}
_DISTINCT_GENERATED = 20_000
_SEEDS = {"query": 1, "target": 2}
# Roughly as in known proteins: residues in each hundred, and a median length of 350.
_ABUNDANCE = (8, 1, 5, 7, 4, 7, 2, 6, 6, 10, 2, 4, 5, 4, 6, 7, 5, 7, 1, 3)
_MEDIAN_LENGTH, _LOG_SPREAD = 350, 0.7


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

    def letters(self, index: int) -> bytes:
        return self[index].tobytes().translate(_LETTERS)

    def cycled(self, count: int) -> "Proteins":
        """`count` sequences, going round as often as it takes. Each copy is real, and is scored."""
        if count == len(self):
            return self
        lengths = np.resize(self.lengths, count)
        starts = starts_of(lengths)
        return Proteins(np.resize(self.residues, starts[-1]), starts, lengths, self.names)


@dataclass(frozen=True)
class Hits:
    """A row for each query: its best targets' indices and scores, best first, ties in the targets' order."""

    targets: NDArray[np.int32]
    scores: NDArray[np.int32]

    @classmethod
    def empty(cls, queries: int, hits: int) -> "Hits":
        return cls(np.empty((queries, hits), dtype=np.int32), np.empty((queries, hits), dtype=np.int32))

    def merge(self, rows: slice, shards: Sequence[NDArray[np.uint64]]) -> None:
        """Fills `rows` from each shard's best keys, which are in order: score << 32 | ~index, and 0 for no hit."""
        keys = shards[0] if len(shards) == 1 else np.sort(np.concatenate(shards, axis=1), axis=1)[:, ::-1]
        keys = keys[:, : self.targets.shape[1]]
        self.scores[rows], self.targets[rows] = keys >> 32, ~keys.astype(np.uint32)


def starts_of(lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    padded = np.maximum(1, -(-lengths // WORD)) * WORD
    return np.concatenate([[0], np.cumsum(padded)]).astype(np.int64)


def encode(names: list[str], sequences: list[bytes]) -> Proteins:
    lengths = np.array([len(sequence) for sequence in sequences], dtype=np.int64)
    starts = starts_of(lengths)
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


def identity_of_source(source: str) -> object:
    return source if source == GENERATED else identity_of([Path(source).expanduser()])


def load_in_parts(side: Side, source: str, at_most: int | None) -> Iterator[Proteins]:
    if source == GENERATED:
        yield generate(side, min(at_most or _GENERATED_BY_DEFAULT[side], _DISTINCT_GENERATED))
    else:
        yield from (encode(*part) for part in read_fasta(Path(source).expanduser(), at_most))


def load(side: Side, source: str, count: int | None) -> Proteins:
    parts = list(load_in_parts(side, source, count))
    residues, lengths = (np.concatenate([getattr(part, name) for part in parts]) for name in ("residues", "lengths"))
    proteins = Proteins(residues, starts_of(lengths), lengths, [name for part in parts for name in part.names])
    return proteins.cycled(count or len(proteins))
