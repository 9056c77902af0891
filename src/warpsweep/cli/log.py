"""`warpsweep log`: what a run printed."""

import sys
from collections.abc import Sequence
from pathlib import Path

from warpsweep.errors import InputError
from warpsweep.masking import mask_output
from warpsweep.model.run import MEASURED_KINDS, Attempt
from warpsweep.model.study import Study, StudyPoint, show_value
from warpsweep.store.folder import Results
from warpsweep.store.history import History
from warpsweep.text import printable
from warpsweep.units import as_text, format_binary, format_size, parse_number, plain, plural

_MOST_NAMED = 8


def print_log(root: Path, point: list[str], run: str | None, rank: int) -> None:
    results = Results(root)
    series, attempt = _find_run(results, point, run)
    if not 0 <= rank < (copies := attempt.process.copies):
        raise InputError(f"--rank {rank}: {attempt.name} had only 0 to {copies - 1}.")
    log = results.read_log(series, attempt, rank)
    described = f"{series}/{attempt.name}: {attempt.status}. {attempt.reason}".strip()
    absent = "" if log else " It printed nothing, or its log has been removed."
    print(f"warpsweep: {printable(described)}{absent}", file=sys.stderr, flush=True)
    sys.stdout.buffer.write(mask_output(log or b""))
    sys.stdout.buffer.flush()


def _find_run(results: Results, asked: list[str], run: str | None) -> tuple[str, Attempt]:
    study = results.study()
    point_id, _, revision = asked[0].partition("/")
    current = _current_point(study, asked)
    point_id = current.id if current else point_id
    stored = results.all_series(point_id)
    if current and not revision and not run and (history := History(results, current.series, current.goal)).attempts:
        return current.series, history.problem() or history.latest("timed") or history.latest(
            "confirm"
        ) or history.attempts[-1]
    # The series of the tables is tried first, and then the newest.
    candidates = [current.series, *stored[::-1]] if current else stored[::-1]
    for series in (series for series in candidates if not revision or series == f"{point_id}/{revision}"):
        attempts = [record for record in results.records(series) if isinstance(record, Attempt)]
        if attempt := _named(attempts, run):
            return series, attempt
    if not stored and not current:
        raise InputError(f"{results.root} has no point '{' '.join(asked)}'. Give its id, or its sweep and axes: a n=1")
    wanted = "".join([f" '{run}'" if run else "", f" of the revision '{revision}'" if revision else ""])
    raise InputError(f"the point {point_id} has no run{wanted}. `warpsweep export --all` lists the runs.")


def _named(attempts: Sequence[Attempt], run: str | None) -> Attempt | None:
    """`run` is a number of timings.tsv, a run's name, or a kind such as nsys."""
    if run is None:
        return attempts[-1] if attempts else None
    counted = (attempt for attempt in attempts if attempt.name.split("-")[1] in MEASURED_KINDS)
    by_key = {str(number): attempt for number, attempt in enumerate(counted, start=1)}
    by_key |= {key: attempt for attempt in attempts for key in (attempt.name, attempt.name.split("-")[1])}
    return by_key.get(run)


def _as_stored(word: str) -> str:
    """A number may be typed as in the config, such as size=1e6."""
    axis, _, value = word.partition("=")
    return word if (number := parse_number(value)) is None else f"{axis}={plain(number)}"


def _current_point(study: Study, asked: list[str]) -> StudyPoint | None:
    """Each word is the start of an id, a sweep's name, or axis=value."""
    found: dict[str, tuple[str, StudyPoint]] = {}
    # What is typed exactly wins, since 1.10 and 1.1 may be two values of one axis.
    typed = {
        f"{axis}={as_text(value)}"
        for sweep in study.sweeps
        for point in sweep.points
        for axis, value in point.params.items()
    }
    asked = [word if word in typed else _as_stored(word) for word in asked]
    for sweep in study.sweeps:
        for point in sweep.points:
            names = {sweep.name, sweep.label(point)}
            for axis, value in point.params.items():
                names |= {f"{axis}={as_text(value)}", f"{axis}={show_value(axis, value)}"}
                # As the report may write it.
                if type(value) is int:
                    names.add(f"{axis}={format_size(value) if axis in sweep.size_axes else format_binary(value)}")
            if all(word in names or point.id.startswith(word.partition("/")[0] or "/") for word in asked):
                found.setdefault(point.id, (f"{sweep.name} {sweep.label(point)}".strip(), point))
    if len(found) > 1:
        listed = "; ".join(f"{point.id} ({name})" for name, point in list(found.values())[:_MOST_NAMED])
        more = "; ..." if len(found) > _MOST_NAMED else ""
        raise InputError(f"'{' '.join(asked)}' fits {plural(len(found), 'point')}: {listed}{more}")
    return next((point for _, point in found.values()), None)
