"""Notices lines that a pattern passes over only because of the spaces or brackets around their number."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from warpsweep.masking import mask
from warpsweep.metrics.matching.numbers import ANY_NUMBER, unit_at
from warpsweep.metrics.matching.searching import Match, loosened, time_limit, too_slow
from warpsweep.text import quoted

# A pattern with this comment means its spaces and punctuation.
EXACT = "(?#exact)"
_LONGEST_LINE = 500
_ZEROS = str.maketrans("123456789", "0" * 9)
_NUMBER = re.compile(ANY_NUMBER)
_WORD = re.compile(r"[^\W\d_]+")
_OPENING = re.compile(r"""[(\[{"'`*]""")
# The number is all that its brackets hold, or the first of a list. Not so in "time (3 runs)" or "see step (2) above".
_CLOSING = re.compile(r"""%? *(?:[)\]}"'`*]++(?! +[^\W\d_]{3,}(?![\w/:=]))|,? *[-+.0-9\u00b1])""")


class OtherForm(NamedTuple):
    position: int
    line: str

    @property
    def problem(self) -> str:
        return (
            f"the pattern passes over {quoted(mask(self.line))}, which has its number in another form. "
            rf"Let the pattern allow for that, as with \W*?, or start it with {EXACT} to skip such lines"
        )


class _Form(NamedTuple):
    # Those of the whole line, without the number's unit.
    words: tuple[str, ...]
    without_numbers: str
    # What stands between the label and the number, and between the number and its unit.
    before: str
    after: str
    unit: str
    is_whole_field: bool

    def is_variant_of(self, model: "_Form", *, is_last: bool) -> bool:
        """In a line with other words, `loss: 2` may be another quantity than `loss=2`. `loss=[2]` is not."""
        if self.words == model.words:
            return self.without_numbers != model.without_numbers and (not self.unit or model.unit in ("", self.unit))
        if (self.before, self.after) == (model.before, model.after) or model.unit not in ("", self.unit):
            return False
        has_same_label = bool(model.before) and re.sub("[^:=]", "", self.before) == re.sub("[^:=]", "", model.before)
        return is_last and has_same_label and self.is_whole_field


def other_forms(pattern: str, matches: Sequence[Match], group: str | None = None) -> Iterator[OtherForm]:
    r"""From the first match on. `t=([\d.]+) ms` passes over "t=[0.5] ms", "t = 0.5 ms" and "t=0.5ms"."""
    if EXACT in pattern or not (loose := loosened(pattern, group)):
        return
    text, last = matches[0].string, matches[-1]
    try:
        model = loose.search(text, last.start(), _line_end(text, last.end()), timeout=time_limit(_LONGEST_LINE))
        for index, match in enumerate(matches) if model else ():
            start = _line_end(text, match.end() - 1)
            end = len(text) if match is last else text.rfind("\n", 0, matches[index + 1].start() + 1)
            for other in loose.finditer(text, start, end, timeout=time_limit(end - start)) if start < end else ():
                if model and _form(other).is_variant_of(_form(model), is_last=match is last and not group):
                    yield OtherForm(other.start("loose_number"), _line(other)[0].strip())
    except (TimeoutError, MemoryError):
        raise ValueError(too_slow(pattern)) from None


def _line_end(text: str, position: int) -> int:
    return text.find("\n", position) % (len(text) + 1)


def _line(match: Match) -> tuple[str, int]:
    """The number's line, and where the number ends in it."""
    text, end = match.string, match.end("loose_number")
    head = text[max(0, end - _LONGEST_LINE) : end].rpartition("\n")[2]
    return head + text[end : end + _LONGEST_LINE].partition("\n")[0], len(head)


def _form(match: Match) -> _Form:
    line, end = _line(match)
    return _form_of(line[:end].translate(_ZEROS), line[end:].translate(_ZEROS), match["form_before"])


@lru_cache(maxsize=1024)
def _form_of(head: str, tail: str, before: str) -> _Form:
    gap = len(tail) - len(tail.lstrip(" \t()[]}\"'`*"))
    unit, unit_end = unit_at(tail, gap)
    is_whole_field = not _OPENING.search(before) or any(
        _CLOSING.match(tail, end) for end in (0, unit_end if unit else 0)
    )
    words = _WORD.findall(_NUMBER.sub("", head + " " + tail[unit_end:]))
    return _Form(tuple(words), _NUMBER.sub("", head + tail), before, tail[:gap] if unit else "", unit, is_whole_field)
