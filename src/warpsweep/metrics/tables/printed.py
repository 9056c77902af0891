"""Tables that a program prints in columns under a header."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from warpsweep.metrics import units
from warpsweep.metrics.matching.commas import AMBIGUOUS, VERSION, groups_digits, stated_comma
from warpsweep.metrics.matching.gaps import FAILURE, is_count
from warpsweep.metrics.matching.labels import is_statistic
from warpsweep.metrics.matching.numbers import SCALES
from warpsweep.metrics.patterns import NO_NUMBER, all_matches, refuse_cut
from warpsweep.metrics.tables.cells import PLAIN, is_blank
from warpsweep.metrics.tables.columns import Record, column_of, is_numeric, unique
from warpsweep.text import quoted

_WORD = re.compile(r"\S+")
_PHRASE = re.compile(r"\S+(?: \S+)*")
# How a header may fall into names. The number of cells decides, and then the later one.
_NAMES = (_WORD, re.compile(r"\S+(?: +[(\[]\S*)?"), re.compile(r"\S+(?:(?<![)\]]) \S+)*"), _PHRASE)
_NUMBER = re.compile(r"[-+]?\.?[0-9]")
_ERROR = re.compile(r"(?<=[\w%]) *(?:\u00b1|\+/?-) *[0-9.]+(?:e[-+]?[0-9]+)?%?")
_FOOTNOTE = re.compile(r"(?<=[0-9])[*\u2020]+(?!\S)|^ *(?:\*|-?>)(?= +[0-9])")
# After an empty line and this many other lines, a table has ended.
_MOST_LINES_APART = 20


class _Cell(NamedTuple):
    text: str
    start: int
    end: int


def _split(line: str, cell: re.Pattern[str] = _WORD) -> list[_Cell]:
    # A bar parts cells as a wide gap does, and keeps their places.
    return [_Cell(found[0], *found.span()) for found in cell.finditer(line.replace("|", "\t"))]


def _layouts(header: str) -> dict[int, list[_Cell]]:
    title = re.sub(r"^[\s#]+", lambda start: " " * len(start[0]), header)
    return {len(names): names for names in (_split(title, name) for name in _NAMES)}


def _is_number(text: str) -> bool:
    return bool(_NUMBER.match(text) or NO_NUMBER.fullmatch(text))


def _is_value(text: str) -> bool:
    """A date or a time of day is none."""
    return is_numeric(text) or is_blank(text)


def _is_label(text: str) -> bool:
    """Whether a first cell is numeric, which 64x64 is too."""
    return _is_value(text) or re.fullmatch("[0-9]+(?:x[0-9]+)+", text) is not None


def _with_units(cells: list[_Cell]) -> list[_Cell]:
    """Joins each unit to its number."""
    joined: list[_Cell] = []
    for cell in cells:
        is_unit = units.may_be_unit(cell.text) or cell.text in ("%", *units.PREFIXES, *SCALES)
        if joined and is_unit and _NUMBER.match(joined[-1].text) and joined[-1].text[-1].isdecimal():
            joined[-1] = _Cell(f"{joined[-1].text} {cell.text}", joined[-1].start, cell.end)
        else:
            joined.append(cell)
    return joined


def _without_errors(line: str) -> str:
    """Of "1.5 +/- 0.1 ms" and "1.5 ms +/- 20 us", 1.5 ms is left. The other cells keep their places."""
    line = _FOOTNOTE.sub(lambda mark: " " * len(mark[0]), line)
    for error in _ERROR.finditer(line):
        end = error.end()
        if line[error.start() - 1].isalpha() and (unit := re.match(r" ?(\S+)", line[end:])):
            end += unit.end() * units.is_known(unit[1])
        line = line[: error.start()] + " " * (end - error.start()) + line[end:]
    return line


def _by_place(cells: Sequence[_Cell], names: Sequence[_Cell]) -> Record | None:
    """If each cell stands under one name of its own."""
    record = {}
    for cell in cells:
        above = [name.text for name in names if name.start < cell.end and cell.start < name.end]
        if len(above) != 1 or above[0] in record:
            return None
        record[above[0]] = cell.text
    return record


def _by_order(cells: Sequence[_Cell], names: Sequence[_Cell]) -> Record:
    return dict(zip(unique([name.text for name in names]), (cell.text for cell in cells), strict=False))


class _Table:
    def __init__(self, header: str) -> None:
        self._header, self._layouts = header, _layouts(header)
        # The latest row that has a cell in each column.
        self._model: Record = {}
        self._units: list[_Cell] = []

    def records(self, lines: Sequence[str], axes: Collection[str]) -> Iterator[Record]:
        has_begun, is_after_gap, apart = False, False, 0
        messages = set[str]()
        for number, line in enumerate(lines):
            # A log repeats its messages with other numbers.
            if (shape := re.sub("[0-9]", "0", line)) in messages and not is_after_gap:
                continue
            words = [cell.text for cell in _split(line)]
            is_after_gap = is_after_gap or (has_begun and not words)
            if not words or words[0].startswith("#") or not re.search(r"\w", line):
                self._units = self._units if has_begun else self._units or _units_in(line)
            elif not has_begun and (found := _units_in(line)):
                self._units = found
            elif record := self._row(line, lines[number + 1 : number + 2], is_after_gap, apart > 0):
                has_begun, is_after_gap, apart = True, False, 0
                yield self._in_units(record, axes)
            elif apart >= _MOST_LINES_APART or (
                is_after_gap and _is_another_header(line, lines[number + 1 : number + 4])
            ):
                return
            else:
                if not apart:
                    self._refuse_a_row(line, words, is_after_gap)
                apart += is_after_gap
                messages.update([shape] if has_begun and not _NUMBER.match(words[0]) else [])

    def _row(self, line: str, following: Sequence[str], is_after_gap: bool, is_apart: bool) -> Record | None:
        if is_count(line) and not (self._model and following and _NUMBER.match(following[0].lstrip())):
            return None
        record = self._whole_row(plain := _without_errors(line))
        if record and self._is_row(record, plain, is_after_gap):
            self._model = record
            return record
        if is_apart or FAILURE.search(line):
            return None
        # A last line without its end may be cut short.
        return self._with_remark(plain) or (self._with_empty_cells(plain) if following else None)

    def _whole_row(self, line: str) -> Record | None:
        words = _split(line)
        phrases = _split(line, _PHRASE)
        has_spaced_label = phrases[1:] and all(is_numeric(cell.text) or not _is_number(cell.text) for cell in phrases)
        for cells in (joined := _with_units(words), words, phrases if has_spaced_label else words):
            names = self._layouts.get(len(cells) - 1)
            # pandas prints an index before the first name, and ends each column with its name.
            has_index = names and cells[0].end < names[0].start
            if names and has_index and (len(cells) not in self._layouts or self._is_right_aligned(cells[1:], names)):
                return _by_order(cells[1:], names)
            if names := self._layouts.get(len(cells)):
                is_unit_last = cells is words and joined[-1] != words[-1] and "unit" not in names[-1].text.lower()
                return None if is_unit_last else _by_order(cells, names)
        return None

    def _is_right_aligned(self, cells: Sequence[_Cell], names: Sequence[_Cell]) -> bool:
        return self._header.startswith(" ") and [cell.end for cell in cells] == [name.end for name in names]

    def _is_row(self, record: Record, line: str, is_after_gap: bool) -> bool:
        numbers = sum(map(_is_number, record.values()))
        if not numbers or is_after_gap:
            return bool(numbers) and self._is_like_the_model(record)
        if 2 * (numbers + sum(map(is_blank, record.values()))) >= len(record):
            return True
        is_aligned = _by_place(_split(line, _PHRASE), self._layouts[len(record)]) == record
        return is_aligned or (self._is_like_the_model(record) and not line.split()[0].endswith(":"))

    def _is_like_the_model(self, record: Record) -> bool:
        """Whether it has numbers in the same columns as the rows before it."""
        kinds = [_is_label, *[_is_value] * len(record)]
        return bool(self._model) and all(
            name in self._model and kind(cell) == kind(self._model[name])
            for kind, (name, cell) in zip(kinds, record.items(), strict=False)
        )

    def _names(self) -> list[list[_Cell]]:
        counts = [len(self._model)] if self._model else sorted(self._layouts)
        return [self._layouts[count] for count in counts]

    def _with_remark(self, line: str) -> Record | None:
        """As in "32 2.5 *" and "32 2.5 <- best"."""
        cells = _with_units(_split(line))
        for names in self._names():
            if len(cells) > len(names) and not _is_number(cells[len(names)].text):
                record = _by_order(cells, names)
                if self._is_like_the_model(record) if self._model else all(map(is_numeric, record.values())):
                    return record if is_numeric(cells[len(names) - 1].text) or is_numeric(cells[0].text) else None
        return None

    def _with_empty_cells(self, line: str) -> Record | None:
        cells = _with_units(_split(line))
        if len(cells) < 2 or not any(is_numeric(cell.text) for cell in cells[1:]):
            return None
        for names in self._names():
            lacks_only_words = self._model and not any(map(_is_value, list(self._model.values())[len(cells) :]))
            record = _by_order(cells, names) if lacks_only_words else _by_place(cells, names)
            if record and len(cells) < len(names) and (not self._model or self._is_like_the_model(record)):
                return dict.fromkeys(unique([name.text for name in names]), "") | record
        return None

    def _refuse_a_row(self, line: str, words: list[str], is_after_gap: bool) -> None:
        """Any other line is a message."""
        columns = max(self._layouts)
        if _is_a_failed_row(words, columns) and (not is_after_gap or len(words) <= columns or "  " in line.strip()):
            raise ValueError(f"the row {quoted(line)} has a failure in the place of its numbers")
        cells = [cell.text for cell in _with_units(_split(_without_errors(line)))]
        numbers = sum(map(is_numeric, cells))
        is_row = all(map(_is_number, cells)) or (is_numeric(cells[0]) and 2 * numbers > len(cells))
        if is_row and not is_count(line):
            raise ValueError(
                f"the line {quoted(line)} does not fit the header {quoted(self._header)}. Give the rows a 'pattern'"
            )

    def _in_units(self, record: Record, axes: Collection[str]) -> Record:
        """With the units that a line of their own gives."""
        if not self._units:
            return record
        names = self._layouts[len(record)]
        below = _by_order(self._units, names) if len(self._units) == len(names) else _by_place(self._units, names)
        if below is None:
            raise ValueError(f"the units under {quoted(self._header)} fit no columns. Give the rows a 'pattern'")
        labels = {column_of(axis, record) for axis in axes}
        return record | {
            name: f"{record[name]} {unit}"
            for name, unit in below.items()
            if name not in labels and units.may_be_unit(unit) and _NUMBER.match(record[name])
            if not units.may_be_unit(re.sub(r"^[-+0-9.,eE]+ ?", "", record[name]))
        }


def _units_in(line: str) -> list[_Cell]:
    """The cells of a line such as "(B) (us) (GB/s)", without their brackets."""
    cells = _split(re.sub(r"^[\s#]+", lambda start: " " * len(start[0]), line))
    bare = [cell._replace(text=cell.text.strip("()[]")) for cell in cells]
    known = [cell for cell in bare if units.may_be_unit(cell.text)]
    is_bracketed = all(cell.text[0] in "([-%" for cell in cells)
    if any(_NUMBER.match(cell.text) for cell in bare) or all(is_statistic(cell.text) for cell in known):
        return []
    return bare if is_bracketed or 2 * len(known) >= len(cells) else []


def _is_another_header(line: str, below: Sequence[str]) -> bool:
    """Names without a colon, as many as the line below them has cells."""
    row = next((_with_units(_split(own)) for own in below if re.search(r"\w", own)), [])
    is_names = ":" not in line and not any(_is_number(cell.text) for cell in _split(line))
    return is_names and len(row) > 1 and not {len(row), len(row) - 1}.isdisjoint(_layouts(line).keys() - {1})


def _is_a_failed_row(cells: list[str], columns: int) -> bool:
    """Unlike a message between the rows, it starts with a number, or has only a label before the failure."""
    if PLAIN.fullmatch(cells[0]):
        return FAILURE.search(" ".join(cells[: columns + 3])) is not None
    return 1 < len(cells) <= columns and any(found[0] == cells[-1] for found in FAILURE.finditer(" ".join(cells)))


def printed_records(header: str, text: str, axes: Collection[str]) -> Iterator[Record]:
    """The rows below each line that `header` matches, up to the header of another table."""
    refuse_cut(text)
    starts = sorted({text.rfind("\n", 0, match.end()) + 1 for match in all_matches(header, text)})
    for start, end in zip(starts, [*starts[1:], len(text)], strict=False):
        first, *lines = text[start:end].split("\n")
        records = list(_Table(first).records(lines, axes))
        yield from _with_settled_commas(records, stated_comma(header))


def _with_settled_commas(records: Sequence[Record], stated: str | None) -> Iterator[Record]:
    @cache
    def is_grouped(column: str) -> bool:
        return groups_digits(record.get(column, "") for record in records)

    def settled(name: str, record: Record) -> str:
        if not AMBIGUOUS.fullmatch(record[name].partition(" ")[0]):
            return record[name]
        row = (cell for own, cell in record.items() if not VERSION.search(own))
        comma = stated if stated is not None else "" if is_grouped(name) or groups_digits(row) else ","
        return record[name].replace(",", comma)

    return ({name: settled(name, record) for name in record} for record in records)
