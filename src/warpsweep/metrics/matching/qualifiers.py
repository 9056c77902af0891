"""What stands beside a number and shows that it is not the value: a bound, a fraction, a power or a name."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_BOUND = re.compile(r"(?:([<>\u2264\u2265])=?|(?i:\b(?:less|more|greater|fewer) (than))) ?$")
# Arrows, tags, prompts, and the < between tqdm's two times.
_NO_BOUND = re.compile(r"(?:[-~>\])]>|[ =]=>|=> |<[^<>]*>|<<|[0-9]:[0-9]{2}<|(?:^|[\w\])]|^\s+|[\])] )> )=? ?$")
_NUMERATOR = re.compile(r"(?<![\w./:-])[0-9]+(/)$")
_DENOMINATOR = re.compile(r"(/)[0-9]+(?![0-9/]|\.[0-9])")
# "epoch 3/10" and "9/10 passed" count, and "avg/max: 3/10" lists.
_COUNTED = (
    r"(?:epoch|step|iter|batch|round|trial|run|rep|test|case|check|sample|image|item|file|task|job|rank|gpu|node"
    r"|layer|token|request|progress|correct|pass|fail|error|hit|done|ok|success|complete|mem|count|found|accuracy"
    r"|[a-z]{2,}(?<!spe)(?<!elaps)ed)"
)
_COUNT_BEFORE = re.compile(rf"(?i)(?:(?<![a-z]){_COUNTED}(?:e?s|ations?|ory)?|[a-z]/[a-z]\w*)[\s:=#\[(]*$|[|\[]\s*$")
_COUNT_AFTER = re.compile(rf"(?i) ?(?:{_COUNTED}(?:e?s|ations?)?\b(?! ?[:=])|\([0-9.]+ ?%|\[|[KMGT]i?B\b(?!/))")
_BASE = re.compile(r"(?<![\w.])[0-9]+(\^|\*\*)[({]?-?$")
# Also raised digits, and fractions in one character.
_POWER = re.compile(r"(?:\^|\*\*)[({]?-?[0-9]+[)}]?|[\u2070-\u207b\u00b9\u00b2\u00b3\u00bc-\u00be\u2150-\u215e]+")
_IMAGINARY = re.compile(r"[-+][0-9.]+(?:e[-+][0-9]+)?[ij]\b")
_UNKNOWN_EXPONENT = re.compile(r"[A-Za-z][-+][0-9]{2,3}(?![\w.])")
_NAME = re.compile(r"[^\W\d_]\w*(?<=[^\W\d_])(?<!\bx)$")


class Qualifier(NamedTuple):
    # A pattern that spells out this character asks for the number as it stands.
    position: int
    problem: str


def qualifiers(line: str, start: int, end: int, *, has_unit: bool) -> Iterator[Qualifier]:
    reach = max(0, start - 60)
    before, text, after = line[reach:start], line[start:end], line[end : end + 60]
    bound = _BOUND.search(before)
    is_bracket = bound and bound[1] == "<" and re.match(r"[^<]*(?<![-=\s])>", after)
    if bound and not is_bracket and not _NO_BOUND.search(before):
        problem = f"'{bound[0]}{text}' is only a bound, and no value"
        yield Qualifier(reach + bound.start(bound.lastindex or 0), problem)
    if base := _BASE.search(before):
        yield Qualifier(reach + base.start(1), f"'{text}' is only a part of '{base[0]}{text}'")
    if power := _POWER.match(after) or _IMAGINARY.match(after) or (not has_unit and _UNKNOWN_EXPONENT.match(after)):
        yield Qualifier(end, f"'{text}' is only a part of '{text}{power[0]}'")
    if not text.lstrip("-").isdecimal():
        return
    if (slash := _DENOMINATOR.match(after)) and not before.endswith("/"):
        yield from _fraction(end, before, text + slash[0], after[slash.end() :])
    if (slash := _NUMERATOR.search(before)) and not re.match("/[0-9]", after):
        yield from _fraction(start - 1, before[: slash.start()], slash[0] + text, after)
    if not has_unit and text.isdecimal() and (name := _NAME.search(before)):
        yield Qualifier(start - 1, f"'{text}' is only a part of the name '{name[0]}{text}'")


def _fraction(position: int, before: str, text: str, after: str) -> Iterator[Qualifier]:
    if not (_COUNT_BEFORE.search(before) or _COUNT_AFTER.match(after)):
        advice = "To read one of the two, write the slash in the pattern"
        yield Qualifier(position, f"'{text}' is ambiguous: it may be a fraction or two numbers. {advice}")
