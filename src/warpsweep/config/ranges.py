"""`{from, to, step}` and `{from, to, times}`, with both ends included."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from warpsweep import units
from warpsweep.config.document import Scalar, scalar
from warpsweep.config.schema import Range

# Decimal's logarithms are rounded, which could otherwise drop the last value of an exact series.
_LOG_SLACK = Decimal("1e-18")


@dataclass(frozen=True)
class Series:
    """Knows its length before any value is made, so that a huge range is refused at once."""

    start: Decimal
    change: Decimal
    multiplies: bool
    count: int
    unit: str
    line: int

    def __iter__(self) -> Iterator[Scalar]:
        for index in range(self.count):
            value = self.start * self.change**index if self.multiplies else self.start + self.change * index
            yield scalar(units.plain(value) + self.unit, self.line)


def _split(typed: Scalar | None, key: str, *, is_size: bool = False) -> tuple[Decimal, str]:
    """A number and its unit, as in `4GiB`. In a size, the G of `4G` is a unit too."""
    if not is_size and (number := units.parse_number(typed or "")) is not None:
        return number, ""
    match = re.fullmatch(r"([0-9.]+) ?([A-Za-z]+)", typed or "")
    if not match or (number := units.parse_number(match[1])) is None:
        raise ValueError(f"'{key}' must be a {'size' if is_size else 'number'}, not '{typed or ''}'.")
    return number, match[2]


def series_of(span: Range, *, of_sizes: bool) -> Series:
    if (span.step is None) == (span.times is None):
        raise ValueError("a range needs either 'step' or 'times'.")
    multiplies = span.times is not None
    (start, unit), (end, end_unit) = (
        _split(span.start, "from", is_size=of_sizes),
        _split(span.to, "to", is_size=of_sizes),
    )
    change, change_unit = _split(span.times, "times") if multiplies else _split(span.step, "step", is_size=of_sizes)
    if of_sizes and len({unit, end_unit, unit if multiplies else change_unit}) > 1:
        start, end = (Decimal(units.parse_size(size or "")) for size in (span.start, span.to))
        change = change if multiplies else Decimal(units.parse_size(span.step or ""))
        unit, end_unit, change_unit = "B", "B", change_unit if multiplies else "B"
    if end_unit != unit or change_unit != ("" if multiplies else unit):
        raise ValueError("'from', 'to' and 'step' need the same unit, and 'times' has none.")
    if multiplies:
        if min(start, end, change) <= 0 or change.ln() == 0:
            raise ValueError("with 'times', all three numbers must be above 0, and 'times' cannot be 1.")
        steps = (end / start).ln() / change.ln() + _LOG_SLACK
    elif change == 0:
        raise ValueError("'step' cannot be 0.")
    else:
        steps = (end - start) / change
    if steps < 0:
        raise ValueError(f"this range leads away from {span.to}.")
    return Series(start, change, multiplies, int(steps) + 1, unit, span.start.line if span.start else 1)
