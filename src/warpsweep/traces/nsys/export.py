"""An open SQLite export. Any table may be absent, and columns differ between versions. Times are nanoseconds."""

import os
import sqlite3
import struct
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from warpsweep.errors import InputError

SQLITE_MAGIC = b"SQLite format 3\0"
# Rows that end before they start, or have no times at all, do occur. The bounds keep durations within 64 bits.
HAS_TIMES = f'"end" >= start AND "end" != 0 AND start > {-(2**62)} AND "end" < {2**62}'
_HEADER = struct.Struct(">16sH10xI")  # The magic, the size of a page, the number of pages.


class Export:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.rows = connection.execute
        self._tables = {name for (name,) in self.rows("SELECT name FROM sqlite_master WHERE type = 'table'")}

    def row(self, query: str, parameters: Mapping[str, object]) -> Any:
        return self.rows(query, parameters).fetchone()

    def has(self, table: str) -> bool:
        return table in self._tables

    def column(self, table: str, name: str, otherwise: str = "NULL") -> str:
        """SQL for a column that an export may lack."""
        found = self.rows("SELECT 1 FROM pragma_table_info(?) WHERE name = ?", (table, name)).fetchone()
        return name if found else otherwise

    def integer(self, table: str, name: str) -> str:
        return f"CAST(coalesce({self.column(table, name)}, 0) AS INTEGER)"

    def process(self, table: str) -> str:
        """SQL for a row's process. The low 24 bits of a global id are the thread, and the next 24 the pid."""
        return f"coalesce({self.column(table, 'globalPid', self.column(table, 'globalTid'))} >> 24, 0)"

    def string(self, string_id: int) -> str:
        return str(self.row(f"SELECT {string(':id')}", {"id": string_id})[0])

    def variables(self) -> frozenset[str]:
        # As bytes: SQLite's text functions stop at the NUL that ends the first variable.
        blocks = self.rows("SELECT CAST(value AS BLOB) FROM StringIds WHERE instr(CAST(value AS BLOB), x'00')")
        return frozenset(entry for (block,) in blocks for entry in os.fsdecode(block).split("\0"))


def string(column: str) -> str:
    """SQL for the text that an id stands for."""
    return f"coalesce((SELECT CAST(value AS TEXT) FROM StringIds WHERE id = {column}), 'unnamed')"


@contextmanager
def opened(path: Path) -> Iterator[Export]:
    try:
        _refuse_cut_file(path)
        address = f"{path.absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as connection:
            connection.text_factory = lambda raw: raw.decode(errors="replace")
            export = Export(connection)
            if not export.has("StringIds"):
                raise InputError(f"{path.name} is not an export of an nsys trace: it has no StringIds table.")
            yield export
    # SQLite's error message repeats the damaged bytes, and Python cannot decode it.
    except UnicodeDecodeError:
        raise InputError(
            f"{path.name} is damaged: its list of tables is unreadable. Copy or export it again."
        ) from None
    # SQLite checks no types, so a damaged export may hold anything in any column.
    except (sqlite3.Error, OSError, ValueError, struct.error) as error:
        raise InputError(f"{path.name} cannot be read as an export of an nsys trace: {error}.") from None


def _refuse_cut_file(path: Path) -> None:
    """SQLite itself reads a last page that is partly missing as zeros."""
    with path.open("rb") as file:
        magic, page_size, pages = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size, b"\xff"))
    size = path.stat().st_size
    if magic == SQLITE_MAGIC and size < pages * (65536 if page_size == 1 else page_size):
        raise InputError(f"{path.name} is cut short after {size:,} bytes. Copy or export it again.")
