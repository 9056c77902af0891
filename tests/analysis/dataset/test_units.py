"""Programs that choose their unit by the size of the number."""

import pytest
from support.findings import remarks, sweep_of
from support.planted import config
from support.records import measured, plant

from warpsweep.analysis.comparisons.baseline import compare_with_baselines
from warpsweep.analysis.dataset.reading import read_outcome
from warpsweep.analysis.findings import analyse
from warpsweep.analysis.findings.remarks import OtherUnit
from warpsweep.export.tables import all_tables_of
from warpsweep.model.measurement import PatternMatch


def reported(study, values, more=""):
    """For each point, the value and unit of `t` in each run."""

    def runs(point):
        own = values[point["n"]]
        return [{"round": turn, "metrics": {"t": measured(*value), "wall_s": 1}} for turn, value in enumerate(own)]

    return plant(study, config(f"n: {list(range(len(values)))}", more, repeats=3), runs)


def summary(results):
    rows = (row for row in all_tables_of(analyse(sweep_of(results)))["summary"].rows if row.cells[4] == "t")
    return [(row.cells[7], row.cells[5], row.cells[6]) for row in rows]


def verdicts(results):
    return [comparison.verdict for comparison in compare_with_baselines(sweep_of(results), ["t"])]


def test_convertible_units_are_pooled_and_compared(study):
    values = [[(300, "ms")] * 3, [(2.7, "s")] * 3, [(999, "ms"), (1.001, "s"), (1.002, "s")]]
    results = reported(study, values, "baseline: {n: 0}")
    assert summary(results) == [(300, "ms", 3), (2700, "ms", 3), (1001, "ms", 3)]
    assert verdicts(results) == [None, "worse", "worse"]
    assert not remarks(results, OtherUnit)


def test_a_unit_that_does_not_convert_stays_in_the_table_and_out_of_comparisons(study):
    results = reported(study, [[(300, "GB/s")] * 3, [(100, "GB/s")] * 3, [(900, "TFLOP/s")] * 3], "baseline: {n: 0}")
    assert summary(results) == [(300, "GB/s", 3), (100, "GB/s", 3), (900, "TFLOP/s", 3)]
    assert verdicts(results) == [None, "worse"]
    assert remarks(results, OtherUnit) == {OtherUnit("t", "TFLOP/s"): ["n=2"]}


def test_a_pattern_without_a_unit_never_compares_numbers_printed_in_different_ones(study):
    printed = [(500, "ms"), (700, "ms"), (2, "s")]

    def runs(point):
        value, unit = printed[point["n"]]
        return [{"matches": {"took (.+)": [PatternMatch(value=value, unit=unit)]}, "metrics": {"wall_s": 1}}] * 3

    more = "baseline: {n: 0}, metrics: {t: {pattern: 'took (.+)', better: lower}}"
    results = plant(study, config("n: [0, 1, 2]", more, repeats=3), runs)
    assert summary(results) == [(value, unit, 3) for value, unit in printed]
    assert verdicts(results) == [None, "worse"]


@pytest.mark.parametrize(
    ("more", "reasons"),
    [
        ("expect: {t: {max: 1s}}", ["", "but it is 2.7 s"]),
        ("expect: {t: {max: 500}}", ["unit differs between runs"] * 2),
        ("expect: {t: {max: 500}}, metrics: {t: {unit: ms}}", ["", "but it is 2,700"]),
        ("expect: {t: {max: 1s}}, metrics: {t: {unit: ms (median)}}", ["", "but it is 2.7 s"]),
        ("expect: {t: {max: 1GB}}", ["the metric is in ms"] * 2),
    ],
)
def test_expect_never_holds_a_number_to_a_limit_in_another_unit(study, more, reasons):
    points = sweep_of(reported(study, [[(300, "ms")] * 3, [(2.7, "s")] * 3], more)).points
    for point, reason in zip(points, reasons, strict=True):
        assert reason in point.reason
        assert bool(point.unmet) == bool(reason)


def test_a_bare_limit_is_refused_where_another_sweep_shows_that_the_program_picks_its_unit(study):
    text = """
        defaults: {repeats: 1}
        sweeps:
          both: {command: "echo {n}", grid: {n: [0, 1]}}
          bare: {command: "echo {n}", params: {n: 2}, expect: {t: {max: 500}}}
          fixed: {command: "echo {n}", params: {n: 3}, expect: {t: {max: 500}}, metrics: {t: {unit: s}}}
    """
    results = plant(study, text, lambda point: [{"metrics": {"t": measured(2.7, "s" if point["n"] else "ms")}}])
    _, bare, fixed = read_outcome(results, results.study()).sweeps
    assert "unit differs between runs" in bare.points[0].reason
    assert not fixed.points[0].unmet
