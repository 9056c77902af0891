"""Named columns, and the CSV files that hold them."""

import csv
import io
import re
from collections.abc import Collection
from itertools import islice

from warpsweep.errors import suggest
from warpsweep.metrics import units
from warpsweep.metrics.matching.commas import AMBIGUOUS, VERSION
from warpsweep.metrics.matching.numbers import NOT_FINITE
from warpsweep.metrics.patterns import refuse_cut
from warpsweep.text import quoted

_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 200
_WITH_UNIT = re.compile(r"(.+?) ?[(\[]([^()\[\]]+)[)\]]")
_SPACES = re.compile("[ '\u2019\u00a0\u202f\u2009]")
_MARKED = re.compile(rf"-?[0-9](?:[0-9.,]|{_SPACES.pattern})*(?:[eE][-+]?[0-9]+)?")
_SPACED_GROUPS = re.compile(rf"-?[1-9][0-9]{{0,2}}(?:{_SPACES.pattern}[0-9]{{3}})+(?:[.,][0-9]+)?")
_ENGLISH = re.compile(r"-?(?:[0-9]+|[1-9][0-9]{0,2}(?:,[0-9]{3})+)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_GERMAN = re.compile(r"-?(?:[0-9]+|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)(?:,[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_NUMERIC = re.compile(
    rf"[-+]?(?:[0-9][0-9,_']*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)? ?([^\W\d][^\s\d]*|%)?|{NOT_FINITE}"
)

Record = dict[str, str]


def _name_and_unit(heading: str) -> tuple[str, str]:
    match = _WITH_UNIT.fullmatch(heading)
    return (match[1], match[2]) if match and units.may_be_unit(match[2]) else (heading, "")


def column_of(key: str, headings: Collection[str]) -> str | None:
    """`time` also finds "Time (ms)"."""
    if key in headings:
        return key
    wanted = _spelling(key.strip('"'))
    found = [name for name in headings if wanted in (_spelling(name), _spelling(_name_and_unit(name)[0]))]
    if len(found) > 1:
        raise ValueError(f"'{key}' may be the column '{found[0]}' or '{found[1]}'")
    return found[0] if found else None


def _spelling(name: str) -> str:
    return re.sub(r"[\s_]", "", name).casefold()


def is_numeric(cell: str) -> bool:
    """Whether a column that nothing names is a metric. Dates, versions and names are not."""
    match = _NUMERIC.fullmatch(cell)
    return match is not None and (match[1] in (None, "%", *units.DECIMAL) or units.is_known(match[1]))


def unit_of(heading: str) -> str:
    unit = _name_and_unit(heading)[1]
    return unit if units.is_known(unit) else ""


def without_repeated_unit(cell: str, heading: str) -> str:
    """nvidia-smi prints "50.5 W" under "power.draw [W]"."""
    match = _WITH_UNIT.fullmatch(heading)
    return cell.removesuffix(f" {match[2]}") if match else cell


def csv_records(text: str, needed: Collection[str]) -> list[Record]:
    """The header is the first line that has the needed columns, whichever delimiter that takes."""
    refuse_cut(text)
    try:
        delimiter, header_line = _find_header(text, needed)
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
        lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in islice(reader, header_line, None)]
    except csv.Error as error:
        raise ValueError(f"the CSV is cut short, or not valid ({error})") from None
    headings = unique(_without_empty_end(lines[0][1]))
    records = []
    for number, cells in lines[1:]:
        if not any(cells) or cells[0].startswith("#") or cells == lines[0][1]:
            continue
        if len(cells) < len(headings) or any(cells[len(headings) :]):
            raise ValueError(
                f"line {number} of the CSV has {len(cells)} fields, and its header {len(headings)}: "
                f"{quoted(delimiter.join(cells))}"
            )
        records.append({name: cell for name, cell in zip(headings, cells, strict=False) if name})
    return _with_plain_numbers(records, delimiter)


def _find_header(text: str, needed: Collection[str]) -> tuple[str, int]:
    head = "\n".join(text.split("\n", _MOST_TITLE_LINES)[:_MOST_TITLE_LINES])
    candidates = [
        (delimiter, number, [cell.strip() for cell in cells])
        for delimiter in _DELIMITERS
        for number, cells in enumerate(csv.reader(io.StringIO(head), delimiter=delimiter, skipinitialspace=True))
    ]

    def fit(candidate: tuple[str, int, list[str]]) -> tuple[int, int, int]:
        _, number, cells = candidate
        return sum(column_of(key, set(cells)) is not None for key in needed), -number, len(cells)

    if not candidates:
        raise ValueError("there is no table")
    delimiter, number, cells = max(candidates, key=fit)
    if missing := [key for key in needed if column_of(key, set(cells)) is None]:
        raise ValueError(f"there is no column '{missing[0]}'. {suggest(missing[0], cells[:50])}".rstrip(". "))
    return delimiter, number


def _without_empty_end(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def unique(headings: list[str]) -> list[str]:
    seen = set()
    for name in filter(None, headings):
        if name in seen:
            raise ValueError(f"two columns are named '{name}'")
        seen.add(name)
    return headings


def _with_plain_numbers(records: list[Record], delimiter: str) -> list[Record]:
    """A sure decimal comma settles 1,234 and 1.234 in the whole file."""
    cells = {cell for record in records for cell in record.values() if _MARKED.fullmatch(cell)}
    plain = {cell: _SPACES.sub("", cell) if _SPACED_GROUPS.fullmatch(cell) else cell for cell in cells}
    sure = [cell for cell in sorted(plain.values()) if bool(_ENGLISH.fullmatch(cell)) != bool(_GERMAN.fullmatch(cell))]
    with_point = [cell for cell in sure if _ENGLISH.fullmatch(cell)]
    # With commas between the fields, "3,3" is more likely a pair, and it stays one as a label.
    with_comma = [cell for cell in sure if _GERMAN.fullmatch(cell) and delimiter != ","]
    if with_point and with_comma:
        raise ValueError(f"the CSV has a decimal point in '{with_point[0]}', and a decimal comma in '{with_comma[0]}'")
    for cell, text in plain.items():
        if with_comma and _GERMAN.fullmatch(text):
            plain[cell] = text.replace(".", "").replace(",", ".")
        elif with_point and _ENGLISH.fullmatch(text) and not AMBIGUOUS.fullmatch(text.lstrip("-")):
            plain[cell] = text.replace(",", "")
    if any(AMBIGUOUS.fullmatch(text.lstrip("-")) for text in plain.values()):
        records = _without_thousands(records, set(with_point), by_row=delimiter != ";")
    return [{name: plain.get(cell, cell) for name, cell in record.items()} for record in records]


def _without_thousands(records: list[Record], with_point: set[str], *, by_row: bool) -> list[Record]:
    """A point may be a version's, so it settles only its own column and row. Semicolons suggest decimal commas."""
    columns = {name for record in records for name, cell in record.items() if cell in with_point}
    measured = [name for name in columns if by_row and not VERSION.search(name)]

    def is_grouped(name: str, record: Record) -> bool:
        is_settled = name in columns or any(record[own] in with_point for own in measured)
        return is_settled and AMBIGUOUS.fullmatch(record[name].lstrip("-")) is not None

    return [
        {name: cell.replace(",", "") if is_grouped(name, record) else cell for name, cell in record.items()}
        for record in records
    ]
