"""A sweep's labels: those of its workloads and readers, with the config's laid over them."""

from collections.abc import Sequence

from warpsweep.config import axes
from warpsweep.config.axes import is_size
from warpsweep.config.document import Scalar
from warpsweep.config.file import Place
from warpsweep.config.schema import Sweep
from warpsweep.errors import suggest
from warpsweep.metrics.formulas import ROW_PREFIX
from warpsweep.model.labels import BUILT_IN
from warpsweep.planning.points.cases import Case
from warpsweep.planning.points.grid import Point
from warpsweep.plugins import READERS
from warpsweep.units import as_text


def labels_of(sweep: Sweep, points: Sequence[Point], point_axes: Sequence[str], place: Place) -> dict[str, str]:
    cases = list({point.case.name: point.case for point in points}.values())
    labels = _of_plugins(cases)
    known = {*labels, *BUILT_IN, *point_axes, *sweep.grid}
    known.update(name for case in cases for name in (*case.wanted.metric_names, *case.wanted.row_axes))
    has_others = any(case.wanted.has_unknown_metrics for case in cases)

    def check(name: str, at: Place) -> None:
        if name.removeprefix(ROW_PREFIX) not in known and not has_others and not points[0].row_axes.has(name):
            names = [other for other in known if "=" not in other]
            raise at.error(f"'{name}' is not an axis or a metric. {suggest(name, names)}")

    for key, label in sweep.labels.items():
        name, _, typed = (part.strip() for part in key.partition("="))
        at = place.at("labels", key)
        check(name, at)
        spellings = (typed, _as_read(name, typed, cases, at)) if typed else ()
        labels |= {f"{name}={value}": label for value in spellings} or {name: label}
    programs = [*((place.at("cases", name), case) for name, case in sweep.cases.items()), (place, sweep)]
    for at, program in programs:
        for name, spec in ((name, spec) for name, spec in program.metrics.items() if spec.label):
            if spec.is_only_a_label:
                check(name, at.at("metrics", name))
            labels[name] = spec.label or name
    return labels


def size_axes_of(points: Sequence[Point], point_axes: Sequence[str]) -> list[str]:
    """Those whose values are bytes in every case."""
    cases = {point.case.name: point.case for point in points}.values()
    of_readers = [set(READERS.get(case.reader).value.size_axes if case.reader else ()) for case in cases]
    of_rows = (ROW_PREFIX * (axis in point_axes) + axis for axis in sorted(set.intersection(*of_readers)))
    return [*(axis for axis in point_axes if all(is_size(axis, case.own_params) for case in cases)), *of_rows]


def _of_plugins(cases: Sequence[Case]) -> dict[str, str]:
    """A name that two cases label differently gets no label."""
    of_cases = [
        {
            **(case.workload.labels if case.workload else {}),
            **(READERS.get(case.reader).value.labels if case.reader else {}),
        }
        for case in cases
    ]
    every = {name: label for own in of_cases for name, label in own.items()}
    return {name: label for name, label in every.items() if all(own.get(name, label) == label for own in of_cases)}


def _as_read(axis: str, typed: str, cases: Sequence[Case], place: Place) -> str:
    """As points have the value: 1k is 1000."""
    params = next((case.own_params for case in cases if axis in case.defaults), cases[0].own_params)
    scalar = Scalar(typed)
    scalar.quoted = False
    try:
        return as_text(axes.read_value(axis, scalar, params))
    except ValueError as error:
        raise place.error(str(error)) from None
