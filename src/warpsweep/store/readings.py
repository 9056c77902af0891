"""Gives a stored run the metrics that its goal asks for, so that a corrected pattern or unit needs no new run."""

import statistics
from collections.abc import Callable, Sequence

from warpsweep.metrics import units
from warpsweep.metrics.patterns import match_last, no_match
from warpsweep.model.measurement import ENERGY, Measurement, PatternMatch
from warpsweep.model.point import WantedMetric
from warpsweep.model.run import Run

# Worked out from a run's other metrics where it has clients.
THROUGHPUT = "runs_per_s"
TOTAL = "_total"

Matches = list[PatternMatch | str]
# The output of each client or rank. None where it printed nothing, or its log is gone.
Outputs = Callable[[], Sequence[str | None]]


class _NoMetricError(Exception):
    pass


def with_metrics(run: Run, wanted: Sequence[WantedMetric], outputs: Outputs) -> Run:
    """A copy of the run, which is no longer `ok` if it lacks one of them."""
    if not wanted or run.status != "ok" or run.kind not in ("warmup", "timed"):
        return run
    matches = {metric.pattern: matches_of(run, metric.pattern, outputs) for metric in wanted if metric.pattern}
    own = run.metrics
    try:
        for metric in wanted:
            if metric.pattern:
                own[metric.name] = _from_matches(run, metric, matches[metric.pattern])
            elif metric.name in own:
                own[metric.name] = _in_declared_unit(own[metric.name], metric.unit)
        for metric in wanted:
            if metric.name not in own and not _is_optional(metric.name, own):
                raise _NoMetricError(
                    f"No metric '{metric.name}': the config declares it, and the run did not report it."
                )
    except _NoMetricError as error:
        if run.is_format_1:
            # Not `failed`, which would have it measured again.
            return run.model_copy(
                update={"status": "invalid", "reason": f"The stored run has no sound result. {error}"}
            )
        return run.model_copy(update={"status": "failed", "reason": str(error)})
    rows = [measurement for measurement in run.measurements if measurement.row]
    return run.model_copy(update={"measurements": [*own.values(), *rows], "matches": run.matches | matches})


def _is_optional(name: str, own: dict[str, Measurement]) -> bool:
    """The program does not report these itself."""
    return name in (ENERGY, THROUGHPUT) or (name.endswith(TOTAL) and name.removesuffix(TOTAL) in own)


def matches_of(run: Run, pattern: str, outputs: Outputs) -> Matches:
    stored = run.matches.get(pattern)
    if stored is not None and not (run.is_format_1 and any(outputs())):
        return stored
    return [match_last(pattern, output or "") for output in outputs()]


def _from_matches(run: Run, metric: WantedMetric, matches: Matches) -> Measurement:
    absent, has_ranks = no_match(metric.pattern or ""), bool(run.process.ranks)
    # Every client must print it, but often only one rank does.
    given = {copy: match for copy, match in enumerate(matches) if match != absent or not has_ranks} or {0: absent}
    printed_units = {match.unit for match in given.values() if not isinstance(match, str)}
    if not metric.unit and len(printed_units) > 1:
        listed = " and ".join(sorted(unit or "no unit" for unit in printed_units))
        raise _NoMetricError(f"No metric '{metric.name}': the program's copies print it in {listed}. Give it a 'unit'.")
    numbers = []
    for copy, match in given.items():
        try:
            if isinstance(match, str):
                raise ValueError(match)
            numbers.append(units.in_unit(match, metric.unit))
        except ValueError as error:
            whose = f" of rank {copy}" if has_ranks and match != absent else ""
            raise _NoMetricError(f"No metric '{metric.name}'{whose}: {error}.") from None
    each = tuple(value for value, _ in numbers)
    return Measurement(
        metric=metric.name,
        value=statistics.fmean(each),
        unit=metric.unit,
        each=each if run.process.copies > 1 else (),
        resolution=numbers[0][1],
    )


def _in_declared_unit(measurement: Measurement, unit: str) -> Measurement:
    if not unit or unit == measurement.unit:
        return measurement
    if not (units.is_known(unit) or units.is_known(measurement.unit)):
        return measurement.model_copy(update={"unit": unit})
    try:
        return _converted(
            measurement, unit, lambda value: units.in_unit(PatternMatch(value=value, unit=measurement.unit), unit)[0]
        )
    except ValueError as error:
        raise _NoMetricError(
            f"No metric '{measurement.metric}': {error}. Correct the metric's 'unit', or leave it out."
        ) from None


def in_unit(measurement: Measurement, unit: str) -> Measurement | None:
    """None where its own unit cannot be converted to that."""
    if units.convert(measurement.value, measurement.unit, unit) is None:
        return None
    return _converted(measurement, unit, lambda value: units.convert(value, measurement.unit, unit))


def _converted(measurement: Measurement, unit: str, convert: Callable[[float], float | None]) -> Measurement:
    update = {
        "value": convert(measurement.value),
        "unit": unit,
        "each": tuple(map(convert, measurement.each)),
        "samples": tuple(map(convert, measurement.samples)),
        "resolution": measurement.resolution and convert(measurement.resolution),
    }
    return measurement.model_copy(update=update)
