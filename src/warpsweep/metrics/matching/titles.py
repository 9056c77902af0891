"""The unit that a title gives, and how far below the title it may hold."""

import re
from functools import lru_cache

import regex

from warpsweep.metrics import marks, units
from warpsweep.metrics.matching.labels import STATISTIC, unit_in_name

# As in "Results (times in ms)", "== Latency [us] ==" and "Unit: ms". In "took 12 (ms)", it is the number's own.
_TITLE_UNIT = re.compile(
    r"(?:(?<![0-9] )(?<![0-9])[(\[]|\bin |(?i:\bunits?)(?: ?[:=]| are| is) *)([^\W\d_][\w/]*)[)\]]?\W*$"
)
_TIMES_IN = re.compile(r"(?<=time |imes )in ([^\W\d_]+)\)")
# Searches backwards for a line that ends with a word, or with a colon, a bracket or a ruler after one.
MAY_BE_TITLE = regex.compile(r"(?rm)^[^\n]{0,200}[^\W\d][^\w\n]{0,100}$")
_PLAIN_TITLE = re.compile(r"[^0-9]*:\s*|\s*[-=#*]{2,}.*|# [^0-9]*")
# A line that reports a figure of its own gives the unit of that figure.
_REMARK = re.compile(r"(?i)\b(?:done|finished|completed|ran) in |[0-9]\.[0-9]+\s|[:=] *[0-9]+\s")
_BRACKETED = re.compile(r"[(\[]([\w/]+)[)\]]")
_PARAGRAPH_END = re.compile(r"\n[^\S\n]*\n(?:[^\w\n]*\n)*|\Z")
_RULERS = re.compile(r"(?:\n[^\S\n]*[^\w\s][^\w\n]*$)*", re.MULTILINE)
_ONLY_NUMBERS = re.compile(r"(?:[\W0-9]++|N/A|(?<=[0-9])[eE])*+")
_SUMMARY = re.compile(rf"\W*(?:{STATISTIC}|(?i:overall|geomean|peak))(?![^\W_])")
_WORD = re.compile(r"[^\W\d_]{4,}")


@lru_cache(maxsize=256)
def title_unit(line: str) -> str:
    found = _TITLE_UNIT.search(line) or _TIMES_IN.search(line)
    unit = found and unit_in_name(f"{line[: found.start()]}({found[1]})" if found[0][0] in "([" else f"in {found[1]}")
    # A minimum, or a letter that names a variant.
    return marks.TITLE_MARK + unit[1:] if unit and not re.fullmatch("min|[^s]", unit[1:]) else ""


def starts_a_section(line: regex.Match[str]) -> bool:
    is_underlined = line.string.startswith("\n===", line.end())
    return is_underlined or bool(_PLAIN_TITLE.fullmatch(line[0]) or title_unit(line[0]))


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


class Section:
    """The lines from a title up to the next one."""

    def __init__(self, title: regex.Match[str]) -> None:
        self.title, self._text, self._start = title[0], title.string, title.end()
        # Several units are those of columns.
        has_several = sum(map(units.is_known, _BRACKETED.findall(self.title))) > 1
        self.unit = "" if has_several or _REMARK.search(self.title) else title_unit(self.title)
        if not self.unit:
            return
        own = self._paragraph_end(self._start)
        self._stands_alone = self._end_of(_RULERS) >= own.start()
        self._next_paragraph = range(own.end(), self._paragraph_end(own.end()).start())
        self._numbers_end = self._end_of(_ONLY_NUMBERS)
        first = own.end() if self._stands_alone else self._end_of(_RULERS) + 1
        self.first_line = self._text[first : first + 1000].partition("\n")[0]
        # In a line of column headings, the unit belongs to the last one.
        self._words = set(_WORD.findall(re.split(r"(?<=\w)(?:\s{2,}|\t| ?\| ?)(?=\w)", self.title)[-1].lower()))

    def covers(self, position: int, line: str) -> bool:
        """Whether the unit may be meant for the number at this position, which is in this line."""
        if position < self._numbers_end or (self._stands_alone and indent_of(line) >= indent_of(self.first_line)):
            return True
        # nvbandwidth prints a title and a matrix, then an empty line and the sum.
        return position in self._next_paragraph and bool(
            _SUMMARY.match(line) or self._words.intersection(_WORD.findall(line.lower()))
        )

    def _end_of(self, kind: re.Pattern[str]) -> int:
        found = kind.match(self._text, self._start)
        return found.end() if found else self._start

    def _paragraph_end(self, start: int) -> re.Match[str]:
        return next(_PARAGRAPH_END.finditer(self._text, start))
