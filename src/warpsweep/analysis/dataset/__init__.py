"""The dataset: a study's sweeps, their points, and each point's status, observations and metric series.

Analysis, the tables and the report read nothing else. It needs no pandas, so `status` starts fast.
"""

from warpsweep.analysis.dataset.points import Key, PointOutcome
from warpsweep.analysis.dataset.reading import read_outcome, with_earlier_series
from warpsweep.analysis.dataset.series import MetricSeries
from warpsweep.analysis.dataset.sweeps import StudyOutcome, SweepOutcome, count_outcomes, describe_counts

__all__ = [
    "Key",
    "MetricSeries",
    "PointOutcome",
    "StudyOutcome",
    "SweepOutcome",
    "count_outcomes",
    "describe_counts",
    "read_outcome",
    "with_earlier_series",
]
