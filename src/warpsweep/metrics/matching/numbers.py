"""Numbers and durations as programs print them."""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from warpsweep.metrics import units
from warpsweep.metrics.matching.commas import AMBIGUOUS, AmbiguousCommaError

# The hyphen, the minus sign and the en dash.
SIGN = r"[-+\u2212\u2013]"
# In "inf norm" and "L-inf: 3", inf is part of a label.
_INFINITY = r"inf(?:inity)?(?![ _-]?(?:norm|err|time)|[)|]* ?[=:])"
NOT_FINITE = (
    rf"(?<!\w)(?<!\w-){SIGN}?(?:(?i:[qs]?nanq?(?:\(\w*\))?|{_INFINITY})(?:(?!\w)|(?=[mnu]?s\b|[kKMGT]i?B\b|it/))"
    r"|\u221e)"
)
NO_VALUE = r"\b(?i:n/?a|none|null)\b"
# Fortran fills a field with stars when the number does not fit.
OVERFLOW = r"(?<!\*)\*{3,40}(?!\*)"
# Besides commas and dots: underscores, apostrophes, and spaces that are thin or do not break.
_GROUP_MARKS = "_'\u2019\u00a0\u202f\u2009"
_MANTISSA = (
    rf"(?:[0-9]+(?:[.,][0-9]+|[{_GROUP_MARKS}][0-9]{{3}}(?![0-9]))*(?:\.(?=[eEdD]{SIGN}?[0-9]))?|(?<![.\w])\.[0-9]+)"
)
# Fortran leaves the letter out of an exponent with three digits.
_LONG_FRACTION = "|".join(rf"(?<=\b[0-9]\.[0-9]{{{digits}}})" for digits in range(4, 18))
_TIMES_TEN = r" ?[xX*\u00d7\u00b7\u22c5] ?10"
_POWER_OF_TEN = (
    rf"{_TIMES_TEN}(?:(?:\^|\*\*)(?:{SIGN}?[0-9]+|[({{]{SIGN}?[0-9]+[)}}])"
    r"|[\u207a\u207b]?[\u2070\u00b9\u00b2\u00b3\u2074-\u2079]+)"
)
_EXPONENT = (
    rf"[eEdD]{SIGN}?[0-9]+|[qQ]{SIGN}[0-9]{{2,}}| [eE]{SIGN}[0-9]+\b|{_POWER_OF_TEN}"
    rf"|(?:{_LONG_FRACTION})[-+][1-3][0-9]{{2}}(?![0-9.])"
)
SCALES = {**units.COUNT_NAMES, "mln": "M", "mio": "M", "bn": "G"}
# A plural that is no unit, and no label of a later number. Julia prints "1.23 k allocations: 45 KiB".
_COUNTED = (
    r"(?:[CG]PU )?allocations"
    r"|(?!(?i:[a-z]ps|flops|iops|bytes|bits|watts|joules|volts)\b)[a-z]{2,}[^\Wsui]s\b(?! ?/| per |[ :=]+[-.]?[0-9])"
)
_SUFFIX = rf"(?:[kKMGT]| ?[KMGT]i| [kMG](?= (?:{_COUNTED}))| ?(?i:(?:{'|'.join(SCALES)})s?))(?!\w)"
_AMOUNT = r"[0-9]+(?:[.,][0-9]+)?"
_DAYS, _HOURS = r"[0-9]+(?:d| ?days?)", r"[0-9]+(?: ?h| ?hrs?| ?hours?)"
_MINUTES, _SECONDS = r"[0-9]+(?:m| m(?= [0-9.]+ s\b)| ?mins?| ?minutes?)", rf"{_AMOUNT}(?: ?s| ?secs?| ?seconds?)"
# Keras prints "12s 120ms/step", which is two numbers.
_MILLISECONDS = r" ?[0-9]{1,3}ms(?!/)"
_BELOW_MILLISECONDS = r"(?: ?[0-9]{1,3}[u\u00b5]s(?!/))(?: ?[0-9]{1,3}ns(?!/))?"
_AND = r"(?:,? (?:and )?|:)?"
_DURATION = (
    rf"(?:{_DAYS}{_AND}{_HOURS}(?:{_AND}{_MINUTES})?(?:{_AND}{_SECONDS})?"
    rf"|{_HOURS}(?:{_AND}{_MINUTES}(?:{_AND}{_SECONDS})?|{_AND}{_SECONDS})"
    rf"|{_MINUTES}{_AND}{_SECONDS}|[0-9]+s(?={_MILLISECONDS})|[0-9]+ms(?={_BELOW_MILLISECONDS}))"
    rf"(?:{_MILLISECONDS})?(?:(?<=ms){_BELOW_MILLISECONDS})?(?![^\W_])"
)
_CLOCK = (
    r"(?:[0-9]+(?:-| days?,? )(?=[0-9]+:[0-9]+:))?[0-9]+(?::[0-5][0-9]){1,2}(?:\.[0-9]+|,[0-9]+(?![0-9,.]))?"
    r"(?![0-9]|[:.][0-9]|[eE][-+]?[0-9])"
)
# For a pattern that spells out the last unit, as `([0-9.]+)s` does.
_DURATION_WITHOUT_LAST_UNIT = rf"(?:(?:{_DAYS}|{_HOURS}|{_MINUTES}){_AND}){{1,3}}{_AMOUNT}"
# Without groups, so that it can stand inside a user's pattern.
ANY_NUMBER = rf"{SIGN}?(?:{_DURATION}|{_DURATION_WITHOUT_LAST_UNIT}|{_CLOCK}|{_MANTISSA}(?:{_EXPONENT})?(?:{_SUFFIX})?)"
FRACTION_OR_POWER = r"[0-9]+(?:/|\^|\*\*)[0-9]+"
# How NumPy, PyTorch, JAX, TensorFlow and Python show a number with its type.
TYPE_NAME = r"(?:(?:np|numpy)\.(?:float|u?int|longdouble)[0-9]*|(?:tf\.)?[tT]ensor|(?:Device)?[aA]rray|Decimal)\("
_TYPED_END = r"'?\]*(?:, ?\w+=(?:[^(),\n]|\(\)){1,60}){0,5}\)"
ANY_TYPED = rf"{TYPE_NAME}[\[' ]*[-+.\w]{{1,40}}{_TYPED_END}"
TYPED = re.compile(rf"\b{TYPE_NAME}(?:[\[' ]*(?P<number>[-+.\w]{{1,40}}){_TYPED_END}|(?:[^()]|\([^()]*\))*\)?)")

# Fortran's fields touch where the second is negative: 1.2340E+00-5.6780E-01.
_SIGNED = rf"(?P<sign>(?:(?<![^\W_])(?<![-+%])(?<!\+/)|(?<=[0-9]{{3}}[ED][-+][0-9]{{2}})){SIGN})?"
_DECIMAL = rf"(?P<mantissa>{_MANTISSA})(?P<exponent>{_EXPONENT})?(?P<suffix>{_SUFFIX})?"
_NUMBER = re.compile(_SIGNED + _DECIMAL)
_NUMBER_OR_TIME = re.compile(rf"{_SIGNED}(?:(?<!\w)(?:(?P<duration>{_DURATION})|(?P<clock>{_CLOCK}))|{_DECIMAL})")
_DURATION_PART = re.compile(rf"({_AMOUNT}) ?([mnu\u00b5]s|[dhms])")
_PART_SECONDS: dict[str, int | Decimal] = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": Decimal("0.001")}
_PART_SECONDS |= {"us": Decimal("1e-6"), "\u00b5s": Decimal("1e-6"), "ns": Decimal("1e-9")}
_STATISTIC = re.compile(r"(?i)\b(?:max|avg|mean|median)\b")
# As in (1.5 +/- 0.1)e-3 and 1.5(1)e-3.
_SHARED_EXPONENT = re.compile(rf"(?: ?(?:\u00b1|\+/?-) ?|\()[0-9.]+\)(?:[eE]{SIGN}?[0-9]+|{_POWER_OF_TEN})")
# As in PT1M2.5S, which Java prints.
_ISO_DURATION = re.compile(r"\bP(?:[0-9]+DT|T[0-9]+[HM])(?:[0-9.]+[HMS])+\b")

_PLAIN = re.compile(r"[0-9]*\.?[0-9]*")
# In thousands, or in lakhs and crores.
_COMMA_GROUPS = re.compile(r"(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3})(?:\.[0-9]+)?")
_DOT_GROUPS = re.compile(r"[1-9][0-9]{0,2}(?:\.[0-9]{3})+(?:,[0-9]+)?")
_DECIMAL_COMMA = re.compile(r"[0-9]+,[0-9]+")

_WORD = r"[^\W\d_]+"
_UNIT = re.compile(
    r"(?:\.(?= ?(?:[mnu]?s|\w+/s)\b))?(?: ?(?:\u00b1|\+/?-)(?:\([0-9.]+%\))? {0,8}[0-9.]+)?"
    r"[ \t\u00a0\u202f\u2009]{0,8}(?P<bracket>[(\[])?"
    rf"(?P<unit>(?:{_WORD}|(?=/))(?:/{_WORD})*(?:(?: per | / )(?:s|sec|second|min|minute|hour)\b)?)"
    r"(?![\w=/]|-\w)(?(bracket)[)\]])"
)
# In "avg 5 min 3" and "loss 5 tokens/s: 3", the word labels the next number.
_LABEL = re.compile(r" +(?:[Mm]in\b\.?\s*[:=]?|(?:[hBJW]|\w+/\w+) ?[:=]) *-?[0-9]")


@dataclass(frozen=True)
class Printed:
    """One whole number in a line of text."""

    line: str
    start: int
    end: int
    parts: dict[str, str]

    @property
    def text(self) -> str:
        return self.line[self.start : self.end]

    @property
    def is_duration(self) -> bool:
        return "duration" in self.parts or "clock" in self.parts

    @property
    def suffix(self) -> str:
        """The M of "1.5M", "1.5 M rows" and "1.5 million"."""
        printed = self.parts.get("suffix", "").strip()
        return SCALES.get(printed.lower().removesuffix("s"), printed)

    @property
    def is_list(self) -> bool:
        """Whether its commas can only separate several numbers, as in 8,1.5,2.5."""
        mantissa = self.parts.get("mantissa", "")
        return "," in mantissa and _without_groups(mantissa) is None

    @property
    def has_decimal_comma(self) -> bool:
        return _DECIMAL_COMMA.fullmatch(self.parts.get("mantissa", "")) is not None

    @property
    def has_comma_groups(self) -> bool:
        return _COMMA_GROUPS.fullmatch(self.parts.get("mantissa", "")) is not None

    @property
    def has_ambiguous_comma(self) -> bool:
        return AMBIGUOUS.fullmatch(self.parts.get("mantissa", "")) is not None and "exponent" not in self.parts

    def read(self, comma: str = ",") -> tuple[float, float]:
        """The value, and the place value of its last digit. A duration is in seconds.

        `comma` is what an ambiguous comma stands for.
        """
        self._refuse_distant_parts()
        value, resolution = self._seconds() if self.is_duration else self._decimal(comma)
        if not math.isfinite(float(value)):
            raise ValueError(f"'{self.text[:60]}' is not a finite number")
        is_negative = self.parts.get("sign", "+") != "+"
        return -float(value) if is_negative else float(value), float(min(resolution, Decimal("1e308")))

    def _refuse_distant_parts(self) -> None:
        if shared := _SHARED_EXPONENT.match(self.line, self.end):
            raise ValueError(f"in '{self.text}{shared[0]}', the exponent stands apart from its number")
        for duration in _ISO_DURATION.finditer(self.line, max(0, self.start - 40), self.end + 40):
            if duration.start() < self.start < duration.end():
                raise ValueError(f"'{self.text}' is only a part of the duration '{duration[0]}'")

    def _decimal(self, comma: str) -> tuple[Decimal, Decimal]:
        mantissa = self.parts["mantissa"]
        if self.has_ambiguous_comma and comma == ",":
            raise AmbiguousCommaError(self.text)
        mark = comma if self.has_ambiguous_comma else "."
        digits = mantissa.replace(",", mark) if self.has_decimal_comma else _without_groups(mantissa)
        exponent = re.sub(rf"^{_TIMES_TEN}|[ eEdDqQ^*(){{}}]", "", self.parts.get("exponent", "0"))
        exponent = unicodedata.normalize("NFKC", exponent)
        if digits is None or len(exponent) > 5:
            raise ValueError(f"'{self.text[:60]}' is not a finite number")
        number = Decimal(f"{digits}e{re.sub(r'[^-+0-9]', '-', exponent)}")
        factor = units.PREFIXES[self.suffix]
        return number * factor if factor > 1 else number, _last_digit(number) * factor

    def _seconds(self) -> tuple[Decimal, Decimal]:
        if "duration" in self.parts:
            parts = [(amount, _PART_SECONDS[unit]) for amount, unit in _DURATION_PART.findall(self.parts["duration"])]
        else:
            clock = self.parts["clock"]
            # tqdm prints [01:30<00:10], in minutes and seconds.
            if re.fullmatch("[0-9]+:[0-9]+", clock) and "<" not in self.line[max(0, self.start - 1) : self.end + 1]:
                raise ValueError(f"'{clock}' is ambiguous: it may be minutes and seconds, or hours and minutes")
            fields = re.findall(_AMOUNT, clock)
            parts = [(field, _PART_SECONDS[unit]) for field, unit in zip(fields, "dhms"[-len(fields) :], strict=True)]
        amounts = [(Decimal(amount.replace(",", ".")), seconds) for amount, seconds in parts]
        total = sum((amount * seconds for amount, seconds in amounts), Decimal(0))
        return total, _last_digit(amounts[-1][0]) * amounts[-1][1]


def _last_digit(number: Decimal) -> Decimal:
    return Decimal(f"1e{number.as_tuple().exponent}")


def _without_groups(mantissa: str) -> str | None:
    text = re.sub(f"[{_GROUP_MARKS}]", "", mantissa)
    if _PLAIN.fullmatch(text):
        return text
    if _COMMA_GROUPS.fullmatch(text):
        return text.replace(",", "")
    if _DOT_GROUPS.fullmatch(text) or _DECIMAL_COMMA.fullmatch(text):
        return text.replace(".", "").replace(",", ".")
    return None


def numbers_in(line: str, start: int = 0, end: int | None = None) -> Iterator[Printed]:
    """What lies outside `start` and `end` is no part of a number."""
    text, position = line[start:end], 0
    while match := _NUMBER_OR_TIME.search(text, position):
        if not match["mantissa"] and not _is_a_time(match, line, start):
            match = _NUMBER.match(text, match.start()) or match
        parts = {name: part for name, part in match.groupdict().items() if part}
        yield Printed(line, start + match.start(), start + match.end(), parts)
        position = match.end()


def _is_a_time(match: re.Match[str], line: str, offset: int) -> bool:
    """Neither "gpu 0:45.2 GB/s" nor "max 5 min 3 s" holds a duration."""
    if match["clock"]:
        unit, _ = unit_at(line, offset + match.end())
        return not unit or (units.convert(1, unit, "s") or 0) >= 1
    return " min " not in match[0] or not _STATISTIC.search(line, 0, offset + match.start())


def unit_at(line: str, position: int) -> tuple[str, int]:
    """The known unit that follows a number, if any, and where it ends."""
    match = _UNIT.match(line, position)
    if match and units.is_known(match["unit"]) and not _LABEL.match(line, position):
        return match["unit"], match.end()
    return "", position
