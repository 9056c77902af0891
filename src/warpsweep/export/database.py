"""Writes results.sqlite. docs/results.md describes its schema.

Axes are JSON, not columns: SQLite would take `n` and `N` for one name, and the schema would differ from study to study.
"""

import errno
import json
import os
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import pandas as pd

from warpsweep.analysis.findings import Analysis
from warpsweep.analysis.outcome import SweepOutcome
from warpsweep.export import typed
from warpsweep.export.runs import FINGERPRINT_COLUMNS, fingerprint_cells, runs_of
from warpsweep.store.files import replacing
from warpsweep.units import Value

FILE_NAME = "results.sqlite"
_SCHEMA_VERSION = 1
_SQL_TYPES = {str: "TEXT", int: "INTEGER", bool: "INTEGER", float: "REAL"}
_SCHEMA: dict[str, Mapping[str, type]] = {
    "points": dict.fromkeys(("sweep", "point", "program", "params", "status", "reason", "revision"), str),
    **typed.COLUMNS,
    "scaling": {**typed.COLUMNS["scaling"], "params": str},
    "runs": {
        "sweep": str,
        "point": str,
        "run": int,
        "kind": str,
        "name": str,
        "started": str,
        "status": str,
        "reason": str,
        "job": str,
        "fingerprint": int,
    },
    "fingerprints": {"fingerprint": int}
    | {name.removeprefix("fingerprint."): kind for name, kind in FINGERPRINT_COLUMNS.items()},
}
_INDEXES = {
    "points": "point, sweep",
    "summary": "point, sweep",
    "runs": "point, sweep, run",
    "fingerprints": "fingerprint",
}


def write_database(
    path: Path,
    sweeps: Sequence[SweepOutcome],
    analyses: Mapping[str, Analysis],
    timings: Mapping[str, pd.DataFrame] | None = None,
) -> None:
    with replacing(path) as draft:
        draft.touch()  # SQLite would not say why it cannot make the file.
        try:
            # Nobody else knows the draft, so it needs no journal, and no lock, which Lustre and NFS may refuse.
            with closing(sqlite3.connect(f"{draft.absolute().as_uri()}?nolock=1", uri=True)) as database:
                database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
                _fill(database, sweeps, analyses, timings or {})
                database.commit()
        except sqlite3.OperationalError as error:
            is_full = error.sqlite_errorcode == sqlite3.SQLITE_FULL
            raise OSError(*(errno.ENOSPC, os.strerror(errno.ENOSPC)) if is_full else (errno.EIO, str(error))) from error


def _fill(
    database: sqlite3.Connection,
    sweeps: Sequence[SweepOutcome],
    analyses: Mapping[str, Analysis],
    timings: Mapping[str, pd.DataFrame],
) -> None:
    def insert(table: str, rows: Iterable[Sequence[object]]) -> None:
        database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(_SCHEMA[table]))})", rows)

    database.execute(f"PRAGMA user_version = {_SCHEMA_VERSION}")
    for name, columns in _SCHEMA.items():
        declared = ", ".join(f'"{column}" {_SQL_TYPES[kind]}' for column, kind in columns.items())
        database.execute(f"CREATE TABLE {name} ({declared})")
    for sweep in sweeps:
        insert("points", _points(sweep))
        for table in typed.tables_of(sweep, analyses[sweep.sweep.name], timings.get(sweep.sweep.name)):
            params = [list(map(_as_json, table.params))] if table.name == "scaling" else []
            insert(table.name, zip(*table.columns.values(), *params, strict=True))
    fingerprints: dict[tuple[object, ...], int] = {}
    insert("runs", _runs(sweeps, fingerprints))
    insert("fingerprints", ((number, *cells) for cells, number in fingerprints.items()))
    for name, key in _INDEXES.items():
        database.execute(f"CREATE INDEX {name}_key ON {name} ({key})")


def _as_json(params: Mapping[str, Value]) -> str:
    return json.dumps(params, ensure_ascii=False)


def _points(sweep: SweepOutcome) -> Iterable[Sequence[object]]:
    for outcome in sweep.points:
        point = outcome.point
        start = (sweep.sweep.name, point.id, sweep.sweep.program, _as_json(point.params))
        yield *start, outcome.status, outcome.reason or None, point.revision


def _runs(sweeps: Sequence[SweepOutcome], fingerprints: dict[tuple[object, ...], int]) -> Iterable[Sequence[object]]:
    """Gives each distinct fingerprint its number in `fingerprints`."""
    for one in runs_of(sweeps):
        run = one.run
        node = run.fingerprint and fingerprints.setdefault(fingerprint_cells(run.fingerprint), len(fingerprints) + 1)
        start = (one.point.sweep.name, one.point.point.id, one.number, run.kind, run.name, run.started.isoformat())
        yield *start, run.status, run.reason or None, one.job, node
