"""Finds the lines of a private key in PEM form, also where it is escaped, cut off, or has a prefix on each line."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

Span = tuple[int, int]

_MARKER = re.compile(r"---- ?(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4}")
# An RSA key of 16,384 bits has 12,700 characters.
_LONGEST_KEY = 30_000
_LINE_BREAK = re.compile(r"\r\n?|\n|\\{1,4}r\\{1,4}n|\\{1,4}n")
_FULL_LINE = re.compile(r"(?<![A-Za-z0-9+/])(?=[0-9a-fA-F]*+[G-Zg-z+/])[A-Za-z0-9+/]{40,}+={0,2}")
_LAST_LINE = re.compile(r"""(?<![\w+/.=-])(?=\w*?[A-Z+/=])[A-Za-z0-9+/]{6,}+={0,2}(?=[\s"',-]{0,20}\Z)""")
_HEADER = re.compile(r"\b(?:Proc-Type|DEK-Info|Version|Comment): ")


def key_spans(text: str) -> Iterator[Span]:
    if "PRIVATE KEY" not in text:
        return
    for first, second in pairwise([None, *_MARKER.finditer(text), None]):
        start, end = first.end() if first else 0, second.start() if second else len(text)
        if first and first[1] == "BEGIN":
            lines = _of_the_key(text, _lines(text, start, min(end, start + _LONGEST_KEY)))
        elif second and second[1] == "END":  # The key's start was cut from the log.
            lines = _of_the_key(text, reversed(list(_lines(text, max(start, end - _LONGEST_KEY), end))), spare=2)
        else:
            continue
        found = [span for line in lines for span in _matches(_FULL_LINE, text, line)]
        yield from found
        after = (line for line in lines if found and line[1] > max(found)[1])
        yield from (span for line in after for span in _matches(_LAST_LINE, text, line))


def unfinished_key(text: str) -> int:
    """Where the body of a key starts that more text may add to, or else the text's length."""
    markers = list(_MARKER.finditer(text)) if "PRIVATE KEY" in text else []
    if not markers or markers[-1][1] == "END" or len(text) - (start := markers[-1].end()) > _LONGEST_KEY:
        return len(text)
    *whole, _ = _lines(text, start, len(text))
    return start if _of_the_key(text, [*whole, (len(text), len(text))])[-1][0] == len(text) else len(text)


def _matches(pattern: re.Pattern[str], text: str, line: Span) -> list[Span]:
    """The line is cut out first, so that the n of an escaped line break is no part of it."""
    start, end = line
    return [(start + match.start(), start + match.end()) for match in pattern.finditer(text[start:end])]


def _lines(text: str, start: int, end: int) -> Iterator[Span]:
    for line_break in _LINE_BREAK.finditer(text, start, end):
        yield start, line_break.start()
        start = line_break.end()
    yield start, end


def _of_the_key(text: str, lines: Iterable[Span], spare: int = 1) -> list[Span]:
    """Up to the first short line after the full ones. `spare` short lines may come first, as the marker's own does."""
    kept = []
    for line in lines:
        kept.append(line)
        if _HEADER.search(text, *line):
            spare = 1
        elif _matches(_FULL_LINE, text, line):
            spare = 0
        elif text[line[0] : line[1]].strip() or len(kept) == 1:
            spare -= 1
        if spare < 0:
            break
    return kept
