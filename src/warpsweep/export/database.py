"""Writes results.sqlite. docs/reference/results.md describes its schema.

Axes are JSON, not columns: SQLite would take `n` and `N` for one name, and the schema would differ from study to study.
"""

import errno
import json
import os
import secrets
import sqlite3
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from warpsweep.analysis.dataset import SweepOutcome
from warpsweep.export.rows import Cell, Cells, Table, row_of
from warpsweep.export.runs import fingerprint_cells, run_cells, runs_of
from warpsweep.model.tables import DATABASE, FINGERPRINT
from warpsweep.store.files import replacing
from warpsweep.units import Value

FILE_NAME = "results.sqlite"
_SCHEMA_VERSION = 1
# The place in a database's header of the byte that is 2 in WAL mode.
_WAL_FLAG = 18
_SQL_TYPES = {str: "TEXT", int: "INTEGER", bool: "INTEGER", float: "REAL"}
_INDEXES = {
    "points": "point, sweep",
    "summary": "point, sweep",
    "runs": "point, sweep, run",
    "fingerprints": "fingerprint",
}


def write_database(path: Path, sweeps: Sequence[SweepOutcome], tables: Iterable[Table]) -> None:
    with replacing(path, unless_same=True) as draft:
        draft.touch()  # SQLite would not say why it cannot make the file.
        try:
            dependents = _carry_over(path, draft) if path.exists() else []
            with closing(_connect(draft)) as database:
                # Nobody else knows the draft, so it needs no journal.
                database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
                _fill(database, sweeps, tables)
                for statement in dependents:
                    database.execute(statement)
                database.commit()
        except sqlite3.OperationalError as error:
            is_full = error.sqlite_errorcode == sqlite3.SQLITE_FULL
            raise OSError(*(errno.ENOSPC, os.strerror(errno.ENOSPC)) if is_full else (errno.EIO, str(error))) from error


def _connect(path: Path, options: str = "nolock=1") -> sqlite3.Connection:
    """Without locks unless told, since Lustre and NFS may refuse them."""
    return sqlite3.connect(f"{path.absolute().as_uri()}?{options}", uri=True)


def _carry_over(path: Path, draft: Path) -> list[str]:
    """Copies the user's tables and views. Returns the SQL of their indexes and triggers on our tables."""
    with path.open("rb") as file:
        # Such a file can only be read with locks, and has its latest changes in another file.
        has_write_ahead_log = file.read(_WAL_FLAG + 1)[_WAL_FLAG:] == b"\2"
    options = "mode=rw" if has_write_ahead_log else "nolock=1"
    try:
        with closing(_connect(path, options)) as old:
            if has_write_ahead_log:
                old.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            ours = {*DATABASE, *(f"{name}_key" for name in _INDEXES)}
            schema = old.execute("SELECT name, type, tbl_name, sql FROM sqlite_master WHERE sql IS NOT NULL").fetchall()
            theirs = [(kind, table.lower(), sql) for name, kind, table, sql in schema if name not in ours]
            if theirs:
                with closing(_connect(draft, options)) as copy:
                    old.backup(copy)
                    copy.execute("PRAGMA journal_mode = OFF")
                    copy.executescript("".join(f"DROP TABLE IF EXISTS {name};" for name in DATABASE))
            return [sql for kind, table, sql in theirs if kind in ("index", "trigger") and table in DATABASE]
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise
        path.replace(kept := path.with_name(f"{path.name}.{secrets.token_hex(4)}.damaged"))
        print(f"warpsweep: {path} is damaged, and is kept as {kept.name}.", file=sys.stderr)
        draft.write_bytes(b"")
        return []


def _fill(database: sqlite3.Connection, sweeps: Sequence[SweepOutcome], tables: Iterable[Table]) -> None:
    def insert(table: str, rows: Iterable[Sequence[object]]) -> None:
        database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(DATABASE[table]))})", rows)

    database.execute(f"PRAGMA user_version = {_SCHEMA_VERSION}")
    for name, columns in DATABASE.items():
        declared = ", ".join(f'"{column}" {_SQL_TYPES[kind]}' for column, kind in columns.items())
        database.execute(f"CREATE TABLE {name} ({declared})")
    insert("points", _points(sweeps))
    for table in tables:
        insert(table.name, _with_json(table))
    fingerprints: dict[tuple[Cell, ...], int] = {}
    insert("runs", _runs(sweeps, fingerprints))
    insert("fingerprints", ((number, *cells) for cells, number in fingerprints.items()))
    for name, key in _INDEXES.items():
        database.execute(f"CREATE INDEX {name}_key ON {name} ({key})")


def _with_json(table: Table) -> Iterable[Sequence[Cell]]:
    columns = DATABASE[table.name]
    for params, cells in table.rows:
        if "row" in columns:
            row = {axis: params[column] for axis, column in table.row_columns.items() if column in params}
            yield (*cells, _as_json(row) if row else None)
        else:
            yield (*cells, _as_json(params)) if "params" in columns else cells


def _as_json(params: Mapping[str, Value]) -> str:
    return json.dumps(params, ensure_ascii=False)


def _points(sweeps: Sequence[SweepOutcome]) -> Iterable[Sequence[Cell]]:
    for point in (point for sweep in sweeps for point in sweep.points):
        cells: Cells = {
            "sweep": point.sweep.name,
            "point": point.point.id,
            "program": point.sweep.program,
            "params": _as_json(point.point.params),
            "status": point.status,
            "reason": point.reason,
            "revision": point.point.revision,
        }
        yield row_of(DATABASE["points"], {}, cells).cells


def _runs(sweeps: Sequence[SweepOutcome], fingerprints: dict[tuple[Cell, ...], int]) -> Iterable[Sequence[Cell]]:
    """Gives each distinct fingerprint its number in `fingerprints`."""
    for point, observation in runs_of(sweeps):
        cells = run_cells(point, observation)
        cells |= {name: cells[f"run.{name}"] for name in ("kind", "name", "started")}
        if node := observation.run.fingerprint:
            described = row_of(FINGERPRINT, {}, fingerprint_cells(node)).cells
            cells["fingerprint"] = fingerprints.setdefault(described, len(fingerprints) + 1)
        yield row_of(DATABASE["runs"], {}, cells).cells
