"""study.json: which points make up each sweep, so that a results folder can be read without its config."""

import re
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from warpsweep.model.commits import COMMIT, SHORT_HASH, Commits
from warpsweep.model.measurement import Better, Reduction
from warpsweep.model.point import Goal
from warpsweep.model.searches.tuning import Tuning
from warpsweep.model.stored import Stored
from warpsweep.model.traits import Traits
from warpsweep.units import Value, format_count, format_size

DEFAULT_TOLERANCE = 0.01
SIZE_AXES = ("memory", "gpu_memory")
ScalingKind = Literal["weak", "strong"]
_FULL_HASH = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")


class DeclaredMetric(BaseModel):
    unit: str = ""
    better: Better | None = None
    reduce: Reduction | None = None
    agree: float | None = None


class Expectation(BaseModel):
    metric: str
    min: float | None = None
    max: float | None = None
    # Of the limits. Empty for the metric's own.
    unit: str = ""
    # The rows that it is about, by the labels of some axes. For these it replaces the metric's earlier expectations.
    rows: dict[str, list[Value]] = {}


class StudyPoint(BaseModel):
    id: str
    revision: str
    series: str
    params: dict[str, Value]
    goal: Goal
    skip_reason: str | None = None
    # The id of the point that it is compared with: its own, if it is a baseline.
    baseline: str | None = None
    expect: list[Expectation] = []
    # Good runs of the same code, from before --forceall or another site. They are shown until `series` is complete.
    earlier_series: str | None = None


class StudySweep(BaseModel):
    name: str
    # The path of its config, from the folder that holds the results folder. Format 1 has none.
    config: str = ""
    question: str = ""
    # Those of the config, its workloads and its readers. None in a study that was stored without labels.
    labels: dict[str, str] | None = None
    # The workload's axes whose values are bytes.
    size_axes: list[str] = []
    program: str
    axes: list[str]
    varied: list[str]
    metric: str | None = None
    x: str | None = None
    baseline_axes: list[str] = []
    # The part of the baseline that names a row's axes.
    row_baseline: dict[str, Value] = {}
    # The axes that the config declares to count workers.
    scaling: dict[str, ScalingKind] = {}
    tolerance: float = DEFAULT_TOLERANCE
    metrics: dict[str, DeclaredMetric] = {}
    reduce: Reduction | None = None
    traits: Traits = Traits()
    commits: Commits | None = None
    subject_to: list[Expectation] = []
    # Without `tune`: the axes that divide the points into groups, within which `agree` holds.
    group_axes: list[str] = []
    tuning: Tuning | None = None
    # With `tune`, those that have been tried.
    points: list[StudyPoint]

    @property
    def agreements(self) -> dict[str, float]:
        """Each metric that has `agree`, with its tolerance."""
        return {name: metric.agree for name, metric in self.metrics.items() if metric.agree is not None}

    def label(self, point: StudyPoint) -> str:
        return label_of(point.params, self.varied)


class Study(Stored):
    title: str = ""
    under_slurm: bool
    # The text of each config that has a sweep here, by its path.
    configs: dict[str, str]
    # The sweeps that the last run selected. Only these decide its exit code.
    selected: list[str]
    sweeps: list[StudySweep]
    # Sweeps that a later one of the same name, from another config, has replaced in the tables.
    replaced: list[StudySweep] = []
    # What went wrong with the last run's jobs and records.
    notices: list[str] = []
    # For each GPU model, by words of its name.
    prices: dict[str, float] = {}


def label_of(params: dict[str, Value], axes: Sequence[str]) -> str:
    return " ".join(f"{axis}={show_value(axis, params[axis])}" for axis in axes if axis in params)


def show_value(axis: str, value: Value) -> str:
    if axis == COMMIT and _FULL_HASH.fullmatch(str(value)):
        return str(value)[:SHORT_HASH]
    return format_size(value) if axis in SIZE_AXES and isinstance(value, int) else format_count(value)
