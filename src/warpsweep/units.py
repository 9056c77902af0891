"""Counts, sizes and times as people type and read them."""

import math
import re
from decimal import Decimal
from functools import lru_cache

# A value keeps the text that a program gets: as_text() never maps two typed spellings to one by accident.
Value = bool | int | float | str

_DIGITS = r"(?:0|[1-9][0-9]*(?:_[0-9]+)*)"
_NUMBER = re.compile(rf"(-?{_DIGITS}(?:\.[0-9]+)?)(?:([kKMG])|[eE]([+-]?[0-9]{{1,2}}))?")
_SUFFIX_EXPONENT = {"k": 3, "K": 3, "M": 6, "G": 9}
_SIZE = re.compile(r"([0-9]+(?:\.[0-9]+)?) ?([KMGT]?)(IB?|B)?")
_TIME_PART = r"([0-9]+(?:\.[0-9]+)?) ?(ms|s|sec|min|m|h|d) ?"
_TIME_UNIT_S = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_CLOCK = re.compile(r"(?:([0-9]+)-)?([0-9]+):([0-5][0-9]):([0-5][0-9])")
_LONGEST_NUMBER = 40


def parse_number(text: str) -> Decimal | None:
    """Read `100k`, `1e5`, `100_000` or `0.5`. `010` is no number: it may be a name."""
    match = _NUMBER.fullmatch(text) if len(text) <= _LONGEST_NUMBER else None
    if not match:
        return None
    digits, suffix, exponent = match.groups()
    return Decimal(f"{digits.replace('_', '')}e{_SUFFIX_EXPONENT.get(suffix) or int(exponent or 0)}")


def plain(number: Decimal) -> str:
    text = format(number, "f")
    return text.rstrip("0").rstrip(".") if "." in text else text


def from_text(text: str) -> Value:
    """A number where that prints as exactly `text` again, else the text."""
    if parse_number(text) is not None:
        for kind in (int, float):
            if re.fullmatch(r"-?[0-9]+" if kind is int else r"-?[0-9]+\.[0-9]+", text):
                number = kind(text)
                return number if str(number) == text else text
    return text


def as_text(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def parse_size(text: str) -> int:
    """Bytes. `GB` is decimal; `GiB` is binary, and so is a bare `G`, as in Slurm."""
    match = _SIZE.fullmatch(text.upper())
    if not match or not (match[2] or match[3]):
        raise ValueError(f"'{text}' is not a size. Write it with a unit, such as 512MiB or 4GiB.")
    base = 1000 if match[3] == "B" else 1024
    return int(Decimal(match[1]) * base ** " KMGT".index(match[2] or " "))


def parse_percent(text: str) -> float | None:
    match = re.fullmatch(r"([0-9]{1,3}(?:\.[0-9]{1,3})?) ?%", text)
    return float(match[1]) if match else None


def parse_share(text: str) -> float:
    """`1%` as 0.01. A bare number is refused: 0.5 may be half, or half a percent."""
    percent = parse_percent(text)
    if percent is None or not 0 < percent <= 100:
        raise ValueError(f"'{text}' is not a percentage above 0 and up to 100. Write one such as 1% or 0.5%.")
    return percent / 100


@lru_cache(maxsize=2**15, typed=True)
def numeric(value: Value | None) -> float | None:
    """Also for values that stay text, such as 1.10 or 4GiB."""
    if value is None or isinstance(value, bool):
        return None
    if (number := parse_number(str(value))) is not None:
        return float(number)
    try:
        return float(parse_size(str(value)))
    except ValueError:
        return None


def parse_time(text: str) -> float:
    """Seconds. A bare number or `1:30` is refused: Slurm and people read those differently."""
    if clock := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = (int(part or 0) for part in clock.groups())
        return float(((days * 24 + hours) * 60 + minutes) * 60 + seconds)
    if re.fullmatch(f"(?:{_TIME_PART})+", text.lower()):
        return sum(float(amount) * _TIME_UNIT_S[unit] for amount, unit in re.findall(_TIME_PART, text.lower()))
    raise ValueError(f"'{text}' is not a time. Write it with a unit, such as 90s, 10m, 1h30m or 01:30:00.")


def format_time(seconds: float) -> str:
    size = abs(seconds)
    for smallest, unit_s, unit in ((7200, 3600, "h"), (120, 60, "min"), (1, 1, "s"), (1e-3, 1e-3, "ms")):
        if size >= smallest:
            return f"{format_number(seconds / unit_s)} {unit}"
    return f"{format_number(seconds * 1e6)} µs" if seconds else "0 s"


def format_size(size: int) -> str:
    power = min(4, max(0, size.bit_length() - 1) // 10)
    return f"{format_number(size / 1024**power)} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


def format_number(number: float) -> str:
    """Four significant digits, with an exponent only for extremes."""
    if math.isfinite(number) and 1000 <= abs(number) < 1e15:
        return f"{number:,.0f}"
    return f"{number:.4g}"


def format_beside(number: float, limit: float) -> str:
    """With all its digits where it would read as the limit, as 300.01 would as 300."""
    return str(number) if format_number(number) == format_number(limit) else format_number(number)


def show_quantity(value: float, unit: str) -> str:
    if unit == "B" and value >= 0:
        return format_size(round(value))
    return format_time(value) if unit == "s" else format_number(value)


@lru_cache(maxsize=4096, typed=True)
def format_count(value: Value) -> str:
    """`100000` as `100k`, and `4194304` as `4Mi`, where nothing is lost by that."""
    if type(value) is not int:
        return as_text(value)
    # Smaller powers of two are known by their digits.
    return format_binary(value) if value >= 2**17 and value % 1000 else _format_decimal(value)


def format_binary(count: int) -> str:
    fitting = ((suffix, power) for suffix, power in (("Gi", 30), ("Mi", 20), ("Ki", 10)) if count % 2**power == 0)
    return next((f"{count >> power}{suffix}" for suffix, power in fitting if count), str(count))


def _format_decimal(count: int) -> str:
    sizes = ((suffix, 10 ** _SUFFIX_EXPONENT[suffix]) for suffix in "GMk")
    return next((f"{count // size}{suffix}" for suffix, size in sizes if count and count % size == 0), str(count))


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
