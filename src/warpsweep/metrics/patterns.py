"""Finds numbers in a program's output."""

import re

from warpsweep.metrics import marks, units
from warpsweep.metrics.matching.capture import Capture, number_span
from warpsweep.metrics.matching.gaps import gaps_like, is_prose, is_word
from warpsweep.metrics.matching.headings import Headings
from warpsweep.metrics.matching.numbers import ANY_NUMBER, ANY_TYPED, FRACTION_OR_POWER, NO_VALUE, NOT_FINITE, OVERFLOW
from warpsweep.metrics.matching.other_forms import other_forms
from warpsweep.metrics.matching.other_units import refuse_other_units
from warpsweep.metrics.matching.searching import (
    Match,
    Pattern,
    compile_pattern,
    first_matches,
    last_matches,
    shorten_runs,
    time_limit,
    too_slow,
)
from warpsweep.model.measurement import PatternMatch

CUT_MARK = re.compile(r" \[warpsweep: about [0-9,]+ bytes of output are left out here\]")
_CUT_START = " [warpsweep: about "
NO_NUMBER = re.compile(f"{NOT_FINITE}|{NO_VALUE}|{OVERFLOW}")
# 59.0s is worded as 1m1.0s is, whose s is part of the number.
_ANY_VALUE = re.compile(
    rf"(?:{NO_NUMBER.pattern}|{ANY_TYPED}|{FRACTION_OR_POWER}|{ANY_NUMBER})(?: ?s(?:ecs?|econds?)?\b)?|\s"
)


def no_match(pattern: str) -> str:
    return f"the pattern '{pattern}' matches nothing in the output"


def cut_notice(omitted_bytes: int) -> str:
    """Stands where the middle of a long log is left out. It has no newline."""
    return f"{_CUT_START}{omitted_bytes:,} bytes of output are left out here]"


def is_cut(text: str) -> bool:
    return _CUT_START in text and CUT_MARK.search(text) is not None


def refuse_cut(text: str) -> None:
    if is_cut(text):
        raise ValueError("the log lacks its middle, and this needs all of the output")


def all_matches(pattern: str, text: str) -> list[Match]:
    try:
        return list(compile_pattern(pattern).exact.finditer(text, timeout=time_limit(len(text))))
    except (TimeoutError, MemoryError):
        raise ValueError(too_slow(pattern)) from None


def search(pattern: str, text: str) -> bool:
    compiled = compile_pattern(pattern)
    try:
        return bool(last_matches(compiled.exact, compiled.literal, shorten_runs(text)))
    except (TimeoutError, MemoryError):
        raise ValueError(too_slow(pattern)) from None


def match_last(pattern: str, output: str) -> PatternMatch | str:
    """The whole number that `pattern` matches last, or why there is none."""
    try:
        return _match_last(pattern, shorten_runs(output)) or no_match(pattern)
    except (TimeoutError, MemoryError):
        return too_slow(pattern)
    except ValueError as error:
        return str(error)


def _match_last(written: str, output: str) -> PatternMatch | None:
    pattern = compile_pattern(written)
    matches = without_prose(last_matches(pattern.exact, pattern.literal, output))
    last = matches[-1] if matches else None
    last = _missed_match(pattern, output, last) or last
    if last is None:
        return None
    cut = CUT_MARK.match(output, max(0, output.rfind(_CUT_START)))
    if cut and max(last.start(), number_span(last)[0]) < cut.end():
        raise ValueError("the log lacks its middle, and the last match may have been there")
    capture = Capture(last)
    found, span = capture.read(), capture.number_span
    if gap := next(gaps_like(last, span, max(last.end(), span[1])), None):
        raise ValueError(f"{gap.problem}, and an earlier match would hide that")
    refuse_other_units(matches[-1:], last.end())
    if other_form := next(other_forms(written, [last]), None):
        raise ValueError(other_form.problem)
    if matches:
        matches += first_matches(pattern.exact, pattern.literal, output, matches[0].start())
    # Reading a match costs far more than comparing its surroundings.
    distinct = {output[max(0, match.start() - 20) : match.end() + 20]: match for match in matches if match is not last}
    others = {(other.value, other.unit) for other in map(_readable, distinct.values()) if other}
    own, names = marks.name_of(found.unit), sorted({marks.name_of(unit) for _, unit in others})
    return PatternMatch(
        value=found.value,
        unit=found.unit or Headings(output).unit_above(*span),
        resolution=found.resolution,
        has_other_values=bool(others - {(found.value, found.unit)}),
        other_unit=next((name for name in names if units.convert(1, name, own) not in (None, 1)), ""),
    )


def without_prose(matches: list[Match]) -> list[Match]:
    model = next((match for match in reversed(matches) if not is_word(match)), None)
    return [match for match in matches if not is_prose(match, model)] if model else matches


def _missed_match(pattern: Pattern, output: str, last: Match | None) -> Match | None:
    r"""A later value that the pattern's group cannot take, as `([\d.]+) s` cannot take nan or 9e-05."""
    if pattern.widened is None:
        return None
    for match in reversed(last_matches(pattern.widened, pattern.literal, output, last.start() if last else 0)):
        if last and is_prose(match, last):
            continue
        capture = Capture(match)
        is_missing = NO_NUMBER.fullmatch(capture.text) is not None
        if last and not is_missing and match.start() < last.end():
            return None
        if _is_in_place(pattern, match, capture, last):
            if is_missing:
                raise ValueError(f"the last value is '{capture.text}', which is not a finite number")
            return match
    return None


def _is_in_place(pattern: Pattern, match: Match, capture: Capture, last: Match | None) -> bool:
    """Whether it stands where the pattern's number does. Stars may be a banner, and an integer may be a count."""
    is_word = re.fullmatch(NO_VALUE, capture.text) is not None
    if is_word and (not last or match.start() < last.end()):
        return False
    if last and wording(capture) == wording(Capture(last)):
        return not capture.text.startswith("*") or bool(wording(capture))
    if capture.text.startswith("*"):
        ends_a_word = not match.string[match.end() : match.end() + 1].isalpha()
        return pattern.has_label and ends_a_word and capture.line.count("*") == len(capture.text)
    return pattern.has_label and not is_word and not (last and capture.text.isdecimal())


def wording(capture: Capture) -> str:
    return _ANY_VALUE.sub("", capture.line)


def _readable(match: Match) -> PatternMatch | None:
    try:
        return Capture(match).read()
    except ValueError:  # A heading that the pattern matches is no other value.
        return None
