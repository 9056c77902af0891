"""The columns that only a table's filter and its download have, in the form that the page's script reads."""

from collections.abc import Sequence
from typing import NamedTuple

from warpsweep.model.labels import Labels
from warpsweep.report.tables.cells import Cell, Table, axis_cell, axis_head


class ExtraColumns(NamedTuple):
    # Those that have a cell for each row come first.
    heads: list[dict[str, object]]
    rows: list[list[list[str]]]


def extra_columns(table: Table, labels: Labels | None = None) -> ExtraColumns:
    """The table's own, and one for each axis that its points' names hold."""
    labels = labels or Labels()
    params = [dict(pair for cell in row for pair in cell.params) for row in table.rows]
    varying: dict[Cell, Sequence[Cell]] = {
        axis_head(axis, labels): [axis_cell(axis, own.get(axis), labels) for own in params]
        for axis in dict.fromkeys(axis for own in params for axis in own)
    }
    varying |= {head: cells for head, cells in table.extra.items() if not isinstance(cells, Cell)}
    constants = [
        _head(head) | {"constant": _fields(cell)} for head, cell in table.extra.items() if isinstance(cell, Cell)
    ]
    rows = [[_fields(cells[place]) for cells in varying.values()] for place in range(len(table.rows))]
    return ExtraColumns([*map(_head, varying), *constants], rows)


def _head(head: Cell) -> dict[str, object]:
    return {"label": head.text, "name": head.exact or head.text, "unit": head.unit}


def _fields(cell: Cell) -> list[str]:
    return [cell.text, cell.plain, cell.exact][: 3 if cell.exact else 2 if cell.plain else 1]
