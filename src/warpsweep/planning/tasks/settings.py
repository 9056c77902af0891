"""A point's settings: the defaults, the sweep and its overrides, laid over each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from warpsweep.config.file import ConfigFile, Place
from warpsweep.config.schema import AdaptiveRepeats, Bounds, Override, Settings, Slurm
from warpsweep.model.point import Adaptive
from warpsweep.model.study import Expectation
from warpsweep.planning.points.grid import Point

DEFAULT_REPEATS = 7
DEFAULT_WARMUP = 1
DEFAULT_TIMEOUT_S = 3600.0


@dataclass(frozen=True)
class Layers:
    settings: Settings
    slurm: Slurm
    # Where the config sets each of them, for errors.
    places: dict[str, Place]

    @property
    def warmup(self) -> int:
        return DEFAULT_WARMUP if self.settings.warmup is None else self.settings.warmup

    @property
    def timeout_s(self) -> float:
        return self.settings.timeout or DEFAULT_TIMEOUT_S

    def repeats(self, metric: str | None) -> tuple[int, Adaptive | None]:
        given = self.settings.repeats
        if not isinstance(given, AdaptiveRepeats):
            return given or DEFAULT_REPEATS, None
        fewest, most = given.limits
        return fewest, Adaptive(most=most, precision=given.precision, budget_s=given.budget, metric=metric)


def lay_over(file: ConfigFile, name: str, overrides: Sequence[Override]) -> Layers:
    config, root = file.config, file.place
    sweep, place = config.sweeps[name], root.at("sweeps", name)
    settings: dict[str, Any] = {}
    slurm: dict[str, Any] = {}
    for level in (config.defaults or Settings(), sweep, *overrides):
        settings |= {key: value for key, value in level.given().items() if key in Settings.model_fields}
    places = dict.fromkeys(Slurm.model_fields, place)
    places |= {axis: place.at("grid" if axis in sweep.grid else "params", axis) for axis in ("gpu_type", "node")}
    places["profile"] = (place if sweep.profile else root.at("defaults")).at("profile")
    for override in (override for override in overrides if override.profile):
        places["profile"] = place.at("overrides", sweep.overrides.index(override), "profile")
    levels = [(config.slurm, root), (sweep.slurm, place)]
    levels += [(override.slurm, place.at("overrides", sweep.overrides.index(override))) for override in overrides]
    for given, where in ((block.given(), where) for block, where in levels if block):
        slurm |= given
        places |= {key: where.at("slurm", key) for key in given}
    return Layers(Settings.model_construct(**settings), Slurm.model_construct(**slurm), places)


def expectations_of(file: ConfigFile, name: str, point: Point) -> list[Expectation]:
    """An override replaces the whole `expect`, unless it is about some rows."""
    of_point: dict[str, Bounds] = {}
    of_rows = []
    for level in (file.config.defaults or Settings(), file.config.sweeps[name], *point.overrides):
        where = level.where if isinstance(level, Override) else {}
        if rows := point.row_axes.labels(where, file.place.at("sweeps", name, "overrides")):
            given = (level.expect or {}).items()
            of_rows += [Expectation(metric=metric, rows=rows, **bounds.limits()) for metric, bounds in given]
        elif "expect" in level.given():
            of_point = level.expect or {}
    return [*(Expectation(metric=metric, **bounds.limits()) for metric, bounds in of_point.items()), *of_rows]
