"""Words that are units, but none that warpsweep converts."""

import re

# The symbol, without its prefix, is the last group that matched.
_LISTED = re.compile(
    r"[nu\u00b5\u03bccmk](m)|[mk](g)|[kKMGTPE](F)|E(i?B|FLOPS?)|[kMGT]?(eV|Pa|cal|(?i:cycles))"
    r"|(%|\u00b0[CF]|[fck]s|wks?|yrs?|dB|mA|rpm|(?i:weeks?|months?|years?|ticks|clocks|clks?|cyc|jiffies))"
)
# Prose and names have these shapes too, so they count only where nothing else follows.
_LIKELY = re.compile(r"[dwy]|[kMGT\u00b5][A-Z][a-z]?")
_WORD = re.compile(r" ?(%|\u00b0?[^\W\d_]+)(?![\w'-]| ?[:=]|/(?!s\b|sec))")
_END = re.compile(r"(?:/s\w*)?\s*(?:[,;|()\[\]]|\.(?!\w)|$)")
_NEXT_NUMBER = re.compile(r" +[-+]?\.?[0-9]")


def unknown_unit_at(line: str, position: int) -> str:
    """In "time 1.5 cycles 300", the word names the next number."""
    if not (word := _WORD.match(line, position)):
        return ""
    if word[0] == "m":  # wrk prints minutes so. After a space, it is no unit.
        return "m"
    is_name = word[0] != word[1] != "%" and _NEXT_NUMBER.match(line, word.end())
    is_likely = _LIKELY.fullmatch(word[1]) and _END.match(line, word.end())
    return word[1] if not is_name and (_LISTED.fullmatch(word[1]) or is_likely) else ""


def contradicts(word: str, unit: str, *, is_known: bool) -> bool:
    """Whether the word cannot stand for a metric's unit. GF may be GFLOP/s, d days, and cycles any unknown unit."""
    if unit.lower().startswith(word.lower()):
        return False
    return is_known or _symbol(word) == _symbol(unit)


def _symbol(word: str) -> str:
    listed = _LISTED.fullmatch(word)
    return listed[listed.lastindex or 0] if listed else word
