import pytest
from support.findings import found, names
from support.planted import H100, H200, rates, timed

from warpsweep.analysis.findings.best import BestPoint, NarrowRange, WideRange
from warpsweep.analysis.findings.fleet import ModelRange


def medians(all_series):
    return [round(series.summary.median) for series in all_series]


def test_a_cost_that_is_no_line_gets_only_its_range(study):
    (finding,) = found(timed(study, "n: [1, 10, 100]", lambda point: point["n"] ** 2, noise=1e-5))
    assert isinstance(finding, WideRange)
    assert names([finding.lowest.setting, finding.highest.setting]) == ["n=1", "n=100"]


def cached_below_8(study, grid, repeats=6):
    return rates(
        study,
        grid,
        lambda point: {8: 3000, 16: 3100, 32: 3300}.get(point["n"], 5000),
        repeats=repeats,
        others=lambda point: {"fits_in_cache": int(point["n"] < 8)},
    )


def test_the_best_rate_is_not_the_caches(study):
    (finding,) = found(cached_below_8(study, "n: [1, 8, 16, 32]"), BestPoint)
    assert (str(finding.best.setting), finding.is_beyond_cache, finding.fits_in_cache) == ("n=32", True, False)


def test_a_range_leaves_out_the_caches_rate(study):
    finding = found(cached_below_8(study, "n: [1, 8], way: [a, b, c]"))[0]
    assert (type(finding), finding.is_beyond_cache, medians(finding.series)) == (NarrowRange, True, [3000] * 3)


def test_a_fleets_rate_is_not_the_caches(study):
    (finding,) = found(cached_below_8(study, "gpu_index: [0, 1], n: [1, 8]"), ModelRange)
    assert (finding.model.setting, finding.fits_in_cache) == ("n=8", False)


def test_a_rate_that_can_only_be_the_caches_says_so(study):
    (finding,) = found(cached_below_8(study, "n: [1, 2]", repeats=1))
    assert (finding.is_beyond_cache, finding.fits_in_cache) == (False, True)


def test_points_without_a_result_are_not_passed_over(study):
    (finding,) = found(rates(study, "n: [0, 1, 2, 3]", lambda point: [1, 2, 3, None][point["n"]]))
    assert (str(finding.best.setting), finding.is_highest, finding.among) == ("n=2", True, 3)


@pytest.mark.parametrize(("more", "where"), [("", ""), (", n: [1, 2]", "n=2")])
def test_the_fastest_of_several_names_comes_first(study, more, where):
    seconds = {"a": 1, "b": 5, "c": 3, "d": 2, "e": 4, "f": 0.6}
    finding = found(timed(study, f"way: [a, b, c, d, e, f]{more}", lambda p: seconds[p["way"]] * p.get("n", 1)))[0]
    assert (str(finding.where), str(finding.best.setting), finding.is_highest) == (where, "way=f", False)


def test_a_point_far_behind_the_best_is_no_tie(study):
    finding = found(rates(study, "way: [a, b, c]", lambda point: {"a": 100, "b": 50, "c": 0}[point["way"]]))[0]
    assert (names(finding.rivals.tied), names(finding.rivals.undecided)) == ([], ["way=c"])


def test_names_are_not_ranked_across_amounts_of_work(study):
    done = {("a", 100): 1, ("b", 100): 2, ("c", 1): 3}
    results = rates(study, "way: [a, b, c], n: [1, 100]", lambda point: done.get((point["way"], point["n"])))
    assert found(results, BestPoint) == []


def test_a_range_over_two_gpu_models_has_both(study):
    results = rates(study, "n: [10, 12]", lambda p: p["n"], repeats=1, model=lambda p: H100 if p["n"] == 10 else H200)
    (finding,) = found(results, NarrowRange)
    assert ([series.gpu_model for series in finding.series], medians(finding.series)) == ([H100, H200], [10, 12])
