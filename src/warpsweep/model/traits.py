"""What a workload declares for the report. study.json keeps it, so a report needs no workload installed.

These are dataclasses, since a workload's process imports them and pydantic would slow its start.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from warpsweep.units import Value, parse_time


@dataclass(frozen=True)
class Column:
    heading: str
    metric: str
    statistic: Literal["median", "min", "mean", "max"] = "median"


@dataclass(frozen=True)
class DetailTable:
    """A table with a row for each point that has all of its metrics."""

    name: str
    title: str
    caption: str
    columns: tuple[Column, ...]
    # The last column: a metric with its interval, headed by its unit. Its share of each reference follows.
    headline: str
    # With "path", a first column of that name shows the X of each evidence label "path: X".
    evidence: str | None = None

    @property
    def metrics(self) -> set[str]:
        return {self.headline, *(column.metric for column in self.columns)}


@dataclass(frozen=True)
class ReferenceExemption:
    """The reference is no limit to points whose `param` is `value`, as a disk is none to a cached file."""

    reference: str
    param: str
    value: Value
    # Two metrics. The reference does apply to a run in which the first is more than half of the second.
    unless_most: tuple[str, str] | None = None

    def covers(self, params: Mapping[str, Value], metrics: Mapping[str, float]) -> bool:
        if params.get(self.param) != self.value:
            return False
        part, whole = map(metrics.get, self.unless_most) if self.unless_most else (None, None)
        return part is None or whole is None or part <= whole / 2


@dataclass(frozen=True)
class Traits:
    # The parameter that says how long a run works at its reported rate, such as "60s". It gives work per joule.
    work_time_param: str | None = None
    # Whether the GPU's clock, temperature and power over a run are results, and so are always plotted.
    plots_telemetry: bool = False
    tables: tuple[DetailTable, ...] = ()
    reference_exemptions: tuple[ReferenceExemption, ...] = ()

    def work_time_s(self, params: Mapping[str, Value]) -> float | None:
        if self.work_time_param is None or self.work_time_param not in params:
            return None
        return parse_time(str(params[self.work_time_param]))

    def reference_applies(self, name: str, params: Mapping[str, Value], metrics: Mapping[str, float]) -> bool:
        """`params` are a point's, and `metrics` are the values of one of its runs."""
        return not any(rule.reference == name and rule.covers(params, metrics) for rule in self.reference_exemptions)


def combined(of_cases: Iterable[Traits]) -> Traits:
    """The traits of a sweep. What describes every run holds only if all of its cases agree."""
    first, *others = cases = list(of_cases)
    agree = all(other.work_time_param == first.work_time_param for other in others)
    return Traits(
        work_time_param=first.work_time_param if agree else None,
        plots_telemetry=all(case.plots_telemetry for case in cases),
        tables=tuple({table.name: table for case in cases for table in case.tables}.values()),
        reference_exemptions=tuple(dict.fromkeys(rule for case in cases for rule in case.reference_exemptions)),
    )
