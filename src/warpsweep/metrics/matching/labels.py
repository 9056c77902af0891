"""Units that do not simply follow their number: in its label, or after a list of numbers."""

import re
from functools import lru_cache

from warpsweep.metrics import marks, units
from warpsweep.metrics.matching.lone_letters import doubtful_prefix
from warpsweep.metrics.matching.numbers import SCALES, unit_at
from warpsweep.metrics.unknown_units import unknown_unit_at

_LONGEST_LABEL = 200

_NAME = r"[^\W\d_]+(?:(?: ?/ ?| per )[^\W\d_]+)*"
STATISTIC = r"(?i:min|max|avg|average|mean|median|p[0-9.]+|[0-9.]+th(?: percentile)?|std|std?dev|total|sum|best|per)"
# As in "lat (usec): min=2, max=300, avg=".
_STATISTICS = re.compile(rf"(?:[\s:=,]+{STATISTIC}(?:[\s:=]+[0-9][0-9.]*[k%]?)?)+$")
_SEPARATOR = " \t:=.|\"'*"
_BRACKETED = re.compile(rf"[(\[] *(?:[^()\[\]]*, *)?(?:in )?({_NAME}) *[)\]]$")
_LAST_WORD = re.compile(rf"(?<![\w/])(?<!per )(?P<in>in )?(?P<unit>{_NAME})$")
_NAME_PARTS = re.compile(r"[_.-]|(?<=[a-z]{3})(?=[A-Z])")
_AFTER_A_NUMBER = re.compile(r"(?<![\w.])(?<![0-9]:)[0-9.]+ ?$")
# The unit of the number before it.
_TAKEN_WORD = re.compile(r"(?<![\w.])(?<![0-9]:)[0-9.]+[kKMG]?(?: [^\W\d_]+|[^\W\d_]+/\w+)$")
_OF_TIME = re.compile(r"(?i)(?:time|elapsed|latency|duration|wall|total|avg|mean|median|min|max|\bt) ?$")
# These are more often a variable, a statistic or the quantity's own name.
_NO_UNIT = re.compile(r"(?i).|min|second|day|flops?|ops")

# What may stand between a number and its unit: the rest of a list or a range, an error, or the kind of time.
_BETWEEN = re.compile(
    r"(?: ?/ ?-?[0-9][0-9.]*)+|[-\u2013][0-9.]+|(?: ?(?:\u00b1|\+/?-) ?| ?\()[0-9.]+(?:e-?[0-9]+)?%?\)?"
    r"|(?:,? +-?[0-9][0-9.]*)*[)\]]| (?i:cpu|wall|wall[- ]?clock|elapsed|total)(?= )"
)
_NEXT_WORD = re.compile(r" ?((?:(?:milli|micro|nano)[- ]|[mnu\u00b5] (?=sec))?[^\W\d_]+)(?![\w-]| ?[:=])")
_DIVISOR = re.compile(r"/(?!\w+ ?[:=])")
# In a cell or a JSON field of its own.
_NEXT_CELL = re.compile(rf'(?:[ \t|,;]+|, ?"(?:time_)?units?": ?")({_NAME})(?:["\s]*(?:[|;}}]|$)|",|,\S)')
_CELL_BEFORE = re.compile(rf"[^\d\s.](?:\s{{2,}}|\s*\|\s*)({_NAME})[\s|]+$")
_SPACED_PREFIX = re.compile(rf" (?:([kKMGT])|((?i:{'|'.join(SCALES)})))(?= )")

_VALUE = r"-?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?[kKMG]?"
# In "0.012 ms/step 84", the last number has neither a unit nor a name, unless the word before it is its name.
_FIELD = re.compile(rf" +(?P<name>[^\W\d_]+(?:/[^\W\d_]+)?)(?P<colon>:)? +{_VALUE}(?![^\s,;|)])(?! +-?[0-9]| ?%)")
_PAIR_AND_NAME = re.compile(r"[0-9] [^\W\d]\S* $")
_ONLY_PAIRS = re.compile(rf"(?:.*\s)?[^\W\d]\S* {_VALUE}(?:/[0-9]+)?(?: [^\W\d]\S* {_VALUE}){{2,}}\s*")
_OWN_NAME = re.compile(r"([^\W\d][\w/]*)[\s:=]+$")
_NAME_AFTER_A_PAIR = re.compile(rf"(?<!\S)([^\W\d]\w*) {_VALUE} ([^\W\d_]+) $")
_PER_SECOND = re.compile(r"(?i)[a-z](?:/|[ _]per[ _])(?:s|sec|second)\s*[:=]\s*$")


@lru_cache(maxsize=4096)
def unit_in_name(name: str, *, takes_words: bool = True) -> str:
    """The marked unit of a label, a key or a heading, such as "time (ms)", "time_ms" or "Rate MB/s"."""
    name = name[-_LONGEST_LABEL:].rstrip(_SEPARATOR)
    if bracketed := _BRACKETED.search(name):
        return _in_brackets(bracketed[1], name[: bracketed.start()])
    if word := _LAST_WORD.search(name):
        quantity, slash, divisor = word["unit"].partition("/")
        unit = divisor if slash and _OF_TIME.search(quantity) else word["unit"]
        is_sure = word["in"] or unit != word["unit"]
        is_taken = "/" not in unit and _AFTER_A_NUMBER.search(name, 0, word.start())
        if not is_taken and (is_sure or (takes_words and not _NO_UNIT.fullmatch(unit))) and units.may_be_unit(unit):
            return marks.HINT_MARK + unit
    *others, last = _NAME_PARTS.split(name.rpartition(" ")[2])
    # The capitals of bw_Gbps are the unit's own, and those of TIME_MS and sizeMb are not.
    if others and name.endswith(f"_{last}") and not last.isupper() and not last.islower() and units.is_known(last):
        return marks.HINT_MARK + last
    others, last = [part.lower() for part in others], last.lower()
    if others[1:] and others[-1] == "per":
        last = f"{others[-2]}/{last}"
    elif others and last in ("s", "sec") and (others[-1].endswith("s") or units.may_be_unit(others[-1])):
        last = f"{others[-1]}/s"
    elif not others or (last != "s" and _NO_UNIT.fullmatch(last)):
        return ""
    return marks.HINT_MARK + last if units.may_be_unit(last) else ""


def is_statistic(name: str) -> bool:
    return re.fullmatch(STATISTIC, name) is not None


def _in_brackets(unit: str, label: str) -> str:
    # GNU time's kbytes have 1024 bytes.
    if unit == "kbytes" and "resident set" in label:
        return marks.LABEL_MARK + "KiB"
    is_plural = unit == "s" and label[-1:].isalpha()
    if (is_plural or unit.lower() in ("min", "second")) and not _OF_TIME.search(label):
        return ""
    if unit.lower() == "min":
        return marks.HINT_MARK + "min"
    if units.is_known(unit) and len(unit) > 1:
        return marks.LABEL_MARK + unit
    return marks.HINT_MARK + unit if units.may_be_unit(unit) else ""


def unit_around(line: str, start: int, end: int, *, takes_letter: bool = True) -> str:
    """The marked unit of a number that no known unit follows."""
    if line.startswith("maxresident", end):
        return marks.HINT_MARK + "KiB"
    word = _NEXT_WORD.match(line, end)
    # A known one that was not taken labels the next number, unless an unknown divisor follows it.
    is_free = word and (_DIVISOR.match(line, word.end()) or not units.is_known(word[1]))
    if word and is_free and units.may_be_unit(name := re.sub("[- ]", "", word[1])):
        divisor = re.match(r"/\w+", line[word.end() :])
        return marks.HINT_MARK + name + (divisor[0] if divisor and units.two_times(name + divisor[0]) else "")
    if unknown := unknown_unit_at(line, end):
        return marks.UNKNOWN_MARK + unknown
    if prefix := _SPACED_PREFIX.match(line, end):
        whole = (prefix[1] or SCALES[prefix[2].lower()]) + (following := unit_at(line, prefix.end())[0])
        if len(following) > 1 and not units.is_time(following) and units.is_known(whole):
            return marks.HINT_MARK + whole
    if letter := doubtful_prefix(line, start, end) if takes_letter else "":
        return marks.LETTER_MARK + letter
    if (rest := _BETWEEN.match(line, end)) and (unit := unit_at(line, rest.end())[0]):
        return marks.HINT_MARK + unit
    before = line[max(0, start - _LONGEST_LABEL) : start]
    cell = _NEXT_CELL.match(line, end) or _CELL_BEFORE.search(before)
    if cell and units.is_known(cell[1]) and (cell[1] == "s" or not _NO_UNIT.fullmatch(cell[1])):
        return marks.HINT_MARK + cell[1]
    return _unit_of_label(before)


def _unit_of_label(before: str) -> str:
    if (pair := _NAME_AFTER_A_PAIR.search(before)) and not units.is_known(pair[1]):
        return unit_in_name(pair[2])
    # The other numbers of "min/avg/max (ms): 1/2/3" share the label.
    before = re.sub(r"(?<![\w.])(?:[0-9.]+ ?/ ?)+$", "", before)
    label = before.rstrip(_SEPARATOR)
    is_named = bool(re.search("[:=]", before[len(label) :]))
    if not is_named and _AFTER_A_NUMBER.search(_BRACKETED.sub("", label)):
        return ""
    if unit := unit_in_name(label, takes_words=is_named or not _TAKEN_WORD.search(label)):
        return unit
    statistics = _STATISTICS.search(label)
    if not statistics:
        return ""
    # As in "Mop/s total =".
    label = label[: statistics.start()]
    return unit_in_name(label, takes_words="/" in label.rpartition(" ")[2] and not _TAKEN_WORD.search(label))


def is_per_second(before: str) -> bool:
    """As in "Transfer/sec: 12.5MB"."""
    return _PER_SECOND.search(before[-_LONGEST_LABEL:]) is not None


def may_name_next(line: str, start: int, end: int) -> bool:
    """Whether the unit after a number may instead be the name of a later number, which has no unit of its own."""
    position = end
    while field := _FIELD.match(line, position):
        is_usual_name = field["colon"] or "/" in field["name"] or units.direction(None, field["name"]) == "higher"
        if not is_usual_name and not (position == end and _is_among_pairs(line, start)):
            return False
        position = field.end()
        if not unit_at(line, position)[0] and not re.match(r" +\w+/\w+(?![\w:=])", line[position:]):
            return True
    return position > end and re.match(r" +\w+/\w+ +[0-9]", line[position:]) is not None


def _is_among_pairs(line: str, start: int) -> bool:
    """As in "step 5 fwd 0.012 ms 84", which has nothing but names and their numbers."""
    return bool(_PAIR_AND_NAME.search(line, 0, start) and _ONLY_PAIRS.fullmatch(line))


def unit_or_name(line: str, start: int, word: str, *, is_spelled: bool) -> str:
    """The marked unit of a number after which stands a word for which `may_name_next` holds."""
    before = line[max(0, start - _LONGEST_LABEL) : start]
    name = _OWN_NAME.search(before)
    if name is None or (
        "/" not in name[1] and _AFTER_A_NUMBER.search(before, 0, name.start()) and units.is_known(name[1])
    ):
        return marks.HINT_MARK + word
    if own := _unit_of_label(before):
        return own
    is_time_for_each = units.is_time(word) and "/" in word
    if is_time_for_each and _is_among_pairs(line, start):
        return ""
    return (marks.HINT_MARK if is_spelled and not is_time_for_each else marks.DOUBT_MARK) + word
