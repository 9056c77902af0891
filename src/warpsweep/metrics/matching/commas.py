"""Decides whether the comma of 6,123 groups digits or is a decimal comma.

Only its own line or column can tell, since a launcher or a library may print in another language than the program.
"""

import re
from collections.abc import Iterable

# A pattern may hold one of these comments.
THOUSANDS, DECIMAL_COMMA = "(?#thousands)", "(?#decimal comma)"
AMBIGUOUS = re.compile(r"[1-9][0-9]{0,2},[0-9]{3}")
# A version has a point in any language.
VERSION = re.compile(r"(?i)\b(?:\w*version|ver|release|cuda|rocm|driver|python|ubuntu|capability)\W*$")

_START = r"(?<![^\s=:(\[|])(?<![0-9]:)-?"
_END = r"(?![0-9]|[.,][0-9])"
# Where commas are decimal, 2.900 is a whole number. So it shows nothing.
_POINT_OR_GROUPS = re.compile(
    rf"{_START}(?:(?![1-9][0-9]{{0,2}}\.[0-9]{{3}}(?![0-9]))[0-9]+\.[0-9]+"
    rf"|[1-9][0-9]{{0,2}},[0-9]{{3}}(?:(?:,[0-9]{{3}})+(?:\.[0-9]+)?|\.[0-9]+)){_END}"
)
_COMMA = re.compile(rf"{_START}(?!{AMBIGUOUS.pattern}(?![0-9]))[0-9]+,[0-9]+{_END}")
# A logger writes this, as in "[  12.503]".
_UPTIME = re.compile(r"^\[ *[0-9.]+s?\]")


class AmbiguousCommaError(ValueError):
    def __init__(self, number: str) -> None:
        self._problem = f"'{number}' is ambiguous: it may be {number.replace(',', '')} or {number.replace(',', '.')}"
        super().__init__(self.with_remedy("pattern"))

    def with_remedy(self, key: str | None) -> str:
        """`key` is that of the regular expression that found the number. A CSV or JSON field has none."""
        comments = f"{THOUSANDS} or {DECIMAL_COMMA}"
        if key:
            return f"{self._problem}. Start the {key} with {comments} to say which"
        return f"{self._problem}. Write it without the comma, or read it by a 'pattern' that starts with {comments}"


def stated_comma(pattern: str) -> str | None:
    """What to put for the comma, if the pattern says: nothing, or a point."""
    return "." if DECIMAL_COMMA in pattern else "" if THOUSANDS in pattern else None


def groups_digits(texts: Iterable[str]) -> bool:
    """Whether the numbers of a line, or the cells of a column, show that a comma is not decimal there."""
    text = "\n".join(_UPTIME.sub("", own) for own in texts)
    signs = (sign.start() for sign in _POINT_OR_GROUPS.finditer(text))
    return any(not VERSION.search(text[max(0, start - 30) : start]) for start in signs) and not _COMMA.search(text)
