"""Finds the lines that a pattern passes over because the program printed something else in place of the number."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from warpsweep.masking import mask
from warpsweep.metrics import units
from warpsweep.metrics.matching.numbers import NO_VALUE, NOT_FINITE, SIGN, TYPE_NAME, unit_at
from warpsweep.metrics.matching.searching import Match, time_limit
from warpsweep.text import quoted

_LONGEST_LINE = 500
_ZEROS = str.maketrans("123456789", "0" * 9)
# In "error: 1e-7", "timeout 30" and "failed: 0", the word is the label of a number.
FAILURE = re.compile(
    r"(?<![\w-])(?<!\b0 )(?<!\b[nN]o )(?:ERR(?:OR)?|TIMEOUT"
    r"|(?i:(?:err(?:or)?|time-?out)(?![ :=]+[-+.]?[0-9]| (?:bar|rate|norm))"
    r"|fail(?:ed|ure)?(?![ :=]+0\b)|oom|out[ _]?of[ _]?memory(?:error)?|timed[ -]out|abort(?:ed)?|crash(?:ed)?|killed"
    r"|segfault|segmentation fault|sig(?:segv|kill|abrt)|exception|diverged|dnf|invalid|mismatch"
    r"|(?:did |could )?not (?:converged?|finish(?:ed)?)))\b"
)
_ABSENT = re.compile(
    rf"(?:{NO_VALUE}|(?i:nil|unknown|undef(?:ined)?|missing|skip(?:ped)?|unavailable|unsupported|tbd"
    r"|not (?:available|applicable|supported|measured|run))\b"
    r"|(?:[-\u2013\u2014]{1,3}|\?+)(?! +[^\W\d_]{3,}(?![\w/=])))"
    # Prose may start with such a word too.
    r"(?! *[^\W\d_]+ [^\W\d_])(?![\w.>-])"
)
_NOT_EXACT = re.compile(rf"{NOT_FINITE}|(?:[<>]=?|[~\u2248\u2264\u2265]|(?:less|more) than) ?\.?[0-9]")
_NUMBER = re.compile(rf"{SIGN}?\.?[0-9]")
_SUCCESS = re.compile(r"(?i)(?:done|ok|finished|completed?|passed|success(?:ful)?|end(?:ed)?|start(?:ed|ing)?)\W*")
_OPENING = " \t<([*\"'"
_WORD = re.compile(r"[^\W\d_]+")
_COUNT = re.compile(r"\s*[0-9]+ ([^\W\d_]{2,}(?: [^\W\d_]+)*)[.:!]*\s*")
# As in "final loss is 1.5", which an earlier match must not hide.
_STATES_A_VALUE = re.compile(rf"{TYPE_NAME}|(?i:(?:is|was|of|about|approx\.?):? +-?\.?[0-9]|(?:over|under)flow)")
_NO_RESULT = re.compile(rf"{NOT_FINITE}|{NO_VALUE}|{FAILURE.pattern}")


class Gap(NamedTuple):
    position: int
    line: str

    @property
    def problem(self) -> str:
        return f"the line {quoted(mask(self.line))} has no number in the place of one"


def _line_at(text: str, position: int) -> tuple[str, str]:
    """What stands before and after a position on its line."""
    before = text[max(0, position - _LONGEST_LINE) : position].rpartition("\n")[2]
    return before, text[position : position + _LONGEST_LINE].partition("\n")[0]


def is_count(line: str) -> bool:
    """Such as "8 GPUs" or "2 warnings", which has the form of a row of two columns."""
    count = _COUNT.fullmatch(line)
    return count is not None and not _NO_RESULT.search(line) and not _ABSENT.match(count[1])


def is_word(match: Match) -> bool:
    """Whether the group holds a word, and neither it nor the next words say that there is no result."""
    start, end = match.span(min(1, match.re.groups))
    text = match.string[start:end].strip()
    # After the pattern's own label, "scale=8" is another field.
    if not re.fullmatch(r"[^\w<>]?[^\W\d_][^\d]*", text.partition("=")[0] if match.start() < start else text):
        return False
    before, rest = _line_at(match.string, start)
    # It may be the end of a number, as in "1.5 million".
    if re.search(r"(?:[0-9]\S*|[0-9] \S*|\w)$", before[-40:] + " " * rest[:1].isspace()):
        return False
    rest = rest.lstrip(_OPENING)
    return not (_NO_RESULT.search(" ".join(rest.split()[:3])) or _ABSENT.match(rest) or _STATES_A_VALUE.match(rest))


def is_prose(match: Match, model: Match) -> bool:
    r"""`loss (\S+)` matches "Restoring best loss checkpoint". A line like the model's, with one word, is no prose."""
    if not is_word(match):
        return False
    (before, after), (own_before, own_after) = _around(match), _around(model)
    words = _WORD.findall(after)
    if before.rstrip().endswith((":", "=")) and not words:
        return _SUCCESS.fullmatch(match[min(1, match.re.groups)].strip()) is not None
    is_alike = _WORD.findall(before) == _WORD.findall(own_before)
    # As "Latency Distribution" is, below "Latency 1.5ms 0.2ms".
    is_title = match[min(1, match.re.groups)].istitle() and not after.strip() and re.search("[0-9]", own_after)
    return not is_alike or bool(is_title) or (bool(words) and words[-1:] != _WORD.findall(own_after)[-1:])


def _around(match: Match) -> tuple[str, str]:
    start, end = match.span(min(1, match.re.groups))
    return _line_at(match.string, start)[0], _line_at(match.string, end)[1]


def _would_match(model: Match, group: int | str, start: int, position: int) -> bool:
    """Whether the pattern would take a number at `position`, if the model's text from `start` on stood there."""
    text = model.string
    lines = text.count("\n", model.start(), start)
    above = text[max(0, position - _LONGEST_LINE * (lines + 1)) : position].split("\n")[-lines - 1 :]
    head = "\n".join(above)
    tried = head + text[start : model.end()] + _line_at(text, model.end())[1]
    place = len(head) + model.start(group) - start
    return any(match.start(group) == place for match in model.re.finditer(tried, timeout=time_limit(len(tried))))


def _lead(before: str) -> str:
    """A pattern for the last word before a number and what follows that word, or for the numbers before it."""
    words = list(re.finditer(r"[^\W\d]\w*", before))
    # The unit of "time (ms):" says less than the word before it.
    while words[1:] and units.is_known(words[-1][0]):
        words.pop()
    first = words[-1][0] if words else ""
    rest = before[words[-1].end() :] if words else before
    parts = (
        r"[0-9][0-9.]*+" if part[0].isdecimal() else re.escape(part) for part in re.findall(r"[0-9][0-9.]*|\S", rest)
    )
    # The check for the start of the word comes after it, so that the search can skip to the word.
    return r"[ \t]*+".join([rf"{first}(?<!\w{first})(?!\w)" if first else "^", *parts])


class _Place:
    """Where a match's number stands on its line."""

    def __init__(self, model: Match, span: tuple[int, int]) -> None:
        self.before, self._after = _line_at(model.string, span[0])[0], _line_at(model.string, span[1])[1]
        self._words = _WORD.findall(self.before)
        spelled = model.string[model.start() : span[0]].rpartition("\n")[2]
        self._has_label = bool(_WORD.search(spelled))
        self._unit, unit_end = unit_at(self._after, 0)
        self._without_number = self.before[len(self.before.rstrip()) :] + self._after[:unit_end]
        self._words_after = _WORD.findall(self._after[unit_end:])

    def lacks_number(self, before: str, rest: str, next_line: str, *, may_be_heading: bool) -> bool:
        value = rest.lstrip(_OPENING)
        if _NUMBER.match(rest.lstrip()):
            return False
        # In "score: - points", the words that follow show that the dash stands for the number.
        if not may_be_heading and re.match(r"[-\u2013\u2014?]{1,3} ", value) and self._ends_alike(value):
            return True
        is_alike = _WORD.findall(before) == self._words
        if not self._has_label:
            # Its start may be that of every line of the log, so nothing else may follow.
            said = FAILURE.match(value) or _ABSENT.match(value)
            is_all = said and re.fullmatch(rf"\W*(?:\(.*|{re.escape(self._unit)})?\W*", value[said.end() :])
            if said and self._ends_alike(value[said.end() :]):
                return True
            return is_alike and bool(is_all or (self._words and _NOT_EXACT.match(rest.lstrip())))
        if FAILURE.match(value) or (is_alike and FAILURE.search(" ".join(value.split()[:4]))):
            return True
        if may_be_heading:
            return False
        if _ABSENT.match(value) or _NOT_EXACT.match(rest.lstrip()):
            return True
        if self._unit and rest.startswith(self._without_number):
            return _WORD.findall(rest[len(self._without_number) :]) == self._words_after
        if not before.endswith((":", "=")):
            return False
        if not rest.strip():
            return before.endswith("=") or bool(rest) or (is_alike and not _is_under(next_line, before))
        return is_alike and self._is_one_word(rest)

    def _ends_alike(self, rest: str) -> bool:
        words = _WORD.findall(self._after)
        return bool(words) and _WORD.findall(rest) == words and not _NUMBER.search(rest.partition(words[0])[0])

    def _is_one_word(self, rest: str) -> bool:
        """Whether the line is the same but for one word, or none, in the place of the number."""
        if self._words_after and _WORD.findall(rest) == self._words_after:
            return True
        word, _, others = rest.strip().partition(" ")
        is_heading = (
            units.is_known(word.strip("()[].")) or _SUCCESS.fullmatch(word) or not _WORD.search(word) or "=" in word
        )
        same = (self._words_after, _WORD.findall(self._after))
        return not is_heading and (not others or (_WORD.findall(others) in same and bool(_WORD.search(others))))


def _is_under(line: str, title: str) -> bool:
    """A title has indented lines, a list or a ruler below it."""
    is_indented = len(line) - len(line.lstrip()) > len(title) - len(title.lstrip())
    return is_indented or line.lstrip().startswith(("-", "=", "*"))


def gaps_like(model: Match, span: tuple[int, int], start: int, first_value: int = 0) -> Iterator[Gap]:
    """From `start` on, the places like that of the model's number, which is at `span`, that hold none.

    Before `first_value`, a word may be a heading, and only a failure counts.
    """
    text, place, group = model.string, _Place(model, span), min(1, model.re.groups)
    if not re.search(r"\w", place.before):
        return
    label_end = span[0] - len(place.before) + len(place.before.rstrip())
    known: dict[tuple[str, str, str, bool], bool] = {}
    for lead in re.compile(rf"{_lead(place.before)}(?![ \t]*+-?[0-9])", re.MULTILINE).finditer(text, start):
        before, rest = _line_at(text, position := lead.end())
        next_line = _line_at(text, position + len(rest) + 1)[1] if not rest else ""
        key = (before.translate(_ZEROS), rest.translate(_ZEROS), next_line, position < first_value)
        if key not in known:
            known[key] = place.lacks_number(before, rest, next_line, may_be_heading=key[-1])
        if known[key] and _would_match(model, group, label_end, position):
            yield Gap(position, before + rest)


def failed_row(matches: Sequence[Match], metrics: Sequence[str], axes: Sequence[str]) -> Gap | None:
    """The first line that starts as a row does, and has a failure where a row has a number."""
    text, model = matches[0].string, matches[0]
    groups = [group for group in metrics if model.start(group) >= 0]
    first = min(map(model.start, groups), default=model.start())
    places = range(model.start(), first)
    spelled = "".join(" " if any(a <= place < b for a, b in model.regs[1:]) else text[place] for place in places)
    label = max(_WORD.findall(spelled), key=len, default="")
    if not label and not any(0 <= model.start(axis) < first for axis in axes):
        return None
    for position in _possible_rows(matches, label):
        start, rest = _line_at(text, position)
        line_start, line = position - len(start), start + rest
        if any(_is_in_a_row(model, groups, line_start, line[: found.start()]) for found in FAILURE.finditer(line)):
            return Gap(line_start, line)
    return None


def longer_row(matches: Sequence[Match]) -> str | None:
    """A line beside the rows that would be one, but for a unit or a mark at its end."""
    for position in _possible_rows(matches, ""):
        line = "".join(_line_at(matches[0].string, position)).rstrip()
        start, _, last = line.rpartition(" ")
        is_remark = start.rstrip()[-1:].isdecimal() and (units.is_known(last) or re.fullmatch(r"[*!\u2020]+", last))
        if is_remark and matches[0].re.search(start.rstrip(), timeout=time_limit(len(line))):
            return line
    return None


def _possible_rows(matches: Sequence[Match], label: str) -> Iterator[int]:
    """A place on each line between the rows that has their label.

    A pattern of groups alone fits many a sentence, so without a label the line must touch a row.
    """
    text, labels = matches[0].string, re.compile(label)
    ends = [0, *(text.find("\n", match.end() - 1) % (len(text) + 1) + 1 for match in matches)]
    starts = [*(text.rfind("\n", 0, match.end() - len(match[0].lstrip()) + 1) for match in matches), len(text)]
    for start, end in zip(ends, starts, strict=True):
        if start < end and label:
            yield from (found.start() for found in labels.finditer(text, start, end))
        elif start < end:
            yield from [start] * (start > 0) + [end] * (end < len(text))


def _is_in_a_row(model: Match, groups: Sequence[str], line_start: int, before: str) -> bool:
    """A few words may stand before the failure, as in "16 CUDA error"."""
    words = [word.start() for word in re.finditer(r"(?<=[\s=|,])\S", before)] if re.search("[0-9]", before) else []
    places = [line_start + place for place in (len(before.rstrip(_OPENING.strip())), *words[-2:])]
    return any(_would_match(model, group, model.start(group), place) for place in places for group in groups)
