"""Finds a secret that stands beside its name without `=` or `:`, as in a table, in XML or in a pair."""

import re

from warpsweep.masking.names import SHORTEST_SECRET, is_sure_name

COLOURS = r"(?:\x1b\[[0-9;]{0,20}m){0,4}+"
_GAP = rf"{COLOURS}[ \t]{{0,120}}+{COLOURS}[ \t]{{0,120}}+{COLOURS}"
_BARS = r"|\u2502\u2503\u2551"
SEPARATOR = re.compile(
    r"""(?P<tag>(?: [\w:]{1,30}="[^"<>\r\n]{0,100}"){0,3}>[ \t]{0,20}(?:<!\[CDATA\[)?)"""
    r"""|(?P<pair>["'] value=["']|["'], ?["']value["']: ?["']|</(?:name|key)> ?<(?:value|string)>)"""
    r"""|(?P<tuple>["'], ?["'])"""
    rf"|(?P<column>{_GAP}(?:[{_BARS}]|->|\.{{3,120}}+){_GAP}|{COLOURS}(?: [ \t]|\t){_GAP})|[ ,]"
)
# What may follow such a name, for a quick search that passes over most words and measurements by itself.
# It searches bytes, in which a drawn bar is a question mark.
AFTER_A_NAME = (
    r"""[<>"']| [\w:]{1,30}+="|"""
    r"(?:[ ,](?=\S*+[ \t]{0,200}+(?:[\r\n]|\Z))|"
    r"(?! \w)[ \t]{0,120}+(?:[|?]|->|\.{3,120}+)?+(?<=[ \t|?>.])[ \t]{0,120}+)"
    rf"(?:\x1b|(?![-+]?[0-9]*+\.[0-9]|[0-9,]++\s)\S{{{SHORTEST_SECRET}}}|\S*+\Z)"
)
_OPENING_TAG = re.compile(r"<(?:\w+:)?\Z")
_ELEMENT = re.compile(r"(?P<value>[^<\r\n]{1,8192}?)(?:\]\]>)?[ \t]{0,20}</")
_IN_QUOTES = re.compile(r"""(?P<value>[^"'<\r\n]{1,8192}+)["'<]""")
_CELL = re.compile(
    rf"""["']?(?P<value>[^\x00-\x20"'{_BARS}]{{1,8192}}+)(?P<last>["']?{_GAP}[{_BARS}]?{_GAP}(?:[\r\n]|\Z))?"""
)
_LINE_START = re.compile(r"(?:\A|[\r\n])[ \t]*\Z")
# A log's prefix, such as a rank or a time, may come first.
_CELL_START = re.compile(rf"(?:\A|[\r\n\t{_BARS}]|[ \]:*0-9A-Z-] ) ?{COLOURS}\Z")
_MEASUREMENT = re.compile(r"[-+]?[0-9]*\.[0-9]")
_NO_WORD = re.compile(r"[A-Za-z].*[0-9]|[0-9].*[A-Za-z]|[a-z][A-Z]|[A-Z]{2}[a-z]|[A-Za-z]{20}")
_RANDOM = re.compile(r"(?=[A-Za-z]{0,40}[0-9])[A-Za-z0-9]{12}")


def fits_its_start(text: str, name_start: int, separator: re.Match[str]) -> bool:
    """Whether what comes before the name belongs to the same layout."""
    before = text[max(0, name_start - 100) : name_start]
    if separator.lastgroup == "tag":
        return _OPENING_TAG.search(before) is not None
    if separator.lastgroup == "tuple":
        return before.endswith(("('", '("'))
    if separator.lastgroup == "pair":
        return before.endswith(("'", '"', ">"))
    return (_CELL_START if separator.lastgroup else _LINE_START).search(before) is not None


def value_after(text: str, name: str, separator: re.Match[str]) -> tuple[int, int] | None:
    """A table's heading or a row's label may follow such a name too, so a weaker sign needs a less wordy value."""
    layout = separator.lastgroup
    pattern = {"tag": _ELEMENT, "pair": _IN_QUOTES, "tuple": _IN_QUOTES}.get(layout or "", _CELL)
    if not (match := pattern.match(text, separator.end())):
        return None
    value, ends_its_row = match["value"], match.groupdict().get("last") is not None
    if layout in ("tag", "pair"):
        return match.span("value")
    if not (layout or ends_its_row):
        return None
    is_found = may_be_secret(value, is_sure=is_sure_name(name), may_be_word=bool(layout) and ends_its_row)
    return match.span("value") if is_found else None


def may_be_secret(value: str, *, is_sure: bool, may_be_word: bool) -> bool:
    """Unless its name is sure, it must look random."""
    if len(value) < SHORTEST_SECRET or _MEASUREMENT.match(value):
        return False
    return bool(may_be_word or _NO_WORD.search(value[:200])) if is_sure else bool(_RANDOM.search(value))
