"""Each point against its sweep's baseline, and the best of each group."""

from collections.abc import Collection
from dataclasses import dataclass

from warpsweep.analysis.comparisons import Ruling, contrast_of, rule
from warpsweep.analysis.metrics import direction
from warpsweep.analysis.outcome import Figure, PointOutcome, SweepOutcome
from warpsweep.stats.contrast import Contrast, between

_DEVICE_AXES = ("gpu_type", "mig", "node", "gpu_index")


@dataclass(frozen=True)
class Judged(Ruling):
    """`contrast` is None for the baseline itself too."""

    point: PointOutcome
    figure: Figure
    baseline: PointOutcome
    reference: Figure

    @property
    def is_baseline(self) -> bool:
        return self.figure is self.reference

    @property
    def ratio(self) -> float | None:
        return 1.0 if self.is_baseline else self.contrast.ratio if self.contrast else None

    @property
    def stray_devices(self) -> tuple[str, str] | None:
        """Its GPU and its baseline's, where they differ though no axis asked for that."""
        own, other = self.point.point.params, self.baseline.point.params
        if self.figure.device == self.reference.device or any(own.get(one) != other.get(one) for one in _DEVICE_AXES):
            return None
        if (own.get("gpus") == 0) != (other.get("gpus") == 0):
            return None
        if self.figure.gpu_model != self.reference.gpu_model:
            return self.figure.gpu_model or "no GPU", self.reference.gpu_model or "no GPU"
        return (f"driver {self.figure.driver}", f"driver {self.reference.driver}") if self.figure.gpu_model else None


@dataclass(frozen=True)
class Best:
    winner: Judged
    # Those that are not shown to be worse.
    ties: list[Judged]


def counterpart(figure: Figure, point: PointOutcome) -> Figure | None:
    """On the same device if there is one; else the one with the most runs."""
    alike = (one for one in point.figures if (one.metric, one.unit) == (figure.metric, figure.unit))
    return max(alike, key=lambda one: (one.device == figure.device, len(one.values)), default=None)


def judge_sweep(sweep: SweepOutcome, metrics: Collection[str] | None = None) -> list[Judged]:
    """Each metric is a family of its own."""
    by_id = {point.point.id: point for point in sweep.points}
    families: dict[str, list[Judged]] = {}
    for point in sweep.points:
        if (baseline := by_id.get(point.point.baseline or "")) is None:
            continue
        for figure in (one for one in point.figures if metrics is None or one.metric in metrics):
            if reference := counterpart(figure, baseline):
                families.setdefault(figure.metric, []).append(Judged(point, figure, baseline, reference))
    return [one for family in families.values() for one in _ruled(family, sweep.sweep.tolerance)]


def _ruled(family: list[Judged], tolerance: float) -> list[Judged]:
    rulings = iter(rule([(one.figure, one.reference) for one in family if not one.is_baseline], tolerance))
    return [one if one.is_baseline else Judged(**vars(one) | vars(next(rulings))) for one in family]


def groups_of(judged: list[Judged], metric: str) -> list[list[Judged]]:
    groups: dict[int, list[Judged]] = {}
    for one in (one for one in judged if one.figure.metric == metric):
        groups.setdefault(id(one.reference), []).append(one)
    return [group for group in groups.values() if len(group) > 1]


def _against(one: Judged, other: Judged) -> Contrast | None:
    direct = contrast_of(one.figure, other.figure)
    if direct and not direct.is_paired and one.contrast and other.contrast:
        # Their own runs would show the drift between their jobs. Their ratios to the baseline do not.
        return between(one.contrast, other.contrast) if one.contrast.is_paired and other.contrast.is_paired else direct
    return direct


def unranked_ahead(group: list[Judged], leader: Judged) -> list[Judged]:
    """Those without a ratio, as with a value of zero, whose median is better than the leader's. The best first."""
    sign = 1 if direction(leader.figure.better, leader.figure.unit) == "higher" else -1
    ahead = (
        one for one in group if not one.ratio and sign * one.figure.summary.median > sign * leader.figure.summary.median
    )
    return sorted(ahead, key=lambda one: -sign * one.figure.summary.median)


def best_of(group: list[Judged], tolerance: float) -> Best | None:
    """Of those that have a ratio: see `unranked_ahead`."""
    way = direction(group[0].figure.better, group[0].figure.unit)
    ranked = sorted((one for one in group if one.ratio), key=lambda one: one.ratio or 0, reverse=way == "higher")
    if way is None or len(ranked) < 2:
        return None
    winner, *rest = ranked
    by_figure = {id(one.figure): one for one in rest}
    rulings = rule(
        [(one.figure, winner.figure) for one in rest],
        tolerance,
        lambda figure, _: _against(by_figure[id(figure)], winner),
        # The data have chosen the winner, so every pair counts as a comparison.
        looks=len(ranked) / 2,
    )
    return Best(winner, [one for one, found in zip(rest, rulings, strict=True) if found.verdict != "worse"])
