"""All that is worked out from a sweep's metric series, once for the tables, the plots and the page."""

from dataclasses import dataclass

from warpsweep.analysis.baseline import BaselineComparison, compare_with_baselines
from warpsweep.analysis.outcome import SweepOutcome
from warpsweep.analysis.scaling import Scaling, scaling_of


@dataclass(frozen=True)
class Analysis:
    scaling: Scaling
    against_baseline: list[BaselineComparison]


def analyse(sweep: SweepOutcome) -> Analysis:
    return Analysis(scaling_of(sweep), compare_with_baselines(sweep))
