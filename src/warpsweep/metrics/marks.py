"""The marks that start a match's unit, and say how sure it is. Runs store them."""

from warpsweep.metrics.units import short_name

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


def is_unmarked(printed: str) -> bool:
    return not printed.startswith((LABEL_MARK, HINT_MARK, DOUBT_MARK, *_NAMELESS))


def name_of(printed: str) -> str:
    """A match's unit without its mark, and with one spelling for each unit of time. Only a known one has a name."""
    name = printed.lstrip(LABEL_MARK + HINT_MARK + DOUBT_MARK)
    return "" if name.startswith(_NAMELESS) else short_name(name)
