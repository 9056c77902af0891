"""From the text that a pattern captured to the whole number that the program printed there."""

import re
from functools import cached_property, lru_cache
from itertools import islice

import regex

from warpsweep.masking import mask
from warpsweep.metrics import marks, units
from warpsweep.metrics.matching.commas import groups_digits, stated_comma
from warpsweep.metrics.matching.labels import is_per_second, may_name_next, unit_around, unit_or_name
from warpsweep.metrics.matching.numbers import TYPED, Printed, numbers_in, unit_at
from warpsweep.metrics.matching.qualifiers import qualifiers
from warpsweep.metrics.matching.searching import Match, time_limit
from warpsweep.model.measurement import PatternMatch

# How far a number and its unit may reach beyond the captured text. The largest float has 309 digits.
_REACH = 450
_MOST_IN_A_COLUMN = 1000
# What a group such as (\S+) may hold besides its number and unit.
_BEFORE = re.compile(r"""(?:[=:(\[{"'|~$\u2248\s]*|\.{2,}|-)\s*""")
_AFTER = re.compile(r"""(?: ?%|[x\u00d7])?(?:[\s.,;:!)\]}"'|]*|(?:\u00b1|\+/?-)[0-9.]+\S*)""")
# And, on a side where the pattern has no text of its own, a label or further fields.
_LABEL = re.compile(r"""(?:.*[=:(\[|]|.*\.\.)[\s"']*""")
_FIELDS = re.compile(r"%?(?:[,;)\]|]+[^\W\d].*|[(\[][^()\[\]]*(?:[)\]][,;.|]?)?)")
_WINDOWS_NOT_FINITE = re.compile(r"\.#(?:INF|IND|QNAN|SNAN)")
# The digits of fp16 in "fp16,250.5" are no group of thousands.
_END_OF_A_NAME = re.compile(r"(?<=[^\W\d])[0-9]+[,_]")
_HEXADECIMAL = re.compile(r"\b0[xX][0-9a-fA-F]+(?:\.[0-9a-fA-F]*)?(?:[pP][-+]?[0-9]+)?\b")
_MEMORY_WORD = re.compile(r" (?:(?:huge ?)?page|block|sector|byte)", re.IGNORECASE)
# There, the B of 7B is a billion.
_COUNT_BEFORE = re.compile(r"(?i)(?:param(?:eter)?s|tokens)[\s:=]*$")
_COUNT_AFTER = re.compile(r"(?i)B +(?:(?:total|(?:non-)?trainable) )?(?:param|tokens)")


def number_span(match: Match) -> tuple[int, int]:
    return match.span(min(1, match.re.groups))


def _one_or_several(number: Printed) -> ValueError:
    return ValueError(
        f"'{number.text}' is ambiguous: it may be one number or several. "
        "Write the comma in the pattern: inside the group for one number, outside it for several"
    )


@lru_cache(maxsize=8)
def _column_groups_digits(pattern: regex.Pattern[str], group: int | str, text: str) -> bool:
    """The numbers that a group finds are a column, if the same words stand before each."""
    matches = islice(pattern.finditer(text, timeout=time_limit(len(text))), _MOST_IN_A_COLUMN)
    captures = [Capture(match, group) for match in matches]
    is_one_column = len({re.sub(r"[\W\d]", "", own.line[: own.start]) for own in captures}) == 1
    numbers = (number for own in captures for number in numbers_in(own.line) if number.start <= own.start < number.end)
    return is_one_column and groups_digits(number.text for number in numbers)


class Capture:
    """Positions count from the start of `line`, which is the captured text and its surroundings."""

    def __init__(self, match: Match, group: int | str | None = None, span: tuple[int, int] | None = None) -> None:
        """`span` chooses among the captures of a group that repeats."""
        self._match = match
        self._group = min(1, match.re.groups) if group is None else group
        start, end = span or match.span(self._group)
        if start < 0:  # The group took no part in the match.
            start = end = match.end()
        raw = match.string[start:end]
        self.text = raw.strip()
        start += len(raw) - len(raw.lstrip())
        end = start + len(self.text)
        reach = max(0, start - _REACH)
        self._offset = max(reach, match.string.rfind("\n", reach, max(0, start)) + 1)
        self.start, self.end = start - self._offset, end - self._offset
        self.line = match.string[self._offset : end] + match.string[end : end + _REACH].partition("\n")[0]

    @property
    def number_span(self) -> tuple[int, int]:
        """In the searched text."""
        start, end = typed.span() if (typed := self._typed()) else (self._number.start, self._number.end)
        return self._offset + start, self._offset + end

    @property
    def is_typed(self) -> bool:
        return self._typed() is not None

    def whole_text(self) -> str:
        """For a label, which keeps its spelling. Commas and colons beside it separate labels."""
        number = self._number
        if number.has_comma_groups and "," not in self.text:
            raise _one_or_several(number)
        is_joined = number.is_duration or ("," in number.text and "," not in self.text)
        return self.text if is_joined else re.sub(r" (?=[kKMGT]i?$)", "", number.text)

    def read(self) -> PatternMatch:
        if typed := self._typed():
            return self._read_typed(typed)
        number = self._number
        value, resolution = number.read(self._comma())
        unit, unit_end = ("s", number.end) if number.is_duration else unit_at(self.line, number.end)
        if not unit and len(rest := self.line[number.end : self.end].strip()) > 1 and units.may_be_unit(rest):
            unit_end = self.end
        if not self._holds_only(number.start, unit_end) or _WINDOWS_NOT_FINITE.match(self.line, number.end):
            raise self._no_number()
        around = "" if unit else self._unit_around(number)
        if unit and self.end <= number.end and may_name_next(self.line, number.start, number.end):
            is_spelled = self._offset + unit_end <= self._match.end()
            unit, around = "", unit_or_name(self.line, number.start, unit, is_spelled=is_spelled)
        elif units.is_size(unit) and not number.suffix and is_per_second(self.line[: number.start]):
            unit, around = "", f"{marks.LABEL_MARK}{unit}/s"
        self._check_commas(number, unit or around)
        for qualifier in qualifiers(self.line, number.start, number.end, has_unit=bool(unit)):
            if not self._spells_out(qualifier.position, qualifier.position + 1, "#"):
                raise ValueError(qualifier.problem)
        if unit == "B" and self._is_in_billions(number):
            return PatternMatch(value=float(f"{value:f}e9"), unit=marks.BILLIONS, resolution=resolution * 1e9)
        if suffix := number.suffix:
            if suffix in "KMG" and number.text[:-1].rstrip().isdecimal() and _MEMORY_WORD.match(self.line, number.end):
                raise ValueError(f"'{number.text}' is ambiguous: its {suffix} may be a power of 1000 or of 1024")
            # The M of "size (MB): 512M" repeats the label's.
            is_repeated = around[1:2].upper() == suffix[0].upper() and not units.is_time(marks.name_of(around))
            is_labelled = around.startswith(marks.LABEL_MARK) or units.is_time(marks.name_of(around))
            unit = unit or (around if is_labelled and not is_repeated else marks.SUFFIX_MARK + suffix)
        elif not unit and (letter := self.line[number.end : number.end + 1]) in units.DECIMAL:
            # The pattern spells out the k of "1.5k it/s", so that belongs to the unit.
            following, _ = unit_at(self.line, number.end + 1) if self.line[number.end + 1 :][:1] == " " else ("", 0)
            unit = letter + following if following and units.is_known(letter + following) else ""
        return PatternMatch(value=value, unit=unit or around, resolution=resolution)

    def _unit_around(self, number: Printed) -> str:
        """A letter that the pattern spells out, or takes into another group, is no prefix of the number."""
        unit, letter = unit_around(self.line, number.start, number.end), number.end + 1
        if unit.startswith(marks.LETTER_MARK) and (
            self._spells_out_prefix(number.end, letter + 1)
            or any(start == self._offset + letter for start, _ in self._match.regs[1:])
        ):
            return unit_around(self.line, number.start, number.end, takes_letter=False)
        return unit

    def _spells_out_prefix(self, space: int, end: int) -> bool:
        """Whether the pattern asks for the prefix after this space, and would take neither another one nor none."""
        own = self.line[space + 1 : end]
        others = ("million", "billion") if len(own) > 2 else (letter + own[1:] for letter in "kKMG")
        return self._spells_out(space, end, "") and all(
            self._spells_out(space + 1, end, other) for other in others if other[0].lower() != own[0].lower()
        )

    def _comma(self) -> str:
        """What to put for an ambiguous comma. It stays a comma where nothing settles it."""
        if not self._number.has_ambiguous_comma:
            return ","
        match = self._match
        if (stated := stated_comma(match.re.pattern)) is not None:
            return stated
        return "" if groups_digits([self.line]) or _column_groups_digits(match.re, self._group, match.string) else ","

    def _typed(self) -> re.Match[str] | None:
        """The np.float64(0.25) or tensor(0.25, device='cuda:0') that the group touches, unless it aims at a part."""
        for typed in TYPED.finditer(self.line) if "(" in self.line else ():
            if typed.start() < self.end and self.start < typed.end():
                is_inside = typed.start() < self.start and self.end < typed.end()
                if is_inside and self.line[self.start - 1] in "([ " and "=" not in self.text:
                    return None
                return None if is_inside and self._spells_out(self.start - 1, self.start, "#") else typed
        return None

    def _read_typed(self, typed: re.Match[str]) -> PatternMatch:
        number = next(numbers_in(self.line, *typed.span("number")), None) if typed["number"] else None
        if number is None or number.text != typed["number"].removesuffix("."):
            raise ValueError(f"'{mask(typed[0])[:60]}' is not one finite number")
        unit, end = unit_at(self.line, typed.end())
        if not self._holds_only(typed.start(), end):
            raise self._no_number()
        value, resolution = number.read()
        unit = unit or unit_around(self.line, typed.start(), typed.end())
        return PatternMatch(value=value, unit=unit, resolution=resolution)

    def _is_in_billions(self, number: Printed) -> bool:
        """After a space, only a number with a fraction is, since bytes are whole."""
        letter = number.end + ("." in number.text and self.line.startswith(" ", number.end))
        is_a_count = _COUNT_AFTER.match(self.line, letter) or _COUNT_BEFORE.search(self.line, 0, number.start)
        return bool(is_a_count) and self.line.startswith("B", letter) and not self._spells_out(letter, letter + 1, "M")

    def _spells_out(self, start: int, end: int, other: str) -> bool:
        """Whether the pattern asks for this text outside its group, so that `other` cannot stand in its place."""
        is_outside = end <= self.start or start >= self.end
        return is_outside and not self._matches_with(start, end, other)

    def _holds_only(self, start: int, end: int) -> bool:
        """Whether the rest of the captured text leaves no doubt that this part of it is meant."""
        match, before, after = self._match, self.line[self.start : start], self.line[end : self.end]
        is_open_left = not match.string[match.start() : self._offset + self.start].strip()
        is_open_right = not match.string[self._offset + self.end : match.end()].strip()
        return bool(
            (_BEFORE.fullmatch(before) or (is_open_left and not is_open_right and _LABEL.fullmatch(before)))
            and (_AFTER.fullmatch(after) or (is_open_right and not is_open_left and _FIELDS.fullmatch(after)))
        )

    def _no_number(self) -> ValueError:
        return ValueError(f"'{mask(self.text[:1000])[:60]}' is not a finite number")

    def _number_within(self, left: int, right: int) -> Printed:
        found = [n for n in numbers_in(self.line, left, right) if n.start < self.end and n.end > self.start]
        # A label may hold digits, as in p99=1.5.
        found = [number for number in found if "=" not in self.line[number.end : self.end][:1]] or found
        if not found or not re.search("[0-9]", self.text):
            raise self._no_number()
        return found[0]

    @cached_property
    def _number(self) -> Printed:
        left, right = 0, len(self.line)
        if len(self.text) > 2 * _REACH:
            raise self._no_number()
        for word in _HEXADECIMAL.finditer(self.line):
            if word.start() < self.end and word.end() > self.start:
                raise ValueError(f"'{word[0]}' is not a decimal number")
        number = self._number_within(left, right)
        if number.start > self.start and self.text[0] in "-." and self._follows_its_label():
            left = self.start
        if name := _END_OF_A_NAME.match(self.line, number.start, self.start):
            left = name.end()
            number = self._number_within(left, right)
        if number.start < self.start and self._is_boundary(self.start - 1, number):
            left = self.start
        if number.end > self.end and self._is_boundary(self.end, number):
            right = self.end
        number = self._number_within(left, right)
        if number.is_list:
            left = max(left, self.line.rfind(",", number.start, self.start) + 1)
            right = min(right, self.line.find(",", self.end - 1, number.end) % (len(self.line) + 1))
            number = self._number_within(left, right)
        if (number.start == 0 and self._offset and self.start == _REACH) or number.end - self.end >= _REACH:
            raise ValueError(f"'{number.text[:60]}...' has too many digits")
        return number

    def _follows_its_label(self) -> bool:
        """As in `temp(-?[0-9]+)`, where the minus is a sign although it follows a letter."""
        return self._match.start() < self._offset + self.start and self.line[self.start - 1 : self.start].isalpha()

    def _check_commas(self, number: Printed, unit: str) -> None:
        """A comma that the pattern neither takes nor spells out may separate two fields."""
        if "," not in number.parts.get("mantissa", "") or "," in self.text:
            return
        before, after = self.line[: number.start], self.line[number.end :]
        is_in_a_list = before.endswith(("(", "[")) or re.match(r",\S", after) or not (before + after).strip()
        is_measurement = unit or "exponent" in number.parts or after.lstrip().startswith("%")
        if re.search(r"[^\s,],$", before) or (not is_measurement and (is_in_a_list or number.has_decimal_comma)):
            raise _one_or_several(number)

    def _is_boundary(self, position: int, number: Printed) -> bool:
        """Whether the pattern spells out the character at `position`, which is next to its group."""
        character, rest = self.line[position], self.line[position : number.end]
        if character.isdecimal():
            return False
        if position == self.end and rest == number.parts.get("suffix") and rest.startswith(" "):
            return self._spells_out_prefix(position, number.end)
        if position == self.end:
            is_last_unit = number.is_duration and not re.search("[0-9]", rest)
            if is_last_unit or rest.startswith(number.parts.get("exponent", "\n")):
                return False
            # In "1,250.5, then", the comma that the pattern spells out is the last one.
            if character == "," and not number.is_list and self.line.startswith(", ", number.end):
                return False
        # `time.*:(\S+)` spells out a colon, but not the one inside 1:02.50.
        if character not in ",_" and self._matches_with(number.start, self.start, "", self.end, number.end):
            return False
        # It is spelled out if no other character can stand in its place.
        others = "#x0" + (" " if character.isspace() else "kM" if character in units.DECIMAL else "")
        return not any(self._matches_with(position, position + 1, other) for other in others if other != character)

    def _matches_with(self, start: int, end: int, new: str, cut_start: int = 0, cut_end: int = 0) -> bool:
        """Whether the pattern captures the same with `new` from `start` to `end`, and with a later part cut out."""
        end = max(start, end)
        line = self.line[:cut_start] + self.line[max(cut_start, cut_end) :]
        line = line[:start] + new + line[end:]
        whole = self._match.string
        head = whole[min(self._offset, max(0, self._match.start() - _REACH)) : self._offset]
        line_end = self._offset + len(self.line)
        text = head + line + whole[line_end : max(line_end, self._match.end()) + _REACH]
        shift = len(head) + (len(new) - (end - start) if start < self.start else 0)
        position = len(head) + min(self._match.start() - self._offset, start)
        for match in self._match.re.finditer(text, position, timeout=time_limit(len(text))):
            for group_start, group_end in match.spans(self._group):
                if group_end > self.start + shift:
                    return group_start <= self.start + shift and text[group_start:group_end].strip() == self.text
        return False
