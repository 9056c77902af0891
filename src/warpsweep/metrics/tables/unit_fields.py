"""Units that stand in a field of their own, beside the number that they belong to."""

import re
from collections.abc import Sequence
from functools import lru_cache

from warpsweep.metrics import units

_UNIT_FIELD = re.compile(r"(?i)(?:(.+?)[ _]?)?units?")


@lru_cache(maxsize=256)
def _fields(names: tuple[str, ...]) -> dict[str, str]:
    """Where each field's unit is: `time_unit` for `real_time`, and `unit` for `value` or the field before."""
    found: dict[str, str] = {}
    for before, name in zip(("", *names), names, strict=False):
        if not (match := _UNIT_FIELD.fullmatch(name)):
            continue
        if match[1]:
            ends = rf"(?i)(?:.*[ _])?{re.escape(match[1])}(?:[ _]?value)?"
            found |= {other: name for other in names if re.fullmatch(ends, other)}
        else:
            found.setdefault(next((other for other in names if other.lower() == "value"), before), name)
    return found


def unit_beside(name: str, record: object) -> str:
    if not isinstance(record, dict):
        return ""
    unit = record.get(_fields(tuple(record)).get(name))
    return unit if isinstance(unit, str) and units.is_known(unit) else ""


def has_one_quantity(name: str, records: Sequence[object]) -> bool:
    """In a table of names, values and units, each row may be another quantity."""
    found = {unit_beside(name, record) for record in records}
    return all(units.convert(1, unit, min(found)) is not None for unit in found)
