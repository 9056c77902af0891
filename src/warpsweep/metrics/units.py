"""The units of metrics: which are known, and how one converts to another."""

import math
import re
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache

from warpsweep.metrics.unknown_units import contradicts
from warpsweep.model.measurement import Better, PatternMatch

# Starts the unit of a match such as 512M, which has a suffix and no unit. Its value already includes the suffix.
SUFFIX_MARK = "*"
# Of 7B parameters.
BILLIONS = f"{SUFFIX_MARK}B"
# Starts a unit that a label or a heading gives in brackets.
LABEL_MARK = "("
# Starts a likely unit, such as that of time_ms or of 1500 MS. It counts only for a metric of its kind.
HINT_MARK = "~"
# Starts a word that may be the number's unit or the next number's name, as in "fwd 0.012 ms/step 84".
DOUBT_MARK = "?"
# Starts the unit of a title that may not be meant for the number. It converts nothing, and may fail the run.
TITLE_MARK = "^"
# Starts a unit that cannot be converted, such as km.
UNKNOWN_MARK = "!"
# Starts a letter that may be a prefix, such as the M of "1.2 M". The value does not include it.
LETTER_MARK = "&"
_NAMELESS = (SUFFIX_MARK, TITLE_MARK, UNKNOWN_MARK, LETTER_MARK)
DECIMAL = {"k": 10**3, "K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12, "P": 10**15}
BINARY = {f"{letter}i": 1024 ** ("KMGTP".index(letter.upper()) + 1) for letter in DECIMAL}
PREFIXES = {"": 1, **DECIMAL, **BINARY}

_TIME, _SIZE, _COUNT = "time", "size", "count"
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
_LOOSE_SIZE = re.compile(r"(?i)([kmgt])b(ps|/s|/sec|/second)?")
_SAME_NOUN = {"img": "image", "msg": "message", "querie": "query", "pkt": "packet"}
_QUANTITY = re.compile(r"([+-]?(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?)( *)(.*)")


@dataclass(frozen=True)
class _Unit:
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
    prefix + name: _Unit(kind, Fraction(factor) * PREFIXES[prefix], prefix)
    for names, kind, factor in (
        ("B byte bytes Byte Bytes", _SIZE, "1"),
        ("bit bits Bit Bits", _SIZE, "1/8"),
        ("FLOP FLOPs FLOPS Flop Flops flop flops", "FLOP", "1"),
    )
    for name in names.split()
    for prefix in PREFIXES
}
_SI_PREFIXES = {prefix: Fraction(factor) for prefix, factor in {"": 1, **DECIMAL}.items()}
_SI_PREFIXES |= {"m": Fraction("1e-3"), **dict.fromkeys("u\u00b5\u03bc", Fraction("1e-6"))}
_PREFIXED |= {
    prefix + name: _Unit(kind, Fraction(factor) * scale, prefix)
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
_BITS_OR_BYTES = {f"{prefix}b": _Unit("bits or bytes", Fraction(PREFIXES[prefix]), prefix) for prefix in DECIMAL}


def _amount(name: str) -> _Unit | None:
    if seconds := _SECONDS.get(name.lower() if len(name) > 2 else name):
        return _Unit(_TIME, seconds)
    if prefix := _LONG_PREFIXES.get(name[:4].lower()):
        name = prefix + name[4:]
    elif name not in _PREFIXED and (spelling := _ANY_CASE.fullmatch(name)):
        prefix, rest = filter(None, spelling.groups())
        name = prefix.upper() + ("iB" if rest.lower() == "ib" else rest.lower())
    elif name.lower().startswith("milli"):
        name = "m" + name[5:]
    return _PREFIXED.get(name) or _BITS_OR_BYTES.get(name)


def _rate(name: str, seconds: Fraction) -> _Unit | None:
    name = f"{name}LOP" if name in ("MF", "GF", "TF", "PF") else name
    amount = _amount(f"{name}it" if name[-1:] == "b" and name[:-1] in PREFIXES else name)
    if amount is None and name in PREFIXES:
        amount = _Unit(_COUNT, Fraction(PREFIXES[name]), name)
    elif amount is None and name.isalpha():
        amount = _Unit(_COUNT, Fraction(1), noun=name)
    # ns/day and hour/ns are both a time for each time, and one is the inverse of the other.
    if amount is None or amount.kind == _TIME:
        return None
    return replace(amount, factor=amount.factor / seconds, is_rate=True)


@lru_cache(maxsize=1024)
def _parse(unit: str) -> _Unit | None:
    name, *divisors = re.split(r" ?/ ?| per ", unit)
    if not all(divisor.isalpha() for divisor in divisors):
        return None
    times = [_SECONDS[divisor.lower()] for divisor in divisors if divisor.lower() in _SECONDS]
    per = "/".join(divisor for divisor in divisors if divisor.lower() not in _SECONDS)
    if len(times) > 1:
        return None
    parsed = _rate(name, times[0]) if times else _abbreviated_rate(name) or _amount(name)
    return parsed and replace(parsed, per=per)


def _abbreviated_rate(name: str) -> _Unit | None:
    for short, spelled in _SHORT_FOR.items():
        if name.endswith(short) and (prefix := name.removesuffix(short)) in PREFIXES:
            return _parse(prefix + spelled)
    if name.lower() in _RATE_NAMES:
        return _parse(_RATE_NAMES[name.lower()]) if name != "mHz" else None
    if counted := _COUNTED_RATE.fullmatch(name):
        prefix, short = (counted[1] or counted[3]).upper(), (counted[2] or counted[4]).lower()
        noun = {**_RATE_NAMES, "pps": "packet/s", "ops": "op/s"}.get(short, "").removesuffix("/s")
        return _Unit(_COUNT, Fraction(PREFIXES[prefix]), prefix, noun, is_rate=True)
    return None


def parse_declared(unit: str) -> _Unit | None:
    """A config's unit is a label too, so it may be in any case and have words after it: `gb/s`, `ms (median)`."""
    unit = unit[1:] if unit.startswith("1/") else unit
    first = unit.partition(" ")[0]
    capitals = re.sub(r"^[kmgtp]i?(?:b|flops?)\b", lambda name: name[0].upper().replace("I", "i"), first)
    capitals = re.sub(r"^(m?)([wjv])$", lambda name: name[1] + name[2].upper(), capitals)
    if unit == first != capitals:
        return _parse(capitals)
    if first.lower() in COUNT_NAMES and (rate := _parse(COUNT_NAMES[first.lower()] + unit[len(first) + 1 :])):
        return rate
    return _parse(unit) or _parse(re.sub(r"^([kKMGT]) ", r"\1", unit)) or _parse(first) or _parse(first.lower())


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


def _ratio(source: _Unit, target: _Unit) -> Fraction | None:
    if (source.kind, source.is_rate) != (target.kind, target.is_rate):
        return None
    nouns = _noun_ratio(source.noun, target.noun)
    return nouns and nouns * source.factor / target.factor


def _scale(value: float, ratio: Fraction) -> float:
    """From the value's shortest decimal form, so that 2.7 s is exactly 2700 ms."""
    if ratio == 1 or not math.isfinite(value):
        return value
    try:
        return float(Fraction(str(value)) * ratio)
    except OverflowError:
        raise ValueError(f"{value:g} is too large to convert") from None


def is_known(unit: str) -> bool:
    return _parse(unit) is not None


def may_be_unit(word: str) -> bool:
    """Also in a spelling that only the metric's own unit can confirm."""
    return is_known(word) or _LOOSE_SIZE.fullmatch(word) is not None or (word.lower() in _SECONDS and word != "H")


def is_unmarked(printed: str) -> bool:
    return not printed.startswith((LABEL_MARK, HINT_MARK, DOUBT_MARK, *_NAMELESS))


def name_of(printed: str) -> str:
    """A match's unit without its mark, and with one spelling for each unit of time. Only a known one has a name."""
    name = printed.lstrip(LABEL_MARK + HINT_MARK + DOUBT_MARK)
    if seconds := _SECONDS.get(name.lower()):
        return next(short for short, own in _SECONDS.items() if own == seconds)
    return "" if name.startswith(_NAMELESS) else name


def is_time(unit: str) -> bool:
    """Also a time for each item, such as ms/step."""
    parsed = parse_declared(unit)
    return parsed is not None and parsed.kind == _TIME


def two_times(unit: str) -> tuple[Fraction, ...] | None:
    """The seconds in each part of a unit such as ns/day."""
    parts = unit.lower().split("/")
    return tuple(_SECONDS[part] for part in parts) if len(parts) == 2 and set(parts) <= _SECONDS.keys() else None


def is_size(unit: str) -> bool:
    parsed = _parse(unit)
    return parsed is not None and parsed.kind == _SIZE and not parsed.is_rate and not parsed.per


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
    source, target = _parse(from_unit), _parse(to_unit)
    if not source or not target or (source.per and target.per and _noun_ratio(source.per, target.per) != 1):
        return None
    ratio = _ratio(source, target)
    return None if ratio is None else _scale(value, ratio)


def parse_quantity(text: str) -> tuple[float, str]:
    """`500ms` as (500, "ms"), and `1k` as (1000, "")."""
    if len(text) <= 100 and (match := _QUANTITY.fullmatch(text.strip())) and math.isfinite(number := float(match[1])):
        _, space, rest = match.groups()
        suffix, _, unit = rest.partition(" ")
        if not space and suffix in DECIMAL and (not unit or is_known(unit)):
            return _scale(number, Fraction(DECIMAL[suffix])), unit
        if not rest or is_known(rest):
            return number, rest
    raise ValueError(f"'{text[:100]}' is not a number, or a number with a known unit such as 500ms or 2 GB/s.")


def in_unit(match: PatternMatch, unit: str) -> tuple[float, float | None]:
    """The match's value and resolution in the unit that its metric declares."""
    if match.unit.startswith(LETTER_MARK):
        ratio = _letter_ratio(match.unit.removeprefix(LETTER_MARK), unit)
        return _scale(match.value, ratio), match.resolution and _scale(match.resolution, ratio)
    if not unit or not match.unit or match.unit == unit:
        return match.value, match.resolution
    if match.unit.startswith((TITLE_MARK, UNKNOWN_MARK)):
        _refuse_conflict(match.unit, unit)
        return match.value, match.resolution
    if match.unit == BILLIONS:
        ratio = Fraction(1, DECIMAL["G"]) if unit.partition(" ")[0] == "B" else _suffix_ratio("G", unit)
    elif match.unit.startswith(SUFFIX_MARK):
        ratio = _suffix_ratio(match.unit.removeprefix(SUFFIX_MARK), unit)
    elif is_unmarked(match.unit):
        ratio = _printed_ratio(match.unit, unit)
    else:
        ratio = _labelled_ratio(name_of(match.unit), unit, is_sure=match.unit.startswith(LABEL_MARK))
    if match.unit.startswith(DOUBT_MARK) and ratio != 1:
        word = name_of(match.unit)
        raise ValueError(
            f"'{word}' may be its unit, or the name of the number after it. If it is the unit, take it into the "
            rf"pattern's group, as in (\S+\s+{word}). If not, leave out the metric's 'unit'"
        )
    return _scale(match.value, ratio), match.resolution and _scale(match.resolution, ratio)


def read_in(match: PatternMatch, unit: str) -> tuple[float, float | None]:
    """As `in_unit`, but a printed s/it is also inverted for it/s and the other way round. tqdm prints either."""
    inverse = "/".join(reversed(match.unit.split("/")))
    is_per_item = all(own.count("/") == 1 for own in (match.unit, unit)) and is_time(match.unit) != is_time(unit)
    ratio = convert(1, inverse, unit) if is_per_item and is_unmarked(match.unit) else None
    if ratio is None:
        return in_unit(match, unit)
    if not match.value:
        raise ValueError(f"the output gives it as 0 {match.unit}, which has no value in '{unit}'")
    return ratio / match.value, match.resolution and ratio * match.resolution / match.value / match.value


def _letter_ratio(letter: str, unit: str) -> Fraction:
    """The metric's unit settles it, if that is a bare prefix such as M, or repeats the letter as MB does."""
    first, target = unit.partition(" ")[0], parse_declared(unit)
    if (prefix := COUNT_NAMES.get(first.lower().removesuffix("s"), first)) in DECIMAL:
        return Fraction(DECIMAL[letter], DECIMAL[prefix])
    own = target.prefix if target and target.prefix else first if may_have_prefix(first) else ""
    is_a_name = unit.lower() in ("kelvin", "tesla") or (is_time(unit) and letter != "k")
    if is_a_name or DECIMAL.get(own[:1]) == DECIMAL[letter]:
        return Fraction(1)
    raise ValueError(
        f"the '{letter}' after it may be a prefix, a unit or a name. If it is a prefix, give the metric a 'unit' with "
        rf"it, such as {letter} or {letter}B. If not, write it in the pattern after the group, as in (\S+) {letter}"
    )


def _refuse_conflict(printed: str, unit: str) -> None:
    word = printed[1:]
    if printed.startswith(TITLE_MARK) and _labelled_ratio(word, unit, is_sure=False) != 1:
        raise ValueError(
            f"a line above it gives the unit {word}, and the metric's is '{unit}'. "
            f"If it is in {word}, make that its 'unit'. If not, leave out its 'unit'"
        )
    if printed == f"{UNKNOWN_MARK}m":
        if is_time(unit) and convert(1, unit, "min") != 1:
            raise ValueError("its 'm' may be minutes, or no unit of time. If it is minutes, make min its 'unit'")
    elif printed.startswith(UNKNOWN_MARK) and contradicts(word, unit, is_known=parse_declared(unit) is not None):
        raise ValueError(
            f"the output gives it in {word}, which cannot be converted to '{unit}'. "
            f"If that is the number you mean, make {word} its 'unit', and convert it in a 'formula'"
        )


def convert_limit(limit: float, limit_unit: str, metric_unit: str) -> float | None:
    """Unlike for `convert`, the metric's unit may be a label, such as `gb/s` or `ms (median)`."""
    if (converted := convert(limit, limit_unit or metric_unit, metric_unit)) is not None:
        return converted
    try:
        return in_unit(PatternMatch(value=limit, unit=limit_unit), metric_unit)[0] if metric_unit else None
    except ValueError:  # They measure different things.
        return None


def may_have_prefix(noun: str) -> bool:
    return noun[:1] in DECIMAL and not noun.lower().startswith(("tok", "key", "kernel", "message", "trans", "task"))


def _labelled_ratio(printed: str, unit: str, *, is_sure: bool) -> Fraction:
    """A label says less than a unit after the number does, so the metric's unit may be any word."""
    if times := two_times(printed):
        if two_times(unit) not in (None, times):
            raise ValueError(f"the output gives it in {printed}, and that cannot be converted to '{unit}'")
        printed = printed.partition("/")[0]
    source, target = _parse(printed), parse_declared(unit)
    if target is None:
        return Fraction(1)
    if (loose := _LOOSE_SIZE.fullmatch(printed)) and (printed.islower() or not source):
        return _loose_ratio(loose, unit, target)
    if printed == "min" and not is_sure and target.kind == _TIME and target.factor != 60:
        if target.factor < 1:
            return Fraction(1)
        raise ValueError(f"its label has 'min', which may be minutes or a minimum, and its unit is '{unit}'")
    if source and is_sure and (source.kind, target.kind, source.is_rate, target.is_rate) == (_SIZE, _SIZE, True, False):
        return source.factor / target.factor
    if printed.split("/")[::-1] == unit.split("/") and "/" in unit:
        return _printed_ratio(printed, unit)
    # "Bandwidth (GB)" and "FLOPs" are loose about the second.
    if source is None or (source.kind == target.kind and source.is_rate != target.is_rate):
        return Fraction(1)
    if not is_sure and (source.kind, source.is_rate) != (target.kind, target.is_rate):
        return Fraction(1)
    return _printed_ratio(printed, unit)


def _loose_ratio(printed: re.Match[str], unit: str, target: _Unit) -> Fraction:
    """For mb, gbps and the like. With the same prefix, the metric's unit says what the program means."""
    prefix, is_rate = printed[1].upper(), bool(printed[2])
    if target.kind != _SIZE or is_rate != target.is_rate or target.prefix[:1].upper() == prefix:
        return Fraction(1)
    if is_rate or target.prefix in BINARY:
        raise ValueError(f"the output gives it in {printed[0]}, whose worth in '{unit}' is ambiguous")
    return DECIMAL[prefix] / target.factor


def _printed_ratio(printed: str, unit: str) -> Fraction:
    source, target = _parse(printed), parse_declared(unit)
    ratio = None
    loose = _LOOSE_SIZE.fullmatch(printed)
    is_unclear = source and (source.kind == _COUNT or printed == "kb")
    if loose and is_unclear and target and (target.kind, target.is_rate) == (_SIZE, bool(loose[2])):
        return _loose_ratio(loose, unit, target)
    if source and target:
        ratio = _ratio(source, target) or _renamed_ratio(source, target)
    elif source and source.kind == _COUNT and source.factor == 1 and not may_have_prefix(source.noun):
        # A plain count for each second has no other scale, so any label may stand for it.
        ratio = Fraction(1)
    if ratio is None:
        known = "" if target else ", which is not a known unit"
        raise ValueError(f"the output gives it in {printed}, and that cannot be converted to '{unit}'{known}")
    return ratio


def _renamed_ratio(source: _Unit, target: _Unit) -> Fraction | None:
    """A config may name what a program only counts: steps/s for it/s, or GB/s for Google Benchmark's Gi/s."""
    if source.kind != _COUNT or not target.is_rate or (source.noun and target.kind != _COUNT):
        return None
    source_prefix, target_prefix = (unit.noun[0] if may_have_prefix(unit.noun) else "" for unit in (source, target))
    if source_prefix == target_prefix:
        return source.factor / target.factor
    if source.prefix and source.prefix == target_prefix:
        return source.factor / target.factor / DECIMAL[target_prefix]
    return None


def _suffix_ratio(suffix: str, unit: str) -> Fraction:
    """The M of 512M may repeat the prefix of the metric's unit, as in MB. Then it must not count twice."""
    target = parse_declared(unit)
    first = unit.partition(" ")[0]
    prefix = COUNT_NAMES.get(first.lower().removesuffix("s"), first if first in PREFIXES else "")
    prefix = target.prefix if target and target.prefix else prefix
    is_size = target is not None and target.kind == _SIZE and not target.is_rate
    if is_size and suffix in DECIMAL and prefix in BINARY:
        return Fraction(BINARY[f"{suffix}i"], DECIMAL[suffix] * BINARY[prefix])
    if prefix and (is_size or not target or prefix[0].upper() == suffix[0].upper()):
        return Fraction(1, PREFIXES[suffix if target and not is_size else prefix])
    if not target or target.kind == _COUNT:
        name = target.noun if target else first
        if may_have_prefix(name) and name[0].upper() == suffix[0].upper():
            return Fraction(1, DECIMAL[name[0]])
    if prefix or (is_size and suffix in DECIMAL and suffix != "k"):
        example = suffix + unit.removeprefix(prefix)
        raise ValueError(
            f"the output has the suffix {suffix} and no unit, so its worth in '{unit}' is ambiguous. "
            f"Give the metric the 'unit' that the suffix stands for, such as {example}"
        )
    return Fraction(1)
