"""A letter such as M that stands apart after a number. It may be a prefix, a unit, or a name."""

import re

_LETTER = re.compile(r"[ \u00a0\u202f\u2009]([kKMGT])(?![\w/'(\[{-]|\.\w)")
_NUMBER = r"[-+]?\.?[0-9][0-9.,]*+"
# As in "K=64" and "N 256 K 64", and in the flags or sizes "T N" and "M x N". In "1.2 M 3.4 M", it is no name.
_NAMED = re.compile(rf" *[=:]| {_NUMBER}(?! [kKMGT](?!\w| *[=:]| +{_NUMBER}))| [^\W\d](?![\w/])")
_NEXT_WORD = re.compile(r" (\w+)")
_TEMPERATURE = re.compile(r"(?i:temp|kelvin)[^,;|]{0,30}$|\bT[\s:=]*$")


def doubtful_prefix(line: str, start: int, end: int) -> str:
    """The letter after the number from `start` to `end`, unless the line shows that it is no prefix."""
    if not (letter := _LETTER.match(line, end)) or _NAMED.match(line, letter.end()):
        return ""
    if letter[1] == "K" and _TEMPERATURE.search(line, 0, start):
        return ""
    if line[start:end].isdecimal() and re.match(r"  +[0-9]+(?!\S| [kKMGT]\b)", line[letter.end() :]):
        return ""
    # As in "D loss: 0.3 G loss: 0.5".
    word = _NEXT_WORD.match(line, letter.end())
    return "" if word and re.search(rf"(?<![0-9] )\b[^\W\d] {word[1]}\b", line[:start]) else letter[1]
