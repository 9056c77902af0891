"""Units that do not simply follow their number: in its label, above its column, or after a list of numbers."""

import re
from collections.abc import Iterator
from functools import lru_cache

import regex

from warpsweep.metrics import units
from warpsweep.metrics.matching.numbers import SCALES, unit_at

_LONGEST_LABEL = 200
_LONGEST_LINE = 1000
_MOST_LINES_ABOVE = 10_000
# Rulers and empty lines, between a heading and its rows.
_MOST_RULERS = 3

_NAME = r"[^\W\d_]+(?:(?: ?/ ?| per )[^\W\d_]+)*"
_STATISTIC = r"(?i:min|max|avg|average|mean|median|p[0-9.]+|[0-9.]+th(?: percentile)?|std|std?dev|total|sum|best|per)"
# As in "lat (usec): min=2, max=300, avg=".
_STATISTICS = re.compile(rf"(?:[\s:=,]+{_STATISTIC}(?:[\s:=]+[0-9][0-9.]*[k%]?)?)+$")
_STATISTIC_LINE = re.compile(rf"\s*{_STATISTIC}[\s:=]+[0-9][0-9.]*\s*")
_SEPARATOR = " \t:=.|\"'*"
_BRACKETED = re.compile(rf"[(\[] *(?:[^()\[\]]*, *)?(?:in )?({_NAME}) *[)\]]$")
_LAST_WORD = re.compile(rf"(?<![\w/])(?<!per )(?P<in>in )?(?P<unit>{_NAME})$")
_NAME_PARTS = re.compile(r"[_.-]|(?<=[a-z]{3})(?=[A-Z])")
_AFTER_A_NUMBER = re.compile(r"(?<![\w.])(?<![0-9]:)[0-9.]+ ?$")
# The unit of the number before it.
_TAKEN_WORD = re.compile(r"(?<![\w.])(?<![0-9]:)[0-9.]+[kKMG]?(?: [^\W\d_]+|[^\W\d_]+/\w+)$")
_OF_TIME = re.compile(r"(?i)(?:time|elapsed|latency|duration|wall|total|avg|mean|median|min|max|\bt) ?$")
# These are more often a variable, a statistic or the quantity's own name.
_NO_UNIT = re.compile(r"(?i).|min|second|day|flops?|ops")

# What may stand between a number and its unit: the rest of a list or a range, an error, or the kind of time.
_BETWEEN = re.compile(
    r"(?: ?/ ?-?[0-9][0-9.]*)+|[-\u2013][0-9.]+|(?: ?(?:\u00b1|\+/?-) ?| ?\()[0-9.]+(?:e-?[0-9]+)?%?\)?"
    r"|(?:,? +-?[0-9][0-9.]*)*[)\]]| (?i:cpu|wall|wall[- ]?clock|elapsed|total)(?= )"
)
_NEXT_WORD = re.compile(r" ?((?:(?:milli|micro|nano)[- ])?[^\W\d_]+)(?![\w-]| ?[:=])")
_DIVISOR = re.compile(r"/(?!\w+ ?[:=])")
# In a cell or a JSON field of its own.
_NEXT_CELL = re.compile(rf'(?:[ \t|,;]+|, ?"(?:time_)?units?": ?")({_NAME})(?:["\s]*(?:[|;}}]|$)|",|,\S)')
_CELL_BEFORE = re.compile(rf"[^\d\s.](?:\s{{2,}}|\s*\|\s*)({_NAME})[\s|]+$")
_SPACED_PREFIX = re.compile(rf" (?:([kKMGT])|((?i:{'|'.join(SCALES)})))(?= )")

_VALUE = r"-?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?[kKMG]?"
# In "0.012 ms/step 84", the last number has neither a unit nor a name, unless the word before it is its name.
_FIELD = re.compile(rf" +(?P<name>[^\W\d_]+(?:/[^\W\d_]+)?)(?P<colon>:)? +{_VALUE}(?![^\s,;|)])(?! +-?[0-9]| ?%)")
_PAIR_AND_NAME = re.compile(r"[0-9] [^\W\d]\S* $")
_ONLY_PAIRS = re.compile(rf"(?:.*\s)?[^\W\d]\S* {_VALUE}(?:/[0-9]+)?(?: [^\W\d]\S* {_VALUE}){{2,}}\s*")
_OWN_NAME = re.compile(r"([^\W\d][\w/]*)[\s:=]+$")
_NAME_AFTER_A_PAIR = re.compile(rf"(?<!\S)([^\W\d]\w*) {_VALUE} ([^\W\d_]+) $")
_PER_SECOND = re.compile(r"(?i)[a-z](?:/|[ _]per[ _])(?:s|sec|second)\s*[:=]\s*$")

_CELL = re.compile(r"[^\s|,;]+")
_NUMERIC_CELL = re.compile(r"[-+]?\.?[0-9]")
# The names in a heading: words with their bracketed units, or whatever wider gaps or delimiters separate.
_HEADINGS = (
    re.compile(r"(?:[^\s|,;#]| (?=[^\s|,;]))+"),
    re.compile(r"[^\s|,;#(\[]+(?: ?[(\[][^()\[\]]*[)\]])?|[(\[][^()\[\]]*[)\]]"),
    re.compile(r"[^\s|,;#][^|,;#()\[\]]*[(\[][^()\[\]]*[)\]]|[^\s|,;#]+"),
)


@lru_cache(maxsize=4096)
def unit_in_name(name: str, *, takes_words: bool = True) -> str:
    """The marked unit of a label, a key or a heading, such as "time (ms)", "time_ms" or "Rate MB/s"."""
    name = name[-_LONGEST_LABEL:].rstrip(_SEPARATOR)
    if bracketed := _BRACKETED.search(name):
        return _in_brackets(bracketed[1], name[: bracketed.start()])
    if word := _LAST_WORD.search(name):
        quantity, slash, divisor = word["unit"].partition("/")
        unit = divisor if slash and _OF_TIME.search(quantity) else word["unit"]
        is_sure = word["in"] or unit != word["unit"]
        is_taken = "/" not in unit and _AFTER_A_NUMBER.search(name, 0, word.start())
        if not is_taken and (is_sure or (takes_words and not _NO_UNIT.fullmatch(unit))) and units.may_be_unit(unit):
            return units.HINT_MARK + unit
    *others, last = _NAME_PARTS.split(name.rpartition(" ")[2])
    # The capitals of bw_Gbps are the unit's own, and those of TIME_MS and sizeMb are not.
    if others and name.endswith(f"_{last}") and not last.isupper() and not last.islower() and units.is_known(last):
        return units.HINT_MARK + last
    others, last = [part.lower() for part in others], last.lower()
    if others[1:] and others[-1] == "per":
        last = f"{others[-2]}/{last}"
    elif others and last in ("s", "sec") and (others[-1].endswith("s") or units.may_be_unit(others[-1])):
        last = f"{others[-1]}/s"
    elif not others or (last != "s" and _NO_UNIT.fullmatch(last)):
        return ""
    return units.HINT_MARK + last if units.may_be_unit(last) else ""


def is_statistic(name: str) -> bool:
    return re.fullmatch(_STATISTIC, name) is not None


def _in_brackets(unit: str, label: str) -> str:
    # GNU time's kbytes have 1024 bytes.
    if unit == "kbytes" and "resident set" in label:
        return units.LABEL_MARK + "KiB"
    is_plural = unit == "s" and label[-1:].isalpha()
    if (is_plural or unit.lower() in ("min", "second")) and not _OF_TIME.search(label):
        return ""
    if unit.lower() == "min":
        return units.HINT_MARK + "min"
    if units.is_known(unit) and len(unit) > 1:
        return units.LABEL_MARK + unit
    return units.HINT_MARK + unit if units.may_be_unit(unit) else ""


def unit_around(line: str, start: int, end: int) -> str:
    """The marked unit of a number that no known unit follows."""
    if line.startswith("maxresident", end):
        return units.HINT_MARK + "KiB"
    word = _NEXT_WORD.match(line, end)
    # A known one that was not taken labels the next number, unless an unknown divisor follows it.
    is_free = word and (_DIVISOR.match(line, word.end()) or not units.is_known(word[1]))
    if word and is_free and units.may_be_unit(name := re.sub("[- ]", "", word[1])):
        return units.HINT_MARK + name
    if prefix := _SPACED_PREFIX.match(line, end):
        rate = (prefix[1] or SCALES[prefix[2].lower()]) + (following := unit_at(line, prefix.end())[0])
        if ("/" in following or units.direction(None, following) == "higher") and units.is_known(rate):
            return units.HINT_MARK + rate
    if (rest := _BETWEEN.match(line, end)) and (unit := unit_at(line, rest.end())[0]):
        return units.HINT_MARK + unit
    before = line[max(0, start - _LONGEST_LABEL) : start]
    cell = _NEXT_CELL.match(line, end) or _CELL_BEFORE.search(before)
    if cell and units.is_known(cell[1]) and (cell[1] == "s" or not _NO_UNIT.fullmatch(cell[1])):
        return units.HINT_MARK + cell[1]
    return _unit_of_label(before)


def _unit_of_label(before: str) -> str:
    if (pair := _NAME_AFTER_A_PAIR.search(before)) and not units.is_known(pair[1]):
        return unit_in_name(pair[2])
    # The other numbers of "min/avg/max (ms): 1/2/3" share the label.
    before = re.sub(r"(?<![\w.])(?:[0-9.]+ ?/ ?)+$", "", before)
    label = before.rstrip(_SEPARATOR)
    is_named = bool(re.search("[:=]", before[len(label) :]))
    if not is_named and _AFTER_A_NUMBER.search(_BRACKETED.sub("", label)):
        return ""
    if unit := unit_in_name(label, takes_words=is_named or not _TAKEN_WORD.search(label)):
        return unit
    statistics = _STATISTICS.search(label)
    return unit_in_name(label[: statistics.start()], takes_words=False) if statistics else ""


def is_per_second(before: str) -> bool:
    """As in "Transfer/sec: 12.5MB"."""
    return _PER_SECOND.search(before[-_LONGEST_LABEL:]) is not None


def may_name_next(line: str, start: int, end: int) -> bool:
    """Whether the unit after a number may instead be the name of a later number, which has no unit of its own."""
    position = end
    while field := _FIELD.match(line, position):
        is_usual_name = field["colon"] or "/" in field["name"] or units.direction(None, field["name"]) == "higher"
        if not is_usual_name and not (position == end and _is_among_pairs(line, start)):
            return False
        position = field.end()
        if not unit_at(line, position)[0] and not re.match(r" +\w+/\w+(?![\w:=])", line[position:]):
            return True
    return position > end and re.match(r" +\w+/\w+ +[0-9]", line[position:]) is not None


def _is_among_pairs(line: str, start: int) -> bool:
    """As in "step 5 fwd 0.012 ms 84", which has nothing but names and their numbers."""
    return bool(_PAIR_AND_NAME.search(line, 0, start) and _ONLY_PAIRS.fullmatch(line))


def unit_or_name(line: str, start: int, word: str, *, is_spelled: bool) -> str:
    """The marked unit of a number after which stands a word for which `may_name_next` holds."""
    before = line[max(0, start - _LONGEST_LABEL) : start]
    name = _OWN_NAME.search(before)
    if name is None or (
        "/" not in name[1] and _AFTER_A_NUMBER.search(before, 0, name.start()) and units.is_known(name[1])
    ):
        return units.HINT_MARK + word
    if own := _unit_of_label(before):
        return own
    is_time_for_each = units.is_time(word) and "/" in word
    if is_time_for_each and _is_among_pairs(line, start):
        return ""
    return (units.HINT_MARK if is_spelled and not is_time_for_each else units.DOUBT_MARK) + word


class Headings:
    """Finds the unit above a number: in its column's heading, or in the title of its indented block."""

    def __init__(self, text: str) -> None:
        self._text = text
        # Where the row that was last asked about starts, its number of cells, and its heading.
        self._last: tuple[int, int, str] = (-1, 0, "")
        # For each indentation: the line that was last asked about, and the title above it.
        self._titles: dict[int, tuple[int, regex.Match[str] | None]] = {}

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
        return self._unit_of_block(line_start, line, is_named=bool(re.search("[:=]", line[: span[0]])))

    def _unit_of_block(self, start: int, line: str, *, is_named: bool) -> str:
        """A block also holds counts, so its title gives only a hint."""
        while (indent := len(line) - len(line.lstrip(" \t"))) and (title := self._title(start, indent)):
            start, line = title.start(), title[0].rstrip()
            is_title = line.endswith(":") or (is_named and not re.search("[0-9]", line))
            if is_title and (unit := unit_in_name(line, takes_words=False)):
                return units.HINT_MARK + unit[1:]
        return ""

    def _title(self, start: int, indent: int) -> regex.Match[str] | None:
        """The nearest line above that is indented less. Only the lines since the last question are searched."""
        asked, known = self._titles.get(indent, (0, None))
        if asked > start:
            asked, known = 0, None
        title = _less_indented(indent).search(self._text, asked, start) or known
        self._titles[indent] = (start, title)
        return title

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


@lru_cache(maxsize=1024)
def _unit_of_column(heading: str, columns: int, index: int, span: tuple[int, int]) -> str:
    for names in ([name[0].strip() for name in layout.finditer(heading)] for layout in _HEADINGS):
        if len(names) == columns:
            return unit_in_name(names[index])
    # A line of units alone has none for some columns, and is aligned with the numbers.
    above = (name[0] for name in _HEADINGS[1].finditer(heading) if name.start() < span[1] and span[0] < name.end())
    return next((unit_in_name(name) for name in above if name[-1] in ")]"), "") if "  " in heading else ""
