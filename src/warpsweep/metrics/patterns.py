"""Finds numbers in a program's output."""

import math
import re

_PLAIN = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eEdD][+-]?[0-9]+)?")
_MORE_DIGITS = re.compile(r"(?:[.,]|[eE][+-]?)[0-9]+|[\u00a0\u202f\u2009'][0-9]{3}\b")
_AMBIGUOUS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_COMMA_GROUPS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]+)?")
_DECIMAL_COMMA = re.compile(r"[+-]?(?:[0-9]+|[1-9][0-9]{0,2}(?:\.[0-9]{3})+),[0-9]+(?:[eE][+-]?[0-9]+)?")


def parse_printed_number(printed: str) -> float:
    text = printed.strip().rstrip(",;.")
    if _AMBIGUOUS.fullmatch(text):
        raise ValueError(
            f"'{text}' is ambiguous: it may be {text.replace(',', '')} or {text.replace(',', '.')}. "
            "Print it without the comma"
        )
    if _COMMA_GROUPS.fullmatch(text):
        text = text.replace(",", "")
    elif _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(".", "").replace(",", ".")
    if not _PLAIN.fullmatch(text) or not math.isfinite(number := float(text.lower().replace("d", "e"))):
        hint = (
            ". Narrow the pattern's group to the number, as in ([\\d.]+)" if re.match(r"[0-9.]+[^0-9.e]", text) else ""
        )
        raise ValueError(f"'{printed[:60]}' is not a finite number{hint}")
    return number


def no_match(pattern: str) -> str:
    return f"the pattern '{pattern}' matches nothing in the output"


def last_match(pattern: str, output: str) -> float | str:
    """The number that `pattern` matches last, or why there is none."""
    last = None
    for last in re.finditer(pattern, output, re.MULTILINE):  # noqa: B007
        pass
    if last is None:
        return no_match(pattern)
    group = min(1, last.re.groups)
    printed = last[group] or ""
    if last.end(group) == last.end() and printed[-1:].isdecimal() and (rest := _MORE_DIGITS.match(output, last.end())):
        return f"the pattern '{pattern}' takes only '{printed}' of '{printed}{rest[0]}'"
    try:
        return parse_printed_number(printed)
    except ValueError as error:
        return str(error)
