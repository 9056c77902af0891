"""Rows and series from all of a pattern's matches."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

import regex

from warpsweep.metrics import marks, units
from warpsweep.metrics.matching.capture import Capture
from warpsweep.metrics.matching.gaps import failed_row, gaps_like, is_count, longer_row
from warpsweep.metrics.matching.headings import Headings
from warpsweep.metrics.matching.lone_letters import doubtful_prefix
from warpsweep.metrics.matching.numbers import ANY_TYPED, unit_at
from warpsweep.metrics.matching.other_forms import other_forms
from warpsweep.metrics.matching.other_units import refuse_other_units
from warpsweep.metrics.matching.searching import Match, compile_pattern, shorten_runs, time_limit, too_slow, widened
from warpsweep.metrics.patterns import NO_NUMBER, no_match, refuse_cut, without_prose, wording
from warpsweep.metrics.series import MOST_SAMPLES, Number, Sample
from warpsweep.metrics.tables.cells import PLAIN, Row, is_blank, label_in, plain_number
from warpsweep.text import quoted
from warpsweep.units import Value

# A group that matches several times in a row gives a row for each, numbered by this axis.
COLUMN = "column"
_ZEROS = str.maketrans("123456789", "0" * 9)
# Whether these join two numbers depends on their digits, as in 1:30 and 1:75.
_JOINED_DIGITS = re.compile(r"0[:,]0")
_SPACED_LETTER = re.compile(r" ([kKMGT]i?)\b")
_CONTEXT = 40
# Enough to hold the label that names a number's unit.
_CONTEXT_BEFORE = 200
# Unlike an integer, which may be a count, it is a value wherever the pattern's label stands before it.
_UNUSUAL_NUMBER = re.compile(rf" *-?[0-9.]+[eE][-+][0-9]+|[ -]+[0-9]+\.[0-9]+|{ANY_TYPED}")
# The words that tell one kind of line from another. Those of a date do not.
_WORD = re.compile(
    r"\b(?!(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec|[AP]M)\b)[^\W\d]+\b"
)
_FAILURE = re.compile(r"(?i)fail|err|oom|time-?out|abort|crash|kill")


def groups_of(pattern: str) -> list[str]:
    return list(compile_pattern(pattern).exact.groupindex)


class _Numbers:
    """Reads each group's whole number. Matches that differ only in their digits are examined once."""

    def __init__(self, text: str) -> None:
        self._headings = Headings(text)
        self._known: dict[tuple[int | str, str, int, int], tuple[int, int, str]] = {}

    def read(self, match: Match, group: int | str, span: tuple[int, int]) -> Sample:
        text, (start, end) = match.string, span
        left = max(0, start - _CONTEXT_BEFORE, text.rfind("\n", max(0, start - _CONTEXT_BEFORE), start) + 1)
        shape = (text[left:end] + text[end : end + _CONTEXT].partition("\n")[0]).translate(_ZEROS)
        key = (group, shape, start - left, end - left)
        if (known := self._known.get(key)) and (plain := PLAIN.fullmatch(text, left + known[0], left + known[1])):
            return plain_number(plain, known[2] or self._headings.unit_above(*plain.span()))
        capture = Capture(match, group, span)
        try:
            found = capture.read()
        except ValueError as error:
            return str(error)
        first, last = (position - left for position in capture.number_span)
        is_inside = first >= 0 and last < len(shape) + (len(shape) - (end - left) < _CONTEXT)
        # The digits alone do not give the value of 7B parameters.
        is_plain = is_inside and found.unit != marks.BILLIONS
        if is_plain and not _JOINED_DIGITS.search(shape, max(0, first - 2), last + 2):
            self._known[key] = (first, last, found.unit)
        return Number(found.value, found.unit or self._headings.unit_above(*capture.number_span), found.resolution)


def _all(compiled: regex.Pattern[str], pattern: str, text: str) -> list[Match]:
    try:
        matches = list(islice(compiled.finditer(text, timeout=time_limit(len(text))), MOST_SAMPLES + 1))
    except (TimeoutError, MemoryError):
        raise ValueError(too_slow(pattern)) from None
    if len(matches) > MOST_SAMPLES:
        raise ValueError(f"the pattern '{pattern}' matches more than the limit of {MOST_SAMPLES:,} times")
    return matches


def _matches(pattern: str, groups: Sequence[int | str], text: str, labels: Sequence[str] = ()) -> list[Match]:
    r"""Also the lines like theirs whose numbers the groups cannot take, as ([\d.]+) cannot take nan or 9e-05."""
    refuse_cut(text)
    compiled, text = compile_pattern(pattern), shorten_runs(text)
    matches = _all(compiled.exact, pattern, text) if compiled.literal in text else []
    refuse_other_units(matches)
    wider = widened(pattern, (*map(str, groups), *labels)) if compiled.exact.groups > 1 else compiled.widened
    if matches and wider:
        starts = [match.start() for match in matches]
        wordings = {wording(Capture(match, groups[0])) for match in matches[:50] + matches[-50:]}
        by_start = dict(zip(starts, matches, strict=True))
        for match in _all(wider, pattern, text):
            before = matches[max(0, bisect_right(starts, match.end() - 1) - 1)]
            overlaps = before.start() < match.end() and match.start() < before.end()
            is_missed = not overlaps or any(NO_NUMBER.fullmatch(match[group] or "") for group in groups)
            if is_missed and ((compiled.has_label and _is_unusual(match, groups)) or _is_like(match, groups, wordings)):
                by_start[before.start() if overlaps else match.start()] = match
        matches = [by_start[start] for start in sorted(by_start)]
    elif wider and compiled.has_label and compiled.literal in text:
        matches = [match for match in _all(wider, pattern, text) if _is_unusual(match, groups)]
    return _without_headings(matches)


def _is_unusual(match: Match, groups: Sequence[int | str]) -> bool:
    return any(_UNUSUAL_NUMBER.fullmatch(match[group] or "") for group in groups)


def _is_like(match: Match, groups: Sequence[int | str], wordings: set[str]) -> bool:
    words = wording(Capture(match, groups[0]))
    is_banner = not words and not re.search(r"[^\s*]", match[0])
    return words in wordings and not is_banner


def _without_headings(matches: list[Match]) -> list[Match]:
    """Words in every group, before the first number, name the columns. They may come again."""
    headings = set()
    for match in matches:
        texts = [text.strip() for text in match.groups() or match[:1] if text]
        if any(re.match(r"\W*[0-9]", text) or NO_NUMBER.fullmatch(text) or _FAILURE.match(text) for text in texts):
            break
        if Capture(match).is_typed:
            break
        headings.add(match[0].strip())
    return [match for match in matches if match[0].strip() not in headings] if headings else matches


def samples_of(pattern: str, text: str) -> list[Sample]:
    group = min(1, compile_pattern(pattern).exact.groups)
    if not (matches := without_prose(_matches(pattern, [group], text))):
        raise ValueError(no_match(pattern))
    numbers = _Numbers(matches[0].string)
    samples = {match.start(group): numbers.read(match, group, match.span(group)) for match in matches}
    model = next((match for match in reversed(matches) if not isinstance(samples[match.start(group)], str)), None)
    if model is None:
        return list(samples.values())
    for match in _odd_ones(matches):
        if isinstance(sample := samples[match.start(group)], Number):
            samples[match.start(group)] = sample._replace(odd_line=Capture(match).line.strip())
    starts, gaps = list(samples), {}
    for gap in gaps_like(model, Capture(model).number_span, 0, starts[0]):
        following = bisect_left(starts, gap.position)
        if following == len(starts) or model.string[gap.position : starts[following]].strip(" \t<(["):
            gaps[gap.position] = gap.problem
    gaps |= {line.position: line.problem for line in other_forms(pattern, matches)}
    return [sample for _, sample in sorted((samples | gaps).items())]


def _odd_ones(matches: list[Match]) -> list[Match]:
    """Those that have other words before them on their line than most matches do."""
    text, forms, end = matches[0].string, list[tuple[str, ...]](), 0
    for match in matches:
        start = match.end() - len(match[0].lstrip())
        line_start = text.rfind("\n", end, start) + 1
        lead = text[max(line_start, start - _CONTEXT_BEFORE) : start]
        is_whole = start - line_start <= _CONTEXT_BEFORE
        forms.append(_form(lead.translate(_ZEROS), is_whole) if line_start or not forms else forms[-1])
        end = start
    usual, count = Counter(forms).most_common(1)[0]
    has_usual = count > 1 and 2 * count >= len(forms)
    return [match for match, form in zip(matches, forms, strict=True) if form != usual] if has_usual else []


@lru_cache(maxsize=1024)
def _form(lead: str, is_whole: bool) -> tuple[str, ...]:
    words = tuple(word for word in _WORD.findall(lead) if not units.is_known(word) and not NO_NUMBER.fullmatch(word))
    return words if is_whole else words[-3:]


def _without_counts(matches: list[Match], metrics: Sequence[str]) -> list[Match]:
    """A line such as "2 warnings" is no row. Between two rows, "32 hangs" is one."""
    counts = [is_count(match[0]) and not any((match[name] or "").isdecimal() for name in metrics) for match in matches]

    def is_between_rows(index: int) -> bool:
        if not 0 < index < len(matches) - 1 or counts[index - 1] or counts[index + 1]:
            return False
        above, own, below = matches[index - 1 : index + 2]
        return own.string[above.end() : below.start()].strip() == own[0].strip()

    kept = [match for index, match in enumerate(matches) if not counts[index] or is_between_rows(index)]
    return kept or matches


def rows_of(pattern: str, axes: Sequence[tuple[str, str]], text: str) -> Iterator[Row]:
    """Each named group that is no axis is a metric."""
    metrics = [group for group in groups_of(pattern) if group not in {source for _, source in axes}]
    groups = [group for _, group in axes]
    if not (found := _matches(pattern, metrics, text, groups)):
        return
    found = _without_counts(found, metrics)
    if gap := failed_row(found, metrics, [group for group in groups if group in groups_of(pattern)]):
        raise ValueError(gap.problem)
    if pattern.endswith("$") and (line := longer_row(found)):
        raise ValueError(f"the pattern passes over the row {quoted(line)}. Leave out its $ to read such rows too")
    if other := next((line for metric in metrics for line in other_forms(pattern, found, metric)), None):
        raise ValueError(other.problem)
    numbers = _Numbers(found[0].string)
    for axis, group in axes:
        _refuse_several_units(found, group, axis)
    for match in found:
        labels = {axis: _label(match, group, axis) for axis, group in axes if match.groupdict().get(group)}
        numbered = [axis for axis, group in axes if group == COLUMN and COLUMN not in match.re.groupindex]
        rows: dict[int, Row] = {}
        for metric in metrics:
            for index, (start, end) in enumerate(match.spans(metric)):
                if not is_blank(match.string[start:end]):
                    row = rows.setdefault(index * bool(numbered), Row(labels | dict.fromkeys(numbered, index), {}))
                    row.cells.setdefault(metric, []).append(numbers.read(match, metric, (start, end)))
        yield from rows.values()


def _refuse_several_units(matches: list[Match], group: str, axis: str) -> None:
    r"""(\d+) takes 512 and 1 from 512B and 1KB, which are then in the wrong order."""
    printed = set()
    for match in (match for match in matches if (match.groupdict().get(group) or " ")[-1].isdecimal()):
        unit, end = unit_at(match.string, match.end(group))
        if not unit and (letter := _SPACED_LETTER.match(match.string, match.end(group))):
            capture = Capture(match, group)
            is_apart = capture.number_span[1] == letter.start()
            unit, end = doubtful_prefix(capture.line, capture.start, capture.end) if is_apart else "", letter.end()
        if unit and not any(left < end <= right for left, right in match.regs[1:]):
            printed.add(unit)
    if len(printed) > 1:
        raise ValueError(f"the axis '{axis}' is in {' and in '.join(sorted(printed))}. Take the unit into its group")


def _label(match: Match, group: str, axis: str) -> Value:
    r"""(\d+) takes only the 5 of 0.5, and the label is the whole number."""
    text, (start, end) = match[group], match.span(group)
    neighbours = match.string[max(0, start - 1) : start] + match.string[end : end + 1]
    if PLAIN.fullmatch(text) and (neighbours.strip() or _SPACED_LETTER.match(match.string, end)):
        text = Capture(match, group).whole_text()
    return label_in(text, axis)
