"""Gives a stored run the metrics that its goal asks for, so that a corrected pattern or unit needs no new run."""

import re
import statistics
from collections.abc import Sequence

from warpsweep import expressions
from warpsweep.errors import full_stop
from warpsweep.metrics import declared_units, marks, units
from warpsweep.metrics.formulas import with_formulas
from warpsweep.metrics.joining import converted, joined
from warpsweep.metrics.patterns import match_last, no_match
from warpsweep.metrics.queries import JSON_LINES, Queries, Query, queries_of
from warpsweep.model.measurement import ENERGY, THROUGHPUT, TOTAL, Answer, Measurement, PatternMatch
from warpsweep.model.point import Goal
from warpsweep.model.run import MEASURED_KINDS, Run
from warpsweep.model.wanted import WantedMetric
from warpsweep.store.measurements.sources import Sources

Matches = list[PatternMatch | str]


class _NoMetricError(Exception):
    pass


def with_metrics(run: Run, goal: Goal, sources: Sources) -> Run:
    """A copy of the run, which is no longer `ok` if it lacks one of them."""
    if run.status != "ok" or run.kind not in MEASURED_KINDS:
        return run
    matches = {pattern: _matches_of(run, pattern, sources) for pattern in goal.patterns}
    try:
        measurements = _measurements(run, goal, matches, sources)
    except _NoMetricError as error:
        if run.is_format_1 or _was_misread(run, goal, sources):
            # Not `failed`, which would have it measured again.
            return run.model_copy(
                update={"status": "invalid", "reason": f"The stored run has no sound result. {error}"}
            )
        return run.model_copy(update={"status": "failed", "reason": str(error)})
    return run.model_copy(update={"measurements": measurements, "matches": run.matches | matches})


def _was_misread(run: Run, goal: Goal, sources: Sources) -> bool:
    """Whether an older way of reading gave the run all of its metrics."""
    if not run.has_old_readings or not all(pattern in run.matches for pattern in goal.patterns):
        return False
    try:
        _measurements(run, goal, run.matches, sources.as_stored())
    except _NoMetricError:
        return False
    return True


def with_readings(run: Run, goal: Goal, sources: Sources) -> Run:
    """A copy of the stored run that needs neither its logs nor its files for this goal."""
    if run.kind not in MEASURED_KINDS:
        return run
    patterns = (*run.matches, *goal.patterns) if any(sources.outputs) else ()
    matches = {pattern: _matches_of(run, pattern, sources) for pattern in patterns}
    answers = {query.key: sources.answers(query) for query in _text_queries(run, queries_of(goal.metrics, goal.rows))}
    return run.model_copy(update={"matches": run.matches | matches, "answers": run.answers | answers})


def _text_queries(run: Run, queries: Queries) -> Sequence[Query]:
    return (queries.of_json_lines, *queries.of_texts) if JSON_LINES in run.files else queries.of_texts


def _measurements(run: Run, goal: Goal, matches: dict[str, Matches], sources: Sources) -> list[Measurement]:
    queries = queries_of(goal.metrics, goal.rows)
    found = {measurement.key: measurement for measurement in run.measurements}
    read = [_from_matches(run, metric, matches[metric.pattern or ""]) for metric in queries.last_matches]
    read += [own for query in _text_queries(run, queries) for own in _from_answers(run, query, sources.answers(query))]
    found |= {measurement.key: measurement for measurement in read}
    declared = {metric.name: metric for metric in goal.metrics if not metric.formula}
    measurements = [
        _in_declared_unit(own, declared[own.metric].unit) if own.metric in declared else own for own in found.values()
    ]
    names = {measurement.metric for measurement in measurements}
    for metric in declared.values():
        if metric.name not in names and not _is_optional(metric.name, names):
            raise _NoMetricError(f"No metric '{metric.name}': the config declares it, and the run did not report it.")
    if JSON_LINES not in run.files:
        _check_single_values(run, queries.of_json_lines.metrics)
    if not queries.formulas:
        return measurements
    _refuse_changing_units(goal, queries, matches, read)
    try:
        return with_formulas(measurements, queries.formulas)
    except ValueError as error:
        raise _NoMetricError(f"No metric {error}.") from None


def _check_single_values(run: Run, series: Sequence[WantedMetric]) -> None:
    """The run's JSON lines gave each of these once, or it is of format 1, which kept only the last."""
    for metric in series:
        if metric.skip or (run.is_format_1 and metric.take != "last"):
            raise _NoMetricError(f"No metric '{metric.name}': the run has one value of it, and no series.")


def _refuse_changing_units(goal: Goal, queries: Queries, matches: dict[str, Matches], read: list[Measurement]) -> None:
    """A program may print 900 us in one run and 1.1 ms in the next, and a formula sees only the number."""
    used = {name for metric in queries.formulas for name in expressions.parse(metric.formula or "").names}
    declared = {metric.name: metric for metric in goal.metrics}
    for measurement in (own for own in read if own.metric in used):
        metric = declared.get(measurement.metric)
        pattern = (metric and metric.pattern) or (goal.rows and goal.rows.pattern)
        if pattern and not (metric and metric.unit):
            printed = [match.unit for match in matches.get(pattern, ()) if not isinstance(match, str)]
            unit = next(iter(printed), measurement.unit)
            if units.is_known(unit) and not re.search(
                rf"(?<![^\W\d])(?<!\\){re.escape(unit)}\b", re.sub(r"\\[sSdwt]", " ", pattern)
            ):
                raise _NoMetricError(
                    f"The output gives '{measurement.metric}' in {unit}, and a formula uses it. Give it a 'unit'."
                )


def _from_answers(run: Run, query: Query, answers: Sequence[Answer]) -> list[Measurement]:
    has_ranks = bool(run.process.ranks)
    for copy, answer in enumerate(answers):
        is_spoken_for = has_ranks and answer.is_absent and not all(other.is_absent for other in answers)
        if answer.problem and not is_spoken_for:
            whose = f" of rank {copy}" if has_ranks and answers[1:] and not answer.is_absent else ""
            raise _NoMetricError(full_stop(f"{query.subject}{whose}: {answer.problem}"))
    try:
        return joined([answer.measurements for answer in answers], of_all=not has_ranks)
    except ValueError as error:
        raise _NoMetricError(error) from None


def _is_optional(name: str, own: set[str]) -> bool:
    """The program does not report these itself."""
    return name in (ENERGY, THROUGHPUT) or (name.endswith(TOTAL) and name.removesuffix(TOTAL) in own)


def _matches_of(run: Run, pattern: str, sources: Sources) -> Matches:
    stored = run.matches.get(pattern)
    # Format 2 has read all of the output, of which a long log lacks the middle.
    if stored is not None and not (
        any(sources.outputs) if run.is_format_1 else run.has_old_readings and sources.is_whole()
    ):
        return stored
    return [match_last(pattern, output or "") for output in sources.outputs]


def _from_matches(run: Run, metric: WantedMetric, matches: Matches) -> Measurement:
    absent, has_ranks = no_match(metric.pattern or ""), bool(run.process.ranks)
    # Every client must print it, but often only one rank does.
    given = {copy: match for copy, match in enumerate(matches) if match != absent or not has_ranks} or {0: absent}
    printed_units = {marks.name_of(match.unit) for match in given.values() if not isinstance(match, str)}
    if not metric.unit and len(printed_units) > 1:
        listed = " and ".join(sorted(unit or "no unit" for unit in printed_units))
        raise _NoMetricError(f"No metric '{metric.name}': the program's copies print it in {listed}. Give it a 'unit'.")
    numbers = []
    for copy, match in given.items():
        try:
            if isinstance(match, str):
                raise ValueError(match)
            numbers.append(declared_units.read_in(match, metric.unit))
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
        return converted(
            measurement,
            unit,
            lambda value: declared_units.in_unit(PatternMatch(value=value, unit=measurement.unit), unit)[0],
        )
    except ValueError as error:
        raise _NoMetricError(
            f"No metric '{measurement.metric}': {error}. Correct the metric's 'unit', or leave it out."
        ) from None
