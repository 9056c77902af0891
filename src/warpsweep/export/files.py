"""Writes a study's TSV files and its database."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from warpsweep.analysis.dataset import SweepOutcome
from warpsweep.export import database
from warpsweep.export.rows import Table
from warpsweep.export.tables import joined
from warpsweep.export.text import write_tsv


def write_tables(
    sweeps: Sequence[SweepOutcome], tables: Sequence[Mapping[str, Table]], path_of: Callable[[str], Path]
) -> None:
    """`tables` has each sweep's. `path_of` gives the place for a file, by its name within the results folder."""
    write_tsv(joined("summary", tables), path_of("summary.tsv"))
    database.write_database(path_of(database.FILE_NAME), sweeps, (table for own in tables for table in own.values()))
    for sweep, own in zip(sweeps, tables, strict=True):
        for name, table in own.items():
            write_tsv(table, path_of(f"sweeps/{sweep.sweep.name}/{name}.tsv"))
