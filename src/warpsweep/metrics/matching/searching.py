"""Runs a user's regular expression over output of any size, in bounded time."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, pairwise, takewhile

import regex

from warpsweep.metrics import units
from warpsweep.metrics.matching.commas import DECIMAL_COMMA, THOUSANDS
from warpsweep.metrics.matching.numbers import ANY_NUMBER, ANY_TYPED, FRACTION_OR_POWER, NO_VALUE, NOT_FINITE, OVERFLOW

Match = regex.Match[str]
# A search may take this much processor time, and more in a long text.
_LIMIT_S = 2.0
_SLOWEST_CHARACTERS_PER_S = 2e6
_FIRST_WINDOW = 2**18
_KEPT_MATCHES = 200
# Progress bars repeat these. A pattern tries such a run from each of its characters.
_FILLERS = ".#=*-+_ \0"
_LONGEST_RUN = 300

_TOKEN = re.compile(
    r"\\(?:x..|u.{4}|U.{8}|N\{.*?\}|[0-9]+|.)|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?#[^)]*\)|\(\?[a-zA-Z]+\)"
    r"|\(\?P<\w+>|\(\?(?:<?[=!]|[-a-zA-Z]*:)?|(?:[*+?]|\{[0-9,]+\})[?+]?|.",
    re.DOTALL,
)
# What may stand between a label, its number and its unit.
_FORM_TOKEN = re.compile(r"""[ :="']|\\[st :="'()\[\]]|\[(?:[ :=]|\\[st])+\]""")
_FORM_BEFORE = r"""(?P<form_before>[ \t:=()\[\]{"'`*$~]{0,200}+)"""
_FORM_AFTER = r"""(?P<form_after>[ \t()\[\]}"'`*]{0,200}?)"""
_FLAGS = re.compile(r"\(\?[a-zA-Z]+\)")
_SAMPLE_NUMBERS = ("987654", "987.654", "987.65", "987.6", "9.876543e+05", "9.876543E+05")


@dataclass(frozen=True)
class Pattern:
    exact: regex.Pattern[str]
    # Also takes, in the place of its group, a number in any spelling and what programs print instead of one.
    widened: regex.Pattern[str] | None
    # Text that every match holds.
    literal: str
    # Whether it spells out anything around its number.
    has_label: bool


def _is_quantifier(token: str) -> bool:
    return token[0] in "*+?" or (token[0] == "{" and len(token) > 1)


def _opens(token: str) -> bool:
    return token[0] == "(" and token[-1] != ")"


def _closing(tokens: list[str], opening: int) -> int:
    depth = 0
    for index in range(opening, len(tokens)):
        depth += _opens(tokens[index]) - (tokens[index] == ")")
        if not depth:
            return index
    return len(tokens)


def _number_span(tokens: list[str]) -> tuple[int, int]:
    """The tokens inside the first group. Without a group, those between a lookbehind and a lookahead."""
    for index, token in enumerate(tokens):
        if token == "(" or token.startswith("(?P<"):
            return index + 1, _closing(tokens, index)
    start = _closing(tokens, 0) + 1 if tokens[:1] == ["(?<="] else 0
    ends = (i for i, token in enumerate(tokens) if token == "(?=" and _closing(tokens, i) == len(tokens) - 1)
    return start, next(ends, len(tokens))


def _literal_of(token: str) -> str:
    if len(token) == 1:
        return "" if token in ".^$|()*+?" else token
    return token[1] if token[0] == "\\" and not token[1].isalnum() else ""


def _required_text(tokens: list[str]) -> str:
    runs, depth = [""], 0
    for token, following in zip(tokens, [*tokens[1:], " "], strict=False):
        depth += _opens(token) - (token == ")")
        if token == "|" and not depth:
            return ""
        if not depth and _literal_of(token) and not _is_quantifier(following):
            runs[-1] += _literal_of(token)
        else:
            runs.append("")
    return max(runs, key=len)


def _start_guard(tokens: list[str]) -> str:
    r"""If `\S+ GB/s` fails at the start of a word, it fails inside it too. Saying so makes the search linear."""
    start = int(bool(tokens) and (tokens[0] == "(" or tokens[0].startswith("(?P<")))
    repeated, quantifier = [*tokens[start:], "", ""][:2]
    after_group = tokens[_closing(tokens, 0) + 1 :][:1]
    if (
        quantifier not in ("+", "*", "+?", "*?")
        or _opens(repeated)
        or (start and any(map(_is_quantifier, after_group)))
    ):
        return ""
    # A backreference depends on where the group starts, and another branch may start anywhere.
    if "|" in tokens[: _closing(tokens, 0) if start else 0] or any(
        re.match(r"\\[1-9]|\(\?$", token) for token in tokens
    ):
        return ""
    return rf"(?:\G|(?<!{repeated}))"


def _tokens(pattern: str) -> tuple[str, list[str]]:
    """Its flags, and the rest without comments."""
    tokens = [token for token in _TOKEN.findall(pattern) if not token.startswith("(?#")]
    flags = "".join(token for token in tokens if _FLAGS.fullmatch(token))
    if "x" in flags:
        uncommented = "".join(token if token != "#" else "\0" for token in tokens)
        tokens = [token for token in _TOKEN.findall(re.sub("\0.*", "", uncommented)) if not token.isspace()]
    return flags, [token for token in tokens if not _FLAGS.fullmatch(token)]


def _compile(derived: str, pattern: str) -> regex.Pattern[str]:
    """With the comment in which `pattern` says what a comma is."""
    comments = "".join(comment for comment in (THOUSANDS, DECIMAL_COMMA) if comment in pattern)
    return regex.compile(derived + comments, regex.MULTILINE)


def _takes_numbers(flags: str, group: str) -> bool:
    return any(regex.fullmatch(flags + group, sample, timeout=_LIMIT_S) for sample in _SAMPLE_NUMBERS)


def _other_values(flags: str, group: str, *, may_be_padded: bool) -> str:
    takes_numbers = _takes_numbers(flags, group)
    # "t=%4.1f" prints t=10.5, and then t= 9.5.
    padding = r"(?:(?<=\S[ \t]?)[ \t]++)?" * may_be_padded
    # A number starts where a run of digits does, which also keeps the search linear.
    numbers = rf"|{ANY_TYPED}|{padding}(?<![0-9])(?:{FRACTION_OR_POWER}|{ANY_NUMBER})" if takes_numbers else ""
    return rf"(?-ix:{NOT_FINITE}|{NO_VALUE}|{OVERFLOW}{numbers})"


@lru_cache(maxsize=256)
def widened(pattern: str, groups: tuple[str, ...]) -> regex.Pattern[str] | None:
    """As `Pattern.widened`, for each of these named groups."""
    flags, tokens = _tokens(pattern)
    guard = _start_guard(tokens)
    spans = [(i, _closing(tokens, i)) for i, token in enumerate(tokens) if token[4:-1] in groups and _opens(token)]
    try:
        others = [
            _other_values(flags, "".join(tokens[start + 1 : end]), may_be_padded=start > 0) for start, end in spans
        ]
        for (_, end), other in zip(spans, others, strict=True):
            tokens[end] = f"|{other})"
        return _compile(flags + guard + "".join(tokens), pattern)
    except (regex.error, TimeoutError):  # A group cannot stand alone, as when it refers to another.
        return None


@lru_cache(maxsize=256)
def compile_pattern(pattern: str) -> Pattern:
    try:
        exact = regex.compile(pattern, regex.MULTILINE)
    except regex.error as error:
        raise ValueError(f"the pattern '{pattern}' is not a regular expression: {error}") from None
    flags, tokens = _tokens(pattern)
    start, end = _number_span(tokens)
    before, group, after = "".join(tokens[:start]), "".join(tokens[start:end]), "".join(tokens[end:])
    try:
        others = _other_values(flags, group, may_be_padded=start > 1)
        guard = _start_guard(tokens)
        guarded_group = f"{guard}{group}" if start <= 1 else group
        widened = _compile(f"{flags}{guard if start > 1 else ''}{before}(?:{guarded_group}|{others}){after}", pattern)
        exact = _compile(f"{flags}{guard}{''.join(tokens)}", pattern) if guard else exact
    except (regex.error, TimeoutError):  # Its group cannot stand alone, as when it refers to another.
        widened = None
    outside = [_literal_of(token) for token in tokens[:start] + tokens[end:]]
    return Pattern(exact, widened, "" if "i" in flags else _required_text(tokens), bool("".join(outside).strip(" ,.")))


def _form_tokens(tokens: Sequence[str]) -> int:
    """How many of the first tokens stand only for spaces and punctuation."""
    return sum(1 for _ in takewhile(lambda token: _FORM_TOKEN.fullmatch(token) or _is_quantifier(token), tokens))


def _has_words(tokens: Sequence[str]) -> bool:
    return any(_literal_of(token).isalpha() for token in tokens)


def _loose_start(tokens: list[str]) -> str:
    """Without a label, what stands before the group may choose a column or an indentation."""
    if not _has_words(tokens):
        return "".join(tokens) + "(?P<form_before>)"
    end = len(tokens) - _form_tokens(tokens[::-1])
    end += end < len(tokens) and _is_quantifier(tokens[end])
    # Other numbers on the line may be padded too.
    padded = (" +" if pair == (" ", r"\d") else pair[0] for pair in pairwise([*tokens[:end], ""]))
    return "".join(padded) + _FORM_BEFORE


def _loose_end(tokens: list[str], *, has_label: bool) -> str:
    """After a label, the unit may be missing."""
    rest = tokens[_form_tokens(tokens) :]
    unit = "".join(takewhile(lambda token: token.isalpha() or token == "/", rest))
    if has_label and units.is_known(unit) and not any(map(_is_quantifier, rest[len(unit) :][:1])):
        rest = [rf"(?:{unit}|(?![ \t]*+\w))", *rest[len(unit) :]]
    return _FORM_AFTER + "".join(rest)


@lru_cache(maxsize=256)
def loosened(pattern: str, name: str | None = None) -> regex.Pattern[str] | None:
    """The pattern with any spaces and brackets around its first or named group, which becomes `loose_number`.

    None where the pattern has no words that would find such a line.
    """
    flags, tokens = _tokens(pattern)
    opening = next((i for i, token in enumerate(tokens) if token == f"(?P<{name}>"), _number_span(tokens)[0] - 1)
    if opening < 0 or not _opens(tokens[opening]):
        return None
    closing = _closing(tokens, opening)
    before, group, after = tokens[:opening], "".join(tokens[opening + 1 : closing]), tokens[closing + 1 :]
    number = rf"(?<![\w.])(?P<loose_number>(?-i:(?>{ANY_NUMBER})))"
    loose = (
        flags
        + _start_guard(tokens) * bool(before)
        + _loose_start(before)
        + number
        + _loose_end(after, has_label=_has_words(before))
    )
    try:
        is_possible = _has_words(before + after) and _takes_numbers(flags, group)
        return regex.compile(loose, regex.MULTILINE) if is_possible else None
    except (regex.error, TimeoutError):  # Another part refers to the group.
        return None


def time_limit(characters: int) -> float:
    return _LIMIT_S + characters / _SLOWEST_CHARACTERS_PER_S


def too_slow(pattern: str) -> str:
    return f"the pattern '{pattern}' takes too long to match. Start it with fixed text, and nest no repeats"


def shorten_runs(text: str) -> str:
    for filler in _FILLERS:
        if (run := filler * _LONGEST_RUN) in text:
            text = re.sub(f"{re.escape(run)}+", run, text)
    return text


def last_matches(compiled: regex.Pattern[str], literal: str, text: str, start: int = 0) -> list[Match]:
    """The last few matches from `start` on. A long text is searched from its end, in growing windows."""
    end = text.rfind(literal, start)
    window = _FIRST_WINDOW
    while end >= 0:
        position = max(start, text.rfind("\n", start, max(start, end - window)))
        found = deque(compiled.finditer(text, position, timeout=time_limit(len(text) - position)), _KEPT_MATCHES)
        if found or position == start:
            return list(found)
        window *= 8
    return []


def first_matches(compiled: regex.Pattern[str], literal: str, text: str, end: int) -> list[Match]:
    """The first few matches that end by `end`, near the first place where there can be one."""
    first = max(0, text.find(literal))
    start = text.rfind("\n", 0, max(0, first - _FIRST_WINDOW)) + 1
    stop = min(end, text.find("\n", first + _FIRST_WINDOW) % (len(text) + 1))
    return list(islice(compiled.finditer(text, start, stop, timeout=time_limit(stop - start)), _KEPT_MATCHES))
