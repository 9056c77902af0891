"""Tables as TSV and CSV."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from warpsweep.export.rows import Cell, Row, Table
from warpsweep.model.tables import TABLES, Columns, axis_column, place_of_axes
from warpsweep.store.files import replacing
from warpsweep.units import as_text

# What a spreadsheet would compute or run. A plain flag such as -O3 is left as typed.
_FORMULA = re.compile(r"\s*(?:=|[-+@].*[(|!])", re.DOTALL)
_NEEDS_QUOTES = re.compile(r'[\t\n\r"]')
_DEVICE = ("gpu_model", "driver")


def write_tsv(table: Table, path: Path) -> None:
    """A cell with a tab, a quote or a line break is quoted, as pandas, R and spreadsheets expect."""
    columns, rows = TABLES[table.name], table.rows
    if table.name == "scaling":
        places = [list(columns).index(name) for name in _DEVICE]
        if not any(row.cells[place] for row in rows for place in places):
            columns, rows = _without(_DEVICE, columns, rows)
    with replacing(path, unless_same=True) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(_lines(columns, table.axes, rows, "\t", cell_text))


def csv_lines(columns: Columns, axes: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    return _lines(columns, axes, rows, ",", _csv_text)


def _without(names: Collection[str], columns: Columns, rows: Iterable[Row]) -> tuple[Columns, list[Row]]:
    places = [place for place, name in enumerate(columns) if name not in names]
    kept = {name: kind for name, kind in columns.items() if name not in names}
    return kept, [Row(row.params, tuple(row.cells[place] for place in places)) for row in rows]


def _lines(
    columns: Columns, axes: Sequence[str], rows: Iterable[Row], separator: str, spell: Callable[[Cell], str]
) -> Iterator[str]:
    names, place = list(columns), place_of_axes(columns)
    names[place:place] = [axis_column(axis, columns) for axis in axes]
    yield separator.join(map(spell, names)) + "\n"
    # Most cells repeat a few texts.
    text_of = lru_cache(maxsize=4096, typed=True)(spell)
    for params, cells in rows:
        every = (*cells[:place], *map(params.get, axes), *cells[place:])
        yield separator.join([str(cell) if type(cell) is float else text_of(cell) for cell in every]) + "\n"


def cell_text(value: Cell) -> str:
    # Not the csv module: before Python 3.13 it leaves a carriage return unquoted, which splits the row.
    if not isinstance(value, str):
        return "" if value is None else as_text(value)
    text = f"'{value}" if _FORMULA.match(value) else value
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _csv_text(value: Cell) -> str:
    """With quotes also around what spreadsheets split a CSV at."""
    text = cell_text(value)
    return f'"{text}"' if ("," in text or ";" in text) and text[0] != '"' else text
