"""Units that stand above their number: in its column's heading, or in a title."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

import regex

from warpsweep.metrics import marks
from warpsweep.metrics.matching.labels import STATISTIC, unit_in_name
from warpsweep.metrics.matching.prefixes import PREFIX, WithoutPrefixes
from warpsweep.metrics.matching.titles import MAY_BE_TITLE, Section, indent_of, starts_a_section, title_unit

_LONGEST_LINE = 1000
_MOST_LINES_ABOVE = 10_000
# Rulers and empty lines, between a heading and its rows.
_MOST_RULERS = 3
# How far above the first number a title may be, in characters.
_REACH = 2**20

_STATISTIC_LINE = re.compile(rf"\s*{STATISTIC}[\s:=]+[0-9][0-9.]*\s*")
_CELL = re.compile(r"[^\s|,;]+")
_NUMERIC_CELL = re.compile(r"[-+]?\.?[0-9]")
# The names in a heading: words with their bracketed units, or whatever wider gaps or delimiters separate.
_HEADINGS = (
    re.compile(r"(?:[^\s|,;#]| (?=[^\s|,;]))+"),
    re.compile(r"[^\s|,;#(\[]+(?: ?[(\[][^()\[\]]*[)\]])?|[(\[][^()\[\]]*[)\]]"),
    re.compile(r"[^\s|,;#][^|,;#()\[\]]*[(\[][^()\[\]]*[)\]]|[^\s|,;#]+"),
)
# Searches backwards for a line that is no entry of a list: it has no digit, or ends with a colon or a word in brackets.
_BREAK = regex.compile(r"(?rm)^(?:[^0-9\n]*|[^\n]*(?::|(?:[(\[]|\bin )[^\W\d_][^0-9\n()\[\]]{0,30}[)\]]?[^\w\n]*) *)\n")
_FOR_ALL = regex.compile(r"(?rim)^\W*(?:note\W+)?all [a-z ]{0,30}s [a-z ]{0,30}\bin [^\n]{1,30}$")


class Headings:
    """Finds the marked unit above a number. Numbers are asked about in their order."""

    def __init__(self, text: str) -> None:
        self._text, self._lines = text, _Lines(text)
        self._bare: tuple[WithoutPrefixes, _Lines] | None = None

    def unit_above(self, start: int, end: int) -> str:
        text = self._text
        prefix = PREFIX.match(text, text.rfind("\n", max(0, start - _LONGEST_LINE), start) + 1)
        if not prefix or prefix.end() > start:
            return self._lines.unit_above(start, end)
        if self._bare is None or start < self._bare[0].start:
            bare = WithoutPrefixes(text, text.rfind("\n", 0, max(0, start - _REACH)) + 1)
            self._bare = bare, _Lines(bare.text)
        bare, lines = self._bare
        return lines.unit_above(bare.position(start), bare.position(end))


class _Lines:
    def __init__(self, text: str) -> None:
        self._text = text
        # Where the row that was last asked about starts, its number of cells, and its heading.
        self._last: tuple[int, int, str] = (-1, 0, "")
        # For each kind of line that is searched for: where it was last asked about, and the one above that.
        self._found: dict[regex.Pattern[str], tuple[int, regex.Match[str] | None]] = {}
        self._titles: dict[int, tuple[str, int]] = {}
        self._unit_for_all: str | None = None
        self._section: tuple[int, Section] | None = None

    def unit_above(self, start: int, end: int) -> str:
        text = self._text
        reach = max(0, start - _LONGEST_LINE)
        line_start = max(reach, text.rfind("\n", reach, start) + 1)
        line = text[line_start : end + _LONGEST_LINE].partition("\n")[0]
        if _STATISTIC_LINE.fullmatch(line):
            above = (own for _, own in self._lines_above(line_start, 20) if not _STATISTIC_LINE.fullmatch(own))
            title = next(above, "").rstrip()
            if title.endswith(":") and (unit := unit_in_name(title, takes_words=False)):
                return unit
        cells, unit = [cell.span() for cell in _CELL.finditer(line)], ""
        if (span := (start - line_start, end - line_start)) in cells and not _STATISTIC_LINE.fullmatch(line):
            unit = _unit_of_column(self._heading(line_start, len(cells)), len(cells), cells.index(span), span)
        if unit or text.startswith("%", end):
            return unit
        unit = self._unit_of_block(line_start, line, is_named=bool(re.search("[:=]", line[: span[0]])))
        return unit or self._unit_of_list(line_start, line) or self._unit_of_section(line_start, line, start)

    def _unit_of_section(self, line_start: int, line: str, position: int) -> str:
        """From a title that other paragraphs may part from the number."""
        if not (title := self._nearest(MAY_BE_TITLE, line_start, starts_a_section)):
            return ""
        if self._section is None or self._section[0] != title.start():
            self._section = title.start(), Section(title)
        section = self._section[1]
        if not section.unit or not section.covers(position, line):
            return ""
        columns = len(_CELL.findall(line))
        is_a_row = columns == len(_CELL.findall(section.first_line)) and _is_heading(section.title, columns)
        return "" if is_a_row else section.unit

    def _unit_of_list(self, start: int, line: str) -> str:
        """From the title of lines that are not indented under it, or from a sentence such as "All times are in ms"."""
        above = self._nearest(_BREAK, start)
        if above and above.end() not in self._titles:
            self._titles[above.end()] = self._title_of(above.end())
        unit, indent = self._titles[above.end()] if above else ("", 0)
        if unit and indent_of(line) >= indent:
            return unit
        if self._unit_for_all is None:
            sentence = self._nearest(_FOR_ALL, start)
            self._unit_for_all = title_unit(sentence[0]) if sentence else ""
        return self._unit_for_all

    def _title_of(self, list_start: int) -> tuple[str, int]:
        """Its unit, and the indentation below which a line has left the list. Rulers and names may come between."""
        first = self._text[list_start : list_start + _LONGEST_LINE].partition("\n")[0]
        for _, line in self._lines_above(list_start, _MOST_RULERS + 2):
            is_heading = _is_heading(line, len(_CELL.findall(first)))
            if (unit := "" if is_heading else title_unit(line)) or re.search(r"[0-9]|:\s*$", line):
                return unit, indent_of(first) if re.search(r"[^\W\d]", first) else 0
        return "", 0

    def _unit_of_block(self, start: int, line: str, *, is_named: bool) -> str:
        """A block also holds counts, so its title gives only a hint."""
        while (indent := indent_of(line)) and (title := self._nearest(_less_indented(indent), start)):
            start, line = title.start(), title[0].rstrip()
            is_title = line.endswith(":") or (is_named and not re.search("[0-9]", line))
            if is_title and (unit := unit_in_name(line, takes_words=False)):
                return marks.HINT_MARK + unit[1:]
        return ""

    def _nearest(
        self, kind: regex.Pattern[str], start: int, counts: Callable[[regex.Match[str]], bool] = bool
    ) -> regex.Match[str] | None:
        """The nearest such line above. Only the lines since the last question are searched."""
        asked, known = self._found.get(kind, (0, None))
        if asked > start:
            asked, known = 0, None
        line = next(filter(counts, kind.finditer(self._text, max(asked, start - _REACH), start)), known)
        self._found[kind] = (start, line)
        return line

    def _lines_above(self, start: int, most: int) -> Iterator[tuple[int, str]]:
        for _ in range(most):
            if not start:
                return
            end, start = start - 1, self._text.rfind("\n", 0, start - 1) + 1
            yield start, self._text[start : min(end, start + _LONGEST_LINE)]

    def _heading(self, row_start: int, columns: int) -> str:
        """The line of names above the rows. Rows are asked about in their order, so each is looked at once."""
        if self._last[:2] != (row_start, columns):
            self._last = (row_start, columns, self._find_heading(row_start, columns))
        return self._last[2]

    def _find_heading(self, row_start: int, columns: int) -> str:
        rulers = 0
        for start, line in self._lines_above(row_start, _MOST_LINES_ABOVE):
            if self._last[:2] == (start, columns):
                return self._last[2]
            cells = _CELL.findall(line)
            if any(map(_NUMERIC_CELL.match, cells)):
                if len(cells) != columns:
                    break
                rulers = 0
            elif re.search(r"[^\W\d_]", line):
                return line
            elif (rulers := rulers + 1) > _MOST_RULERS:
                break
        return ""


@lru_cache(maxsize=64)
def _less_indented(indent: int) -> regex.Pattern[str]:
    """Searches backwards, and passes over rulers."""
    return regex.compile(rf"(?rm)^[ \t]{{0,{indent - 1}}}(?=\S)(?=[^\w\n]{{0,200}}\w)[^\n]*$")


def _names(heading: str, columns: int) -> list[str]:
    """None unless there is one for each column."""
    splits = ([name[0].strip() for name in layout.finditer(heading)] for layout in _HEADINGS)
    return next((names for names in splits if len(names) == columns), [])


def _is_heading(line: str, columns: int) -> bool:
    """The unit of "size  time (ms)" is that of one column."""
    return line.rstrip().endswith((")", "]")) and bool(_names(line, columns))


@lru_cache(maxsize=1024)
def _unit_of_column(heading: str, columns: int, index: int, span: tuple[int, int]) -> str:
    if names := _names(heading, columns):
        return unit_in_name(names[index])
    # A line of units alone has none for some columns, and is aligned with the numbers.
    above = (name[0] for name in _HEADINGS[1].finditer(heading) if name.start() < span[1] and span[0] < name.end())
    return next((unit_in_name(name) for name in above if name[-1] in ")]"), "") if "  " in heading else ""
