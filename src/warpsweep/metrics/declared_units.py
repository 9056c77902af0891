"""From the unit that a program printed to the one that its metric declares."""

import re
from fractions import Fraction

from warpsweep.metrics.marks import (
    BILLIONS,
    DOUBT_MARK,
    LABEL_MARK,
    LETTER_MARK,
    SUFFIX_MARK,
    TITLE_MARK,
    UNKNOWN_MARK,
    is_unmarked,
    name_of,
)
from warpsweep.metrics.units import (
    BINARY,
    COUNT,
    COUNT_NAMES,
    DECIMAL,
    LOOSE_SIZE,
    PREFIXES,
    SIZE,
    TIME,
    Unit,
    convert,
    is_time,
    may_have_prefix,
    parse,
    parse_declared,
    ratio_of,
    scaled,
    two_times,
)
from warpsweep.metrics.unknown_units import contradicts
from warpsweep.model.measurement import PatternMatch


def in_unit(match: PatternMatch, unit: str) -> tuple[float, float | None]:
    """The match's value and resolution in the unit that its metric declares."""
    if match.unit.startswith(LETTER_MARK):
        ratio = _letter_ratio(match.unit.removeprefix(LETTER_MARK), unit)
        return scaled(match.value, ratio), match.resolution and scaled(match.resolution, ratio)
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
    return scaled(match.value, ratio), match.resolution and scaled(match.resolution, ratio)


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


def _labelled_ratio(printed: str, unit: str, *, is_sure: bool) -> Fraction:
    """A label says less than a unit after the number does, so the metric's unit may be any word."""
    if times := two_times(printed):
        if two_times(unit) not in (None, times):
            raise ValueError(f"the output gives it in {printed}, and that cannot be converted to '{unit}'")
        printed = printed.partition("/")[0]
    source, target = parse(printed), parse_declared(unit)
    if target is None:
        return Fraction(1)
    if (loose := LOOSE_SIZE.fullmatch(printed)) and (printed.islower() or not source):
        return _loose_ratio(loose, unit, target)
    if printed == "min" and not is_sure and target.kind == TIME and target.factor != 60:
        if target.factor < 1:
            return Fraction(1)
        raise ValueError(f"its label has 'min', which may be minutes or a minimum, and its unit is '{unit}'")
    if source and is_sure and (source.kind, target.kind, source.is_rate, target.is_rate) == (SIZE, SIZE, True, False):
        return source.factor / target.factor
    if printed.split("/")[::-1] == unit.split("/") and "/" in unit:
        return _printed_ratio(printed, unit)
    # "Bandwidth (GB)" and "FLOPs" are loose about the second.
    if source is None or (source.kind == target.kind and source.is_rate != target.is_rate):
        return Fraction(1)
    if not is_sure and (source.kind, source.is_rate) != (target.kind, target.is_rate):
        return Fraction(1)
    return _printed_ratio(printed, unit)


def _loose_ratio(printed: re.Match[str], unit: str, target: Unit) -> Fraction:
    """For mb, gbps and the like. With the same prefix, the metric's unit says what the program means."""
    prefix, is_rate = printed[1].upper(), bool(printed[2])
    if target.kind != SIZE or is_rate != target.is_rate or target.prefix[:1].upper() == prefix:
        return Fraction(1)
    if is_rate or target.prefix in BINARY:
        raise ValueError(f"the output gives it in {printed[0]}, whose worth in '{unit}' is ambiguous")
    return DECIMAL[prefix] / target.factor


def _printed_ratio(printed: str, unit: str) -> Fraction:
    source, target = parse(printed), parse_declared(unit)
    ratio = None
    loose = LOOSE_SIZE.fullmatch(printed)
    is_unclear = source and (source.kind == COUNT or printed == "kb")
    if loose and is_unclear and target and (target.kind, target.is_rate) == (SIZE, bool(loose[2])):
        return _loose_ratio(loose, unit, target)
    if source and target:
        ratio = ratio_of(source, target) or _renamed_ratio(source, target)
    elif source and source.kind == COUNT and source.factor == 1 and not may_have_prefix(source.noun):
        # A plain count for each second has no other scale, so any label may stand for it.
        ratio = Fraction(1)
    if ratio is None:
        known = "" if target else ", which is not a known unit"
        raise ValueError(f"the output gives it in {printed}, and that cannot be converted to '{unit}'{known}")
    return ratio


def _renamed_ratio(source: Unit, target: Unit) -> Fraction | None:
    """A config may name what a program only counts: steps/s for it/s, or GB/s for Google Benchmark's Gi/s."""
    if source.kind != COUNT or not target.is_rate or (source.noun and target.kind != COUNT):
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
    is_size = target is not None and target.kind == SIZE and not target.is_rate
    if is_size and suffix in DECIMAL and prefix in BINARY:
        return Fraction(BINARY[f"{suffix}i"], DECIMAL[suffix] * BINARY[prefix])
    if prefix and (is_size or not target or prefix[0].upper() == suffix[0].upper()):
        return Fraction(1, PREFIXES[suffix if target and not is_size else prefix])
    if not target or target.kind == COUNT:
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
