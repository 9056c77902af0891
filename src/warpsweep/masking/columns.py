"""Finds the secrets in a table's column that a secret name heads."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from warpsweep.masking.layouts import COLOURS, may_be_secret
from warpsweep.masking.names import NAME_HINTS, is_maskable_anywhere, is_secret, is_secret_name, is_sure_name
from warpsweep.masking.private_keys import Span

# A stream keeps more than this of an unfinished line.
_LONGEST_HEADING = 300
_MOST_WORDS_IN_A_NAME = 4
_BARS = "|\u2502\u2503\u2551"
_COLOUR = r"\x1b\[[0-9;]{0,20}m"
# Nothing but names, after a log's prefix such as a rank or a time.
_NAMES = re.compile(
    r"(?:\[[^\]\r\n]{1,80}\]:? ?|[0-9][-0-9:.,T]*+ ){0,3}+"
    rf"""(?:[A-Za-z_][\w./-]*+|[ \t,;"#(){_BARS}]++|{_COLOUR})++(?=[\r\n])"""
)
_AFTER_A_BREAK = re.compile(rf"\n({_NAMES.pattern})")
_HINT = re.compile("|".join(NAME_HINTS))
_SENTENCE = re.compile(r"(?:[\w.-]+ )*(?:the|an?|your|no|is|for|from|with|to|of|in)(?: [\w.-]+)+")
_LINE = re.compile(r"([^\r\n]*+)(?:\r\n?|\n|\Z)")
_RULER = re.compile(rf"(?:[-=+: \t|\u2500-\u257f]|{_COLOUR})++")
# How a line may fall into cells. Each is one cell, and the first that finds two in the heading counts.
_BETWEEN_GAPS, _BETWEEN_SPACES = re.compile(r"\S++(?: \S++)*+"), re.compile(r"\S++")
_LAYOUTS = (
    *(re.compile(rf'(?:^|(?<=[{marks}]))(?: *+"[^"]*+"|[^{marks}])*+') for marks in (_BARS, r"\t", ",", ";")),
    _BETWEEN_GAPS,
    _BETWEEN_SPACES,
)
_FIRST_WORD = re.compile(rf"""{COLOURS} *+{COLOURS}["']?([^\x00-\x20"']*+)""")


@dataclass(frozen=True)
class _Column:
    name: str
    index: int
    span: Span
    # A first cell may be a row's label, and single spaces may be those of a sentence.
    is_sure: bool


@dataclass(frozen=True)
class _Table:
    layout: re.Pattern[str]
    width: int
    columns: tuple[_Column, ...]

    def has_row(self, line: str) -> bool:
        """Aligned columns may have empty cells."""
        cells = len(self.layout.findall(line))
        return cells == self.width or (self.layout is _BETWEEN_GAPS and cells > 1) or bool(_RULER.fullmatch(line))

    def candidates(self, line: str) -> Iterator[tuple[Span, bool]]:
        """The first word of each cell under a secret name, and whether it is a secret. The line's rest has no say."""
        for index, cell in enumerate(self.layout.finditer(line)):
            word = _FIRST_WORD.match(line, *cell.span())
            for column in self.columns:
                is_aligned = self.layout is _BETWEEN_GAPS and column.span[0] <= cell.start() < column.span[1]
                if word and (index == column.index or is_aligned):
                    is_sure = column.is_sure and (is_aligned or self.layout is not _BETWEEN_GAPS)
                    may_be = is_maskable_anywhere(word[1]) and may_be_secret(word[1], is_sure=is_sure, may_be_word=True)
                    yield word.span(1), may_be and is_secret(column.name, word[1]) and not _RULER.fullmatch(word[1])


@lru_cache(maxsize=256)
def _table_under(heading: str) -> _Table | None:
    if len(heading) > _LONGEST_HEADING or not _HINT.search(heading.lower()) or _SENTENCE.fullmatch(heading):
        return None
    layout = next((layout for layout in _LAYOUTS if layout.findall(heading)[1:]), None)
    cells = list(layout.finditer(heading)) if layout else []
    names = [re.sub(_COLOUR, "", cell[0]).strip(' "#') for cell in cells]
    first = next((index for index, name in enumerate(names) if name[:1].isalpha()), 0)
    columns = tuple(
        _Column(name, index, cell.span(), is_sure_name(name) and index > first and layout is not _BETWEEN_SPACES)
        for index, (name, cell) in enumerate(zip(names, cells, strict=True))
        if is_secret_name(name) and name.count(" ") < _MOST_WORDS_IN_A_NAME
    )
    return _Table(layout, len(cells), columns) if layout and columns else None


def _tables(text: str) -> Iterator[tuple[str, _Table, list[re.Match[str]]]]:
    """Each heading, and the lines below it up to the first that is no row. That one may still hold a secret."""
    covered = 0
    for names in _AFTER_A_BREAK.finditer("\n" + text.replace("\r", "\n")):
        if names.start() >= covered and (table := _table_under(names[1])):
            lines = []
            for line in _LINE.finditer(text, names.start()):
                lines.append(line)
                covered = line.start()
                if lines[1:] and (not table.has_row(line[1]) or line.start() == len(text) or _is_heading(line[0])):
                    break
            yield names[1], table, lines[1:]


def _is_heading(line: str) -> bool:
    """That of another table with secrets."""
    names = _NAMES.match(line)
    return names is not None and _table_under(names[0]) is not None


def column_spans(text: str) -> Iterator[Span]:
    for _, table, lines in _tables(text):
        for line in lines:
            found = (span for span, is_found in table.candidates(line[1]) if is_found)
            yield from ((line.start() + start, line.start() + end) for start, end in found)


def open_heading(text: str) -> str:
    """The heading of a table that may go on after the text, with the text's last line break."""
    open_ones = (heading for heading, _, lines in _tables(text) if lines[-1].start() == len(text))
    return next((heading + text[-1] for heading in open_ones), "")


def unfinished_cell(heading: str, line: str) -> int:
    """Where a secret may start in an unfinished line below an `open_heading`."""
    table = _table_under(heading[:-1])
    candidates = table.candidates(line) if table else ()
    return min((start for (start, end), is_found in candidates if is_found or end == len(line)), default=len(line))
