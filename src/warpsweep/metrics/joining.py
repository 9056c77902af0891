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
    groups: dict[object, list[Measurement]] = {}
    for measurement in (measurement for copy in copies for measurement in copy):
        groups.setdefault(measurement.key, []).append(measurement)
    return [_mean_of(same) for same in groups.values() if len(same) == len(copies) or not of_all]


def _mean_of(same: Sequence[Measurement]) -> Measurement:
    """The samples are the first copy's."""
    first, values = same[0], []
    for measurement in same:
        if (value := units.convert(measurement.value, measurement.unit, first.unit)) is None:
            raise ValueError(
                f"The program's copies report '{first.metric}' in '{first.unit}' and in '{measurement.unit}', "
                "which cannot be joined."
            )
        values.append(value)
    return first.model_copy(update={"value": statistics.fmean(values), "each": tuple(values)})
