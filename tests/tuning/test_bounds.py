"""`subject_to` and `expect` read a limit's unit alike."""

import pytest

from warpsweep.analysis.dataset.expectations import unmet
from warpsweep.model.study import Expectation
from warpsweep.tuning.bounds import margin_of


@pytest.mark.parametrize(
    ("median", "limit_unit", "is_kept"),
    [
        ((1.9, "gb/s"), "MB/s", True),
        ((2.1, "gb/s"), "MB/s", False),
        ((1.9, "s (median)"), "ms", True),
        ((2.1, "s (median)"), "ms", False),
        ((2.0, "s"), "ms", True),
        ((1.0, "s"), "MB/s", False),
        ((1.0, ""), "ms", False),
        ((1999.0, "apples"), "", True),
    ],
)
def test_a_limit_is_converted_to_a_unit_that_is_a_label(median, limit_unit, is_kept):
    bound = Expectation(metric="m", max=2000, unit=limit_unit)
    assert (not margin_of([bound], {"m": median}).broken) == is_kept
    assert (unmet(bound, "ok", [median], has_one_unit=True) is None) == is_kept
