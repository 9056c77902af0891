"""Runs that are not pooled or compared, since they come from different times or sites."""

from random import Random
from unittest import mock

import pytest
from support.findings import found, remarks, sweep_of
from support.planted import config
from support.records import node, plant

from warpsweep.analysis.comparisons.baseline import compare_with_baselines
from warpsweep.analysis.dataset import read_outcome
from warpsweep.analysis.findings.caveats import UnseenChange
from warpsweep.analysis.findings.remarks import OtherSiteThanBaseline
from warpsweep.model.manifest import Manifest


def runs(invocation, cost, count=5, *, wall_s=1, **fields):
    metrics = ({"t_s": cost * (1 + turn / 999), "wall_s": wall_s * (1 + turn / 999)} for turn in range(count))
    start = {"invocation": invocation, "job": invocation} | fields
    return [start | {"round": turn, "metrics": own} for turn, own in enumerate(metrics)]


def counts(point):
    return [len(series.values) for series in point.metric_series]


@pytest.mark.parametrize(
    ("later", "more", "counted"),
    [
        (runs("b", 20, 3), "", [3, 3]),
        (runs("b", 5, 3), "", [3, 3]),
        (runs("b", 20, 2), "", [7, 7]),
        (runs("b", 10.4), "", [10, 10]),
        (runs("b", 11), "tolerance: 15%", [10, 10]),
        (runs("b", 10, wall_s=2), "", [10, 5]),
        (runs("b", 20, 2) + runs("c", 20, 2), "", [4, 4]),
        (runs("b", 20) + runs("c", 20), "", [10, 10]),
        (runs("b", 20) + runs("c", 30, 4), "", [4, 4]),
        (runs("a", 20), "", [10, 10]),
    ],
)
def test_only_a_sure_and_large_change_between_invocations_splits_the_runs(study, later, more, counted):
    (point,) = sweep_of(plant(study, config("n: [1]", more, 5), lambda _: runs("a", 10) + later)).points
    assert (counts(point), point.status) == (counted, "ok")
    assert ("not pooled" in point.reason) == (min(counted) < 5 + len(later))


def test_the_finding_says_what_differs_in_the_records(study):
    old, new = (Manifest(recorded={"libblas.so": version}) for version in ("3.9", "3.12"))
    later = runs("b", 20, manifests=[new.id], fingerprint=node(None).model_copy(update={"kernel": "6.8"}))
    results = plant(study, config("n: [1]", repeats=5), lambda _: runs("a", 10, manifests=[old.id]) + later)
    for manifest in (old, new):
        results.add_manifest(manifest)
    (finding,) = found(results, UnseenChange)
    assert finding.differences == ("libblas.so (3.9, then 3.12)", "kernel (planted, then 6.8)")
    assert [round(series.summary.median) for series in (finding.before, finding.after)] == [10, 20]


@pytest.mark.parametrize("fields", [{}, {"job": "its own"}])
def test_each_point_keeps_the_baseline_of_its_own_time(study, fields):
    planted = {1: runs("a", 10) + runs("b", 20), 2: runs("a", 11, **fields), 3: runs("b", 18, **fields)}
    results = plant(study, config("n: [1, 2, 3]", "baseline: {n: 1}", 5), lambda point: planted[point["n"]])
    comparisons = compare_with_baselines(sweep_of(results), ["t_s"])
    assert [comparison.ratio for comparison in comparisons] == pytest.approx([1, 1.1, 0.9])


def test_noise_alone_splits_no_point_of_a_large_study(study):
    random = Random(0)

    def noisy(_):
        return [{"invocation": name, "metrics": {"wall_s": random.lognormvariate(0, 0.1)}} for name in "aaabbb"]

    results = plant(study, config(f"n: {list(range(200))}", repeats=6), noisy)
    assert not any(point.shift for point in read_outcome(results, results.study()).sweeps[0].points)


def test_a_point_shown_from_another_site_is_not_compared_with_one_from_here(study):
    text = config("n: [1, 2, 3]", "baseline: {n: 1}", 5)
    with mock.patch("socket.gethostname", return_value="elsewhere"):
        plant(study, text, lambda _: runs("a", 10))
    results = plant(study, text, lambda point: [] if point["n"] == 2 else runs("b", 30))
    sweep = sweep_of(results)
    assert [bool(point.newer) for point in sweep.points] == [False, True, False]
    assert [comparison.point.label for comparison in compare_with_baselines(sweep, ["t_s"])] == ["n=1", "n=3"]
    assert remarks(results, OtherSiteThanBaseline) == {OtherSiteThanBaseline(): ["n=2"]}
