from dataclasses import replace
from random import Random

import pytest
from support.findings import found, sweep_of
from support.planted import timed

from warpsweep.analysis.findings import facts_of, findings_of
from warpsweep.analysis.findings.axes import AxisEffect, NoAxisEffect
from warpsweep.analysis.findings.baselines import NoGroupGains, NoneBeatsBaseline, SameAsBaseline


def test_a_gain_of_two_percent(study):
    (finding,) = found(timed(study, "mode: [a, b, c]", lambda p: 1 / 1.02 if p["mode"] == "b" else 1), AxisEffect)
    ratio = finding.difference.ratio
    assert (str(finding.difference.subject), str(finding.reference)) == ("mode=b", "mode=a")
    assert ratio.low < 1 / 1.02 < ratio.high < ratio.low + 0.01


def test_two_runs_support_no_comparison(study):
    assert found(timed(study, "mode: [a, b]", lambda point: 1.2 if point["mode"] == "b" else 1, repeats=2)) == []


def claims_a_difference(finding):
    if isinstance(finding, NoneBeatsBaseline):
        return finding.worst is not None
    return not isinstance(finding, NoAxisEffect | NoGroupGains | SameAsBaseline)


@pytest.mark.parametrize(
    ("grid", "more"),
    [
        ("mode: [a, b, c], other: [x, y]", ""),
        ("n: [1, 2, 4, 8], other: [u, v, w, x, y]", "baseline: {n: 1}"),
        ("n: [1, 2, 4, 8]", "baseline: {n: 1}"),
        ("n: [1, 2, 4], m: [1, 2, 4]", ""),
    ],
)
def test_no_effect_gives_hardly_ever_a_claim(study, grid, more):
    sweep, random, claims = sweep_of(timed(study, grid, lambda _: 1, more)), Random(0), 0
    for _ in range(200):
        for point in sweep.points:
            point.metric_series = [
                replace(series, values=[random.gauss(1, 0.02) for _ in series.values]) for series in point.metric_series
            ]
        claims += any(map(claims_a_difference, findings_of(facts_of(sweep, {}))))
    # 5%, and two standard errors.
    assert claims / 200 <= 0.08
