"""The units of metrics: which are known, and how one converts to another."""

import math
import re
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache

from warpsweep.model.measurement import Better

DECIMAL = {"k": 10**3, "K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12, "P": 10**15}
BINARY = {f"{letter}i": 1024 ** ("KMGTP".index(letter.upper()) + 1) for letter in DECIMAL}
PREFIXES = {"": 1, **DECIMAL, **BINARY}

TIME, SIZE, COUNT = "time", "size", "count"
_SECONDS = {
    name: Fraction(seconds)
    for names, seconds in (
        ("ps picosecond picoseconds", "1e-12"),
        ("ns nsec nsecs nsecond nseconds nanos nanosec nanosecs nanosecond nanoseconds", "1e-9"),
        ("us \u00b5s \u03bcs usec usecs \u00b5sec \u03bcsec \u00b5secs \u03bcsecs usecond useconds", "1e-6"),
        ("micros microsec microsecs microsecond microseconds", "1e-6"),
        ("ms msec msecs msecond mseconds millis millisec millisecs millisecond milliseconds", "1e-3"),
        ("s sec secs second seconds", "1"),
        ("min mins minute minutes", "60"),
        ("h hr hrs hour hours", "3600"),
        ("day days", "86400"),
    )
    for name in names.split()
}
_SHORT_FOR = {"Hz": "/s", "bps": "bit/s", "Bps": "B/s", "OPS": "op/s", "IOPS": "IO/s"}
_SHORT_FOR |= dict.fromkeys(("LUPS", "CUPS", "UPS"), "update/s")
_SHORT_FOR |= dict.fromkeys(("FLOPS", "FLOPs", "Flops", "flops"), "FLOP/s")
_RATE_NAMES = {"fps": "frame/s", "qps": "query/s", "rps": "request/s", "tps": "/s", "iops": "IO/s", "gops": "Gop/s"}
_RATE_NAMES |= {f"{prefix.lower()}flops": f"{prefix}FLOP/s" for prefix in "MGTP"}
# Counts for each second, as in Mpps or kqps.
_COUNTED_RATE = re.compile(r"([kKMG])([fqrtsicw]ps|[FQRTSI]PS|ops)|(?i:([kmg]?)(pps))")
_LONG_PREFIXES = {"kilo": "k", "mega": "M", "giga": "G", "tera": "T", "kibi": "Ki", "mebi": "Mi", "gibi": "Gi"}
COUNT_NAMES = {"thousand": "k", "million": "M", "billion": "G", "trillion": "T"}
_RATE_NAMES |= {f"{prefix.lower()}hz": f"{prefix}/s" for prefix in ("", "k", "M", "G")}
# Spellings whose case leaves no doubt.
_ANY_CASE = re.compile(r"(?i:([kmgtp])(flops?|bytes?|bits?))|([kmgtp])(ib)|([KMGTP])(IB)")
# These may be bits or bytes, in powers of 1000 or of 1024.
LOOSE_SIZE = re.compile(r"(?i)([kmgt])b(ps|/s|/sec|/second)?")
_SAME_NOUN = {"img": "image", "msg": "message", "querie": "query", "pkt": "packet"}
_QUANTITY = re.compile(r"([+-]?(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?)( *)(.*)")


@dataclass(frozen=True)
class Unit:
    kind: str
    # In seconds, bytes or the like, and per second for a rate.
    factor: Fraction
    prefix: str = ""
    # What a count counts, such as `tokens`. It may still start with a prefix: `Mkeys` does, and `keys` does not.
    noun: str = ""
    is_rate: bool = False
    # `it` in s/it, and `GPU` in GB/s/GPU.
    per: str = ""


_PREFIXED = {
    prefix + name: Unit(kind, Fraction(factor) * PREFIXES[prefix], prefix)
    for names, kind, factor in (
        ("B byte bytes Byte Bytes", SIZE, "1"),
        ("bit bits Bit Bits", SIZE, "1/8"),
        ("FLOP FLOPs FLOPS Flop Flops flop flops", "FLOP", "1"),
    )
    for name in names.split()
    for prefix in PREFIXES
}
_SI_PREFIXES = {prefix: Fraction(factor) for prefix, factor in {"": 1, **DECIMAL}.items()}
_SI_PREFIXES |= {"m": Fraction("1e-3"), **dict.fromkeys("u\u00b5\u03bc", Fraction("1e-6"))}
_PREFIXED |= {
    prefix + name: Unit(kind, Fraction(factor) * scale, prefix)
    for names, kind, factor in (
        ("W watt watts Watt Watts", "power", 1),
        ("J joule joules Joule Joules", "energy", 1),
        ("Wh", "energy", 3600),
        ("V volt volts", "voltage", 1),
    )
    for name in names.split()
    for prefix, scale in _SI_PREFIXES.items()
}
_PREFIXED |= {name.lower(): _PREFIXED[name] for name in ("kW", "kJ", "Wh", "kWh")}
# Outside a rate, programs write Mb for megabytes as often as for megabits. So it converts to neither.
_BITS_OR_BYTES = {f"{prefix}b": Unit("bits or bytes", Fraction(PREFIXES[prefix]), prefix) for prefix in DECIMAL}


def _amount(name: str) -> Unit | None:
    if seconds := _SECONDS.get(name.lower() if len(name) > 2 else name):
        return Unit(TIME, seconds)
    if prefix := _LONG_PREFIXES.get(name[:4].lower()):
        name = prefix + name[4:]
    elif name not in _PREFIXED and (spelling := _ANY_CASE.fullmatch(name)):
        prefix, rest = filter(None, spelling.groups())
        name = prefix.upper() + ("iB" if rest.lower() == "ib" else rest.lower())
    elif name.lower().startswith("milli"):
        name = "m" + name[5:]
    return _PREFIXED.get(name) or _BITS_OR_BYTES.get(name)


def _rate(name: str, seconds: Fraction) -> Unit | None:
    name = f"{name}LOP" if name in ("MF", "GF", "TF", "PF") else name
    amount = _amount(f"{name}it" if name[-1:] == "b" and name[:-1] in PREFIXES else name)
    if amount is None and name in PREFIXES:
        amount = Unit(COUNT, Fraction(PREFIXES[name]), name)
    elif amount is None and name.isalpha():
        amount = Unit(COUNT, Fraction(1), noun=name)
    # ns/day and hour/ns are both a time for each time, and one is the inverse of the other.
    if amount is None or amount.kind == TIME:
        return None
    return replace(amount, factor=amount.factor / seconds, is_rate=True)


@lru_cache(maxsize=1024)
def parse(unit: str) -> Unit | None:
    name, *divisors = re.split(r" ?/ ?| per ", unit)
    if not all(divisor.isalpha() for divisor in divisors):
        return None
    times = [_SECONDS[divisor.lower()] for divisor in divisors if divisor.lower() in _SECONDS]
    per = "/".join(divisor for divisor in divisors if divisor.lower() not in _SECONDS)
    if len(times) > 1:
        return None
    parsed = _rate(name, times[0]) if times else _abbreviated_rate(name) or _amount(name)
    return parsed and replace(parsed, per=per)


def _abbreviated_rate(name: str) -> Unit | None:
    for short, spelled in _SHORT_FOR.items():
        if name.endswith(short) and (prefix := name.removesuffix(short)) in PREFIXES:
            return parse(prefix + spelled)
    if name.lower() in _RATE_NAMES:
        return parse(_RATE_NAMES[name.lower()]) if name != "mHz" else None
    if counted := _COUNTED_RATE.fullmatch(name):
        prefix, short = (counted[1] or counted[3]).upper(), (counted[2] or counted[4]).lower()
        noun = {**_RATE_NAMES, "pps": "packet/s", "ops": "op/s"}.get(short, "").removesuffix("/s")
        return Unit(COUNT, Fraction(PREFIXES[prefix]), prefix, noun, is_rate=True)
    return None


def parse_declared(unit: str) -> Unit | None:
    """A config's unit is a label too, so it may be in any case and have words after it: `gb/s`, `ms (median)`."""
    unit = unit[1:] if unit.startswith("1/") else unit
    first = unit.partition(" ")[0]
    capitals = re.sub(r"^[kmgtp]i?(?:b|flops?)\b", lambda name: name[0].upper().replace("I", "i"), first)
    capitals = re.sub(r"^(m?)([wjv])$", lambda name: name[1] + name[2].upper(), capitals)
    if unit == first != capitals:
        return parse(capitals)
    if first.lower() in COUNT_NAMES and (rate := parse(COUNT_NAMES[first.lower()] + unit[len(first) + 1 :])):
        return rate
    return parse(unit) or parse(re.sub(r"^([kKMGT]) ", r"\1", unit)) or parse(first) or parse(first.lower())


def _readings(noun: str) -> list[tuple[int, str]]:
    """`Mkeys` as 1 mkey, or a million of key."""
    split = [(1, noun)] + ([(DECIMAL[noun[0]], noun[1:])] if noun[:1] in DECIMAL else [])
    stems = [(factor, name.lower().removesuffix("s") or name) for factor, name in split]
    return [(factor, _SAME_NOUN.get(stem, stem)) for factor, stem in stems]


def _noun_ratio(source: str, target: str) -> Fraction | None:
    for source_factor, source_stem in _readings(source):
        for target_factor, target_stem in _readings(target):
            shorter, longer = sorted((source_stem, target_stem), key=len)
            if shorter == longer or (len(shorter) > 1 and longer.startswith(shorter)):
                return Fraction(source_factor, target_factor)
    return None


def ratio_of(source: Unit, target: Unit) -> Fraction | None:
    if (source.kind, source.is_rate) != (target.kind, target.is_rate):
        return None
    nouns = _noun_ratio(source.noun, target.noun)
    return nouns and nouns * source.factor / target.factor


def scaled(value: float, ratio: Fraction) -> float:
    """From the value's shortest decimal form, so that 2.7 s is exactly 2700 ms."""
    if ratio == 1 or not math.isfinite(value):
        return value
    try:
        return float(Fraction(str(value)) * ratio)
    except OverflowError:
        raise ValueError(f"{value:g} is too large to convert") from None


def is_known(unit: str) -> bool:
    return parse(unit) is not None


def may_be_unit(word: str) -> bool:
    """Also in a spelling that only the metric's own unit can confirm."""
    return is_known(word) or LOOSE_SIZE.fullmatch(word) is not None or (word.lower() in _SECONDS and word != "H")


def is_time(unit: str) -> bool:
    """Also a time for each item, such as ms/step."""
    parsed = parse_declared(unit)
    return parsed is not None and parsed.kind == TIME


def two_times(unit: str) -> tuple[Fraction, ...] | None:
    """The seconds in each part of a unit such as ns/day."""
    parts = unit.lower().split("/")
    return tuple(_SECONDS[part] for part in parts) if len(parts) == 2 and set(parts) <= _SECONDS.keys() else None


def is_size(unit: str) -> bool:
    parsed = parse(unit)
    return parsed is not None and parsed.kind == SIZE and not parsed.is_rate and not parsed.per


def direction(better: Better | None, unit: str) -> Better | None:
    if better:
        return better
    parsed = parse_declared(unit)
    # A clock's frequency is a rate, but no throughput.
    if unit.endswith("/s") or (parsed and parsed.is_rate and not unit.endswith("Hz")):
        return "higher"
    return "lower" if is_time(unit) else None


def convert(value: float, from_unit: str, to_unit: str) -> float | None:
    if from_unit == to_unit:
        return value
    source, target = parse(from_unit), parse(to_unit)
    if not source or not target or (source.per and target.per and _noun_ratio(source.per, target.per) != 1):
        return None
    ratio = ratio_of(source, target)
    return None if ratio is None else scaled(value, ratio)


def parse_quantity(text: str) -> tuple[float, str]:
    """`500ms` as (500, "ms"), and `1k` as (1000, "")."""
    if len(text) <= 100 and (match := _QUANTITY.fullmatch(text.strip())) and math.isfinite(number := float(match[1])):
        _, space, rest = match.groups()
        suffix, _, unit = rest.partition(" ")
        if not space and suffix in DECIMAL and (not unit or is_known(unit)):
            return scaled(number, Fraction(DECIMAL[suffix])), unit
        if not rest or is_known(rest):
            return number, rest
    raise ValueError(f"'{text[:100]}' is not a number, or a number with a known unit such as 500ms or 2 GB/s.")


def may_have_prefix(noun: str) -> bool:
    return noun[:1] in DECIMAL and not noun.lower().startswith(("tok", "key", "kernel", "message", "trans", "task"))


def short_name(unit: str) -> str:
    """One spelling for each unit of time. Any other unit stays as it is."""
    seconds = _SECONDS.get(unit.lower())
    return next((short for short, own in _SECONDS.items() if own == seconds), unit)
