"""Converts measurements, and joins those of a run's clients or ranks."""

import statistics
from collections.abc import Callable, Sequence

from warpsweep.metrics import units
from warpsweep.model.measurement import Measurement
from warpsweep.stats.contrast import last_digit


def converted(measurement: Measurement, unit: str, convert: Callable[[float], float | None]) -> Measurement:
    update = {
        "value": convert(measurement.value),
        "unit": unit,
        "each": tuple(map(convert, measurement.each)),
        "samples": tuple(map(convert, measurement.samples)),
        "extremes": tuple(converted(own, unit, convert) for own in measurement.extremes),
        "resolution": convert(measurement.resolution or last_digit(measurement.value)),
    }
    return measurement.model_copy(update=update)


def in_unit(measurement: Measurement, unit: str) -> Measurement | None:
    """None where its own unit cannot be converted to that."""
    if units.convert(measurement.value, measurement.unit, unit) is None:
        return None
    return converted(measurement, unit, lambda value: units.convert(value, measurement.unit, unit))


def joined(copies: Sequence[Sequence[Measurement]], *, of_all: bool) -> list[Measurement]:
    """Clients all do the same, so a metric must come from each. Of ranks, often one speaks for all."""
    if len(copies) == 1:
        return list(copies[0])
    groups: dict[object, list[tuple[int, Measurement]]] = {}
    for number, copy in enumerate(copies):
        for measurement in copy:
            groups.setdefault(measurement.key, []).append((number, measurement))
    return [_mean_of(same) for same in groups.values() if len(same) == len(copies) or not of_all]


def _mean_of(same: Sequence[tuple[int, Measurement]]) -> Measurement:
    """`same` has each copy's number. The samples are the first copy's, until one of the extremes is chosen."""
    first, values = same[0][1], []
    for _, measurement in same:
        if (value := units.convert(measurement.value, measurement.unit, first.unit)) is None:
            raise ValueError(
                f"The program's copies report '{first.metric}' in '{first.unit}' and in '{measurement.unit}', "
                "which cannot be joined."
            )
        values.append(value)
    ends = (same[values.index(end)] for end in dict.fromkeys((min(values), max(values))))
    extremes = tuple(
        (own if own.unit == first.unit else in_unit(own, first.unit) or own).model_copy(update={"source": number})
        for number, own in ends
        if own.samples
    )
    return first.model_copy(update={"value": statistics.fmean(values), "each": tuple(values), "extremes": extremes})
