"""Reads MMseqs2's own databases: NAME, NAME.index and NAME.dbtype."""

import glob
import re
from pathlib import Path

from warpsweep.sdk import InputError

TYPE = ".dbtype"
_AMINO_ACIDS = 0
_OTHER_TYPES = {1: "nucleotides", 2: "profiles"}
_PADDED_FOR_GPU = 8 << 16
_PART = re.compile(r"\.(?:dbtype|index|idx|[0-9]+)$")


def _beside(database: Path, suffix: str) -> Path:
    return Path(f"{database}{suffix}")


def is_database(path: Path) -> bool:
    return glob.glob(glob.escape(str(path)) + TYPE) != []  # noqa: PTH207 - Path raises for an overlong name


def database_with(path: Path) -> Path | None:
    """The database that `path` names, or is a file of."""
    return next(filter(is_database, (path, Path(_PART.sub("", str(path))))), None)


def files_of(database: Path) -> list[Path]:
    """The files that identify it; none if this is no database. The data may come in numbered parts."""
    if not is_database(database):
        return []
    found = glob.glob(glob.escape(str(database)) + ".*")  # noqa: PTH207
    parts = sorted(Path(name) for name in found if re.fullmatch(r"\.(?:idx|[0-9]+)", name.removeprefix(str(database))))
    whole = [] if _beside(database, ".0") in parts else [database]
    return [*whole, *parts, _beside(database, ".index"), _beside(database, TYPE)]


def files_read(database: Path, *, with_index: bool) -> list[Path]:
    """`search` reads its targets from the index of `createindex` alone, if there is one. Nothing else opens that."""
    index = _beside(database, ".idx")
    if with_index and is_database(index):
        return [*files_of(index), _beside(database, TYPE)]
    return [file for file in files_of(database) if file != index]


def _type_of(database: Path) -> int:
    raw = _beside(database, TYPE).read_bytes()
    if len(raw) != 4:
        raise InputError(f"{database}{TYPE} is damaged: it should have 4 bytes.")
    return int.from_bytes(raw, "little")


def refuse_other_types(database: Path) -> None:
    if (kind := _type_of(database) & 0xFFFF) != _AMINO_ACIDS:
        raise InputError(f"{database} holds {_OTHER_TYPES.get(kind, 'no sequences')}, and the search needs proteins.")


def is_padded(database: Path) -> bool:
    return bool(_type_of(database) & _PADDED_FOR_GPU)


def count(database: Path) -> tuple[int, int]:
    """Its entries, and its residues."""
    entries = size = 0
    with _beside(database, ".index").open("rb") as index:
        for entries, line in enumerate(index, start=1):
            fields = line.split()
            if len(fields) != 3 or not fields[2].isdigit():
                raise InputError(f"{database}.index is damaged at line {entries}.")
            size += int(fields[2])
    # An entry ends with a line break and a NUL.
    return entries, size - 2 * entries
