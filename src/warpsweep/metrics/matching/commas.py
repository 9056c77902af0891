"""Decides whether the comma of 6,123 groups digits or is a decimal comma."""

import re
from functools import lru_cache

# A pattern may hold one of these comments.
THOUSANDS, DECIMAL_COMMA = "(?#thousands)", "(?#decimal comma)"
AMBIGUOUS = re.compile(r"[1-9][0-9]{0,2},[0-9]{3}")

# Where commas are decimal, 2.900 is a whole number. So it shows nothing.
_POINT = re.compile(
    r"(?<![^\s=:(\[|])(?<![0-9]:)-?(?![1-9][0-9]{0,2}\.[0-9]{3}(?![0-9]))[0-9]+\.[0-9]+(?![0-9]|[.,][0-9])"
)
_COMMA = re.compile(
    r"(?<![^\s=:(\[|])(?<![0-9]:)-?(?![1-9][0-9]{0,2},[0-9]{3}(?![0-9]))[0-9]+,[0-9]+(?![0-9]|[.,][0-9])"
)
_VERSION = re.compile(r"(?i)\b(?:\w*version|ver|release|cuda|rocm|driver|python|ubuntu|capability)\W*$")
_WORD_BEFORE = re.compile(r"[^\W\d_] $")
_UNIT_AFTER = re.compile(r" ?(?:%|[mnu]?s\b|sec|\w+/\w|[kKMGT]i?B\b)")
_LONGEST_SEARCH = 2**20


def comma_in(line: str, output: str, pattern: str) -> str:
    """What to put for the comma: nothing, or a point. It stays a comma where neither pattern nor output settles it."""
    if DECIMAL_COMMA in pattern:
        return "."
    if THOUSANDS in pattern or _has_points(line, is_near=True) or _output_has_points(output):
        return ""
    return ","


@lru_cache(maxsize=1)
def _output_has_points(output: str) -> bool:
    return _has_points(output[-_LONGEST_SEARCH:], is_near=False)


def _has_points(text: str, *, is_near: bool) -> bool:
    return any(_is_measured(point, is_near) for point in _POINT.finditer(text)) and not _COMMA.search(text)


def _is_measured(point: re.Match[str], is_near: bool) -> bool:
    """A version has a point in any language. On another line, "Solver 2.1" is taken for one."""
    before = point.string[max(0, point.start() - 30) : point.start()]
    if _VERSION.search(before):
        return False
    may_be_version = _WORD_BEFORE.search(before) and re.fullmatch(r"[1-9][0-9]*\.[0-9]{1,2}", point[0])
    return is_near or not may_be_version or _UNIT_AFTER.match(point.string, point.end()) is not None
