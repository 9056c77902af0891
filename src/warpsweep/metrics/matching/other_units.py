"""Notices lines that a pattern passes over only because the program chose another unit for them."""

import re
from collections.abc import Iterator, Sequence

import regex

from warpsweep.metrics import units
from warpsweep.metrics.matching.searching import Match, time_limit
from warpsweep.text import quoted

_WORD = r"[^\W\d_]++(?:/[^\W\d_]++)*+"
_WORDS = re.compile(rf"(?P<digit>[0-9] ?)?(?P<word>{_WORD})")
_BETWEEN_WORDS = r"(?:[^\w\n]|[\d_])*+"
_LONGEST_LINE = 500
# Of the first matches, and of the last.
_EXAMINED = 3


def refuse_other_units(matches: Sequence[Match], start: int = 0) -> None:
    r"""`took (\S+) ms` passes over "took 1.2 s". That may be the same quantity or another, so neither is assumed."""
    seen = set()
    for match in (*matches[:_EXAMINED], *matches[-_EXAMINED:]):
        like, printed, spelled = _template(match)
        if not spelled or like in seen:
            continue
        seen.add(like)
        for line in _in_other_units(like, printed, match.string, start):
            other = next((line[index + 1] for index in spelled if _is_alike(line[index + 1], printed[index])), None)
            if other and not _matches(match, line[0]) and _would_match(match, line, printed):
                raise ValueError(
                    f"the pattern passes over {quoted(line[0].strip())}, which is in {other}. Leave the unit out of "
                    rf"the pattern to read such lines too, or write it as (?=\s*{printed[spelled[0]]}) to skip them"
                )


def _template(match: Match) -> tuple[str, list[str], list[int]]:
    """A pattern for lines with the words of the match's line, that line's units, and which of them the match holds."""
    text = match.string
    start = text.rfind("\n", 0, match.end() - 1) + 1
    end = text.find("\n", start) % (len(text) + 1)
    parts, printed, spelled = ["^"], list[str](), []
    for word in _WORDS.finditer(text, start, end) if end - start <= _LONGEST_LINE else ():
        if word["digit"] and (units.is_known(word["word"]) or word["word"] in units.PREFIXES):
            is_in_a_group = any(left <= word.start("word") < right for left, right in match.regs[1:])
            spelled += [len(printed)] * (match.start() <= word.start("word") < match.end() and not is_in_a_group)
            printed.append(word["word"])
            parts.append(f"({_WORD})")
        else:
            parts.append(re.escape(word["word"]))
    return _BETWEEN_WORDS.join([*parts, "$"]), printed, spelled


def _in_other_units(like: str, printed: list[str], text: str, start: int) -> Iterator[Match]:
    lines = regex.compile(like, regex.MULTILINE).finditer(text, start)
    return (line for line in lines if list(line.groups()) != printed)


def _is_alike(other: str, unit: str) -> bool:
    """tqdm turns it/s into s/it."""
    is_scaled = units.convert(1, other, unit) is not None or {other, unit} <= units.PREFIXES.keys()
    return other != unit and (is_scaled or other.split("/")[::-1] == unit.split("/"))


def _matches(match: Match, line: str) -> bool:
    return match.re.search(line, timeout=time_limit(len(line))) is not None


def _would_match(match: Match, line: Match, printed: list[str]) -> bool:
    """With the match's units, whether or not a space comes before them."""
    return any(_matches(match, _with_units(line, printed, space)) for space in (None, "", " "))


def _with_units(line: Match, printed: list[str], space: str | None) -> str:
    text = line[0]
    for (left, right), unit in reversed(list(zip(line.regs[1:], printed, strict=True))):
        head = text[: left - line.start()]
        text = (head if space is None else head.rstrip() + space) + unit + text[right - line.start() :]
    return text
