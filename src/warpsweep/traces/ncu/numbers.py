"""Numbers as ncu prints them: by its locale, 31872 is `31872`, `31,872` or `31.872`."""

import re

from warpsweep.text import quoted

_ABSENT = {"", "n/a", "nan", "-nan", "inf", "(!) n/a", "(!) nan", "(!) inf"}
_SPACING = str.maketrans("", "", " '\u2019\u00a0\u202f\u2009")
_AMBIGUOUS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
# Groups of two digits are India's.
_SPELLINGS = {
    mark: re.compile(
        rf"(?:[0-9]{{1,20}}|[1-9][0-9]{{0,2}}(?:\{group}[0-9]{{2,3}}){{0,6}}\{group}[0-9]{{3}})"
        rf"(?:\{mark}[0-9]{{1,20}})?(?:[eE][+-]?[0-9]{{1,2}})?"
    )
    for mark, group in (".,", ",.")
}


class Locale:
    """Learns the decimal mark from the first number that can be read in one way only."""

    def __init__(self) -> None:
        self._mark: str | None = None

    def learn(self, printed: str) -> None:
        if self._mark is None and len(marks := _possible_marks(printed.translate(_SPACING))) == 1:
            self._mark = marks[0]

    def parse(self, printed: str, *, is_whole: bool) -> float | None:
        if printed.strip().lower() in _ABSENT:
            return None
        text = printed.translate(_SPACING)
        if not (marks := _possible_marks(text)):
            raise ValueError(f"{quoted(printed)} is not a number.")
        if not _AMBIGUOUS.fullmatch(text):
            mark = marks[0]
        elif is_whole:
            mark = "," if "." in text else "."
        elif self._mark:
            mark = self._mark
        else:
            raise ValueError(f"{quoted(printed)} may hold thousands or a fraction. Run ncu with LC_ALL=C.")
        return float(text.replace("," if mark == "." else ".", "").replace(",", "."))


def _possible_marks(text: str) -> list[str]:
    return [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(text)]
