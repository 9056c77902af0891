"""A family of comparisons, decided together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from warpsweep.analysis.dataset import MetricSeries
from warpsweep.metrics.units import direction
from warpsweep.model.run import in_same_rounds
from warpsweep.stats import ALPHA
from warpsweep.stats.contrast import Contrast, paired, unpaired
from warpsweep.stats.verdicts import ComparisonTest, Verdict, decide


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """`contrast` is None where a value is not above zero."""

    contrast: Contrast | None = None
    interval: tuple[float, float] | None = None
    verdict: Verdict | None = None
    test: ComparisonTest | None = None

    @property
    def runs_needed(self) -> int | None:
        return self.test.runs_needed if self.test else None

    @property
    def gap(self) -> float:
        """On logarithms, whichever way it goes. 0 without a ratio."""
        return abs(self.contrast.log_ratio) if self.contrast else 0

    @property
    def differs(self) -> bool:
        return self.test is not None and self.test.change in ("higher", "lower")


def contrast_of(series: MetricSeries, reference: MetricSeries) -> Contrast | None:
    """In pairs if most runs have one. None between two sites."""
    if series.other_site != reference.other_site:
        return None
    series, reference = series.beside(reference), reference.beside(series)
    # Both runs of a round lie on the same side of any shift, so the reference's earlier runs are good for pairs.
    parts = filter(None, (reference, reference.earlier))
    references = (run for part in parts for run in zip(part.rounds, part.values, strict=True))
    pairs = in_same_rounds(zip(series.rounds, series.values, strict=True), references)
    if 2 * len(pairs[0]) > len(series.values):
        return paired(*pairs, (series.resolution, reference.resolution))
    return unpaired_contrast(series, reference)


def unpaired_contrast(series: MetricSeries, reference: MetricSeries) -> Contrast | None:
    return unpaired(series.values, reference.values, (series.resolution, reference.resolution))


def compare_pairs(
    pairs: Sequence[tuple[MetricSeries, MetricSeries]],
    tolerance: float,
    compare: Callable[[MetricSeries, MetricSeries], Contrast | None] = contrast_of,
    *,
    looks: float = 1,
) -> list[Comparison]:
    """Each against its reference. Pairs picked from `looks` times as many get a stricter test."""
    alpha = min((series.alpha for pair in pairs for series in pair), default=ALPHA)
    contrasts = [compare(*pair) for pair in pairs]
    tests = iter(decide(list(filter(None, contrasts)), tolerance, alpha / looks))
    comparisons = []
    for (series, _), contrast in zip(pairs, contrasts, strict=True):
        if contrast is None:
            comparisons.append(Comparison(verdict="unclear"))
            continue
        test = next(tests)
        verdict = test.verdict(direction(series.better, series.unit))
        comparisons.append(Comparison(contrast=contrast, interval=contrast.interval(alpha), verdict=verdict, test=test))
    return comparisons
