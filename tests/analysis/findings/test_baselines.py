import pytest
from support import planted
from support.findings import found, names, remarks
from support.planted import H100, H200, rates, timed

from warpsweep.analysis.findings.baselines import (
    BeatsBaseline,
    FrequentWinner,
    NoGroupGains,
    NoneBeatsBaseline,
    SameAsBaseline,
)
from warpsweep.analysis.findings.remarks import OtherDeviceThanBaseline


def test_a_gain_of_two_percent(study):
    (finding,) = found(
        timed(study, "mode: [a, b, c]", lambda p: 1 / 1.02 if p["mode"] == "b" else 1, "baseline: {mode: a}")
    )
    ratio = finding.gain.ratio
    assert (str(finding.gain.subject), str(finding.baseline), finding.is_best) == ("mode=b", "mode=a", True)
    assert ratio.low < 1 / 1.02 < ratio.high < ratio.low + 0.01
    assert finding.rivals.tied == finding.rivals.undecided == ()


def test_the_best_of_two_tuned_axes(study):
    (finding,) = found(planted.tuning(study))
    assert (str(finding.gain.subject), finding.is_best) == ("block=256 unroll=4", True)
    assert finding.gain.ratio.value == pytest.approx(1 / 1.2, rel=0.01)


def test_many_groups_are_summed_up(study):
    def seconds(point):
        return point["size"] / (1.1 if point["block"] == "b" and point["size"] > 1 else 1)

    results = timed(study, "size: [1, 2, 3, 4, 5, 6], block: [a, b]", seconds, "baseline: {block: a}")
    (finding,) = found(results, FrequentWinner)
    assert (str(finding.gain.subject), finding.wins, finding.groups) == ("block=b", 5, 6)
    assert finding.gain.ratio.value == pytest.approx(1 / 1.1, abs=0.005)


def test_many_groups_without_a_gain(study):
    results = rates(study, "size: [1, 2, 3, 4, 5], block: [a, b]", lambda _: 1, "baseline: {block: a}")
    assert [finding.groups for finding in found(results, NoGroupGains)] == [5]


def test_groups_with_the_same_result_share_a_finding(study):
    results = rates(study, "size: [1, 2], block: [a, b]", lambda _: 1, "baseline: {block: a}")
    assert [names(finding.where) for finding in found(results, SameAsBaseline)] == [["size=1", "size=2"]]


@pytest.mark.parametrize(
    ("speeds", "kind"),
    [([1, 2, 3, None], BeatsBaseline), ([1, 1, 1, None], SameAsBaseline), ([3, 2, 1, None], NoneBeatsBaseline)],
)
def test_points_without_a_result_are_not_passed_over(study, speeds, kind):
    finding = found(rates(study, "n: [0, 1, 2, 3]", lambda point: speeds[point["n"]], "baseline: {n: 0}"))[0]
    assert (type(finding), finding.among) == (kind, 3)


def test_no_best_is_named_beside_a_better_point_without_a_ratio(study):
    (finding,) = found(timed(study, "n: [0, 3, 4]", lambda point: point["n"], "baseline: {n: 4}"))
    assert (str(finding.gain.subject), finding.is_best, str(finding.unranked.setting)) == ("n=3", False, "n=0")


@pytest.mark.parametrize(("axis", "is_asked"), [("n", False), ("gpu_index", True)])
def test_another_gpu_is_not_credited_to_the_setting(study, axis, is_asked):
    results = rates(
        study,
        f"{axis}: [1, 2, 3]",
        lambda point: point[axis],
        f"baseline: {{{axis}: 1}}",
        model=lambda point: H200 if point[axis] == 3 else H100,
    )
    finding, warned = found(results, BeatsBaseline)[0], remarks(results, OtherDeviceThanBaseline)
    other = finding.other_device
    assert finding.is_best == is_asked
    if is_asked:
        assert (other, warned) == (None, {})
    else:
        assert (names(other.settings), other.device, other.baseline_device) == (["n=3"], H200, H100)
        assert warned == {OtherDeviceThanBaseline(H200, H100): ["n=3"]}
