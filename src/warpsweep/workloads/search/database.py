"""The targets, packed as the GPU reads them: longest first, in whole words. Packing holds no sequence for long."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from warpsweep.sdk import prepared
from warpsweep.workloads.search.proteins import WORD, Proteins, identity_of_source, load_in_parts, starts_of

_FORMAT = 1
_WORDS_A_STEP = 2**21


class Database:
    """A target's rank is its place here; its index is its place in the source."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lengths: NDArray[np.int64] = np.load(folder / "lengths.npy").astype(np.int64)
        self.indices: NDArray[np.int32] = np.load(folder / "indices.npy")
        self.starts = starts_of(self.lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def files(self) -> list[Path]:
        """What a timed run reads."""
        return [self.folder / name for name in ("lengths.npy", "indices.npy", "residues")]

    def read_into(self, destination: NDArray[np.uint8], first_rank: int) -> None:
        with (self.folder / "residues").open("rb") as file:
            file.seek(self.starts[first_rank])
            if file.readinto(destination.data) != len(destination):
                raise OSError(f"{file.name} is cut short")

    def by_rank(self) -> Proteins:
        residues = np.empty(self.starts[-1], dtype=np.uint8)
        self.read_into(residues, 0)
        return Proteins(residues, self.starts, self.lengths, [])

    @cached_property
    def by_index(self) -> Proteins:
        """For looking single targets up."""
        ranks = np.argsort(self.indices)
        names = (self.folder / "names.txt").read_text(encoding="utf-8").split("\n")[:-1]
        return Proteins(np.memmap(self.folder / "residues", mode="r"), self.starts[ranks], self.lengths[ranks], names)


def open_database(source: str, count: int | None) -> Database:
    def make(folder: Path) -> None:
        pack(load_in_parts("target", source, count), count, folder)

    return Database(prepared("search", [_FORMAT, identity_of_source(source), count], make))


def pack(parts: Iterable[Proteins], count: int | None, folder: Path) -> None:
    """A `count` above the source's goes round it again. Each copy is stored, and so is read, uploaded and scored."""
    unsorted, part_lengths = folder / "unsorted", []
    with unsorted.open("wb") as residues, (folder / "names.txt").open("w", encoding="utf-8") as names:
        for part in parts:
            residues.write(part.residues.data)
            names.writelines(f"{part.name(index)}\n" for index in range(len(part)))
            part_lengths.append(part.lengths)
    distinct = np.concatenate(part_lengths)
    lengths = np.resize(distinct, count or len(distinct))
    indices = np.argsort(-lengths, kind="stable")
    lengths = lengths[indices]
    np.save(folder / "lengths.npy", lengths.astype(np.int32))
    np.save(folder / "indices.npy", indices.astype(np.int32))

    source = np.memmap(unsorted, dtype=np.uint32, mode="r")
    source_starts = (starts_of(distinct) // WORD)[indices % len(distinct)]
    starts = starts_of(lengths) // WORD
    with (folder / "residues").open("wb") as residues:
        first = 0
        while first < len(lengths):
            end = min(len(lengths), int(np.searchsorted(starts, starts[first] + _WORDS_A_STEP)))
            shifts = np.repeat(source_starts[first:end] - starts[first:end], np.diff(starts[first : end + 1]))
            residues.write(source[shifts + np.arange(starts[first], starts[end])].data)
            first = end
    # NFS cannot remove a file that is mapped.
    del source
    unsorted.unlink()
