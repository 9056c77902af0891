"""A table and its rows. Cells are numbers, truth values and text as such, and None where missing or empty."""

from collections.abc import Mapping
from typing import NamedTuple

from warpsweep.model.tables import Columns
from warpsweep.units import Value

Cell = Value | None
Cells = dict[str, Cell]


class Row(NamedTuple):
    params: Mapping[str, Value]
    # In the order of the table's columns.
    cells: tuple[Cell, ...]


class Table(NamedTuple):
    name: str
    axes: list[str]
    rows: list[Row]
    # The axes that are a row's, each with its name among `axes`.
    row_columns: Mapping[str, str] = {}


def row_of(columns: Columns, params: Mapping[str, Value], cells: Mapping[str, Cell]) -> Row:
    return Row(params, tuple([None if cell == "" else cell for cell in map(cells.get, columns)]))
