"""ncu's CSV, as launches. The raw page has a row for each launch; the other layouts, for each launch and metric."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from warpsweep.text import Text, lines_of

_HEADER = re.compile(r'(?:"?ID"?([,;\t]) ?"?Process ID|"?Process ID"?([,;\t]) ?"?Process Name)')
_ROW = re.compile(r' ?"?[0-9]+ ?"?[,;\t]')
_UNITS = re.compile(r'(?:"")?[,;\t]')
_ERROR_PREFIXES = ("==ERROR==", "==WARNING== No kernels")
CAPABILITY = "device__attribute_compute_capability_major"


class Cell(NamedTuple):
    metric: str
    unit: str
    printed: str


@dataclass
class Launch:
    kernel: str
    line: int
    # More than one under --print-summary, whose cells are averages.
    count: int
    cells: list[Cell]


@dataclass
class _Table:
    """Each header starts one, since the output of several processes may be in one file."""

    line: int
    delimiter: str
    columns: list[str]
    units: list[str] = field(default_factory=list)
    # `--print-details all` puts small tables of other things between the rows.
    inner_width: int = 0

    def launch(self, number: int, values: list[str]) -> tuple[object, Launch]:
        """What tells a launch from the next, and this row's part of it."""
        row = dict(zip(self.columns, values, strict=False))
        value = "Average" if "Average" in self.columns else "Metric Value"
        is_raw = "Metric Name" not in self.columns
        # The details page leaves out the columns of rules, which come last.
        needed = self.columns if is_raw else ("Kernel Name", "Metric Name", "Metric Unit", value)
        count = row.get("Invocations", "1").replace(",", "").replace(".", "")
        if not all(column in row for column in needed) or not re.fullmatch(r"[1-9][0-9]{0,11}", count):
            raise ValueError(f"The row on line {number:,} is cut short or damaged.")
        if is_raw:
            if len(self.units) != len(self.columns):
                raise ValueError(f"The header on line {self.line:,} has no row of units under it.")
            key: object = number
            cells = list(map(Cell, self.columns, self.units, values))
        else:
            identity = ("ID",) if "ID" in row else ("Kernel Name", "Block Size", "Grid Size", "Device")
            key = (self.line, row.get("Process ID"), *map(row.get, identity))
            cells = [Cell(row["Metric Name"], row["Metric Unit"], row[value])]
            # The raw page has this as a metric.
            if major := re.match(r"[0-9]+", row.get("CC", "")):
                cells.append(Cell(CAPABILITY, "", major[0]))
        return key, Launch(row.get("Kernel Name", "unnamed"), number, int(count), cells)


class Launches:
    """Raises ValueError at a row that cannot be read."""

    def __init__(self, text: Text) -> None:
        self._text = text
        self.error_line = ""
        self.has_header = False

    def __iter__(self) -> Iterator[Launch]:
        for _, parts in groupby(self._parts(), key=lambda part: part[0]):
            _, launch = next(parts)
            cells = {cell[:2]: cell for cell in launch.cells}
            for _, part in parts:  # noqa: B031 - goes on after the first
                for cell in part.cells:
                    cells.setdefault(cell[:2], cell)
            yield Launch(launch.kernel, launch.line, launch.count, list(cells.values()))

    def _parts(self) -> Iterator[tuple[object, Launch]]:
        table = None
        for number, line in enumerate(lines_of(self._text), 1):
            try:
                if line.startswith(_ERROR_PREFIXES):
                    self.error_line = self.error_line or line
                elif header := _HEADER.search(line):
                    delimiter = header[1] or header[2]
                    table, self.has_header = _Table(number, delimiter, _split(line[header.start() :], delimiter)), True
                elif table and _ROW.match(line):
                    values = _split(line, table.delimiter)
                    if len(values) != table.inner_width or len(values) >= len(table.columns):
                        yield table.launch(number, values)
                elif table and not table.units and _UNITS.match(line):
                    table.units = _split(line, table.delimiter)
                elif table and line.startswith('"'):
                    table.inner_width = len(_split(line, table.delimiter))
            except csv.Error:
                raise ValueError(f"The row on line {number:,} is cut short or damaged.") from None


def _split(line: str, delimiter: str) -> list[str]:
    # A rule's advice may go on in the next line, so an open quote is a fault only where the text stops.
    rows = csv.reader([line.rstrip("\n")], delimiter=delimiter, skipinitialspace=True, strict=not line.endswith("\n"))
    return [value.strip() for value in next(rows)]
