"""A fork's wall time leaves its imports out, and a fresh run's does not."""

import pytest
from support.records import plant
from support.study import Study

from warpsweep.analysis.comparisons.folders import compare_studies
from warpsweep.analysis.dataset import read_outcome
from warpsweep.analysis.findings import facts_of, findings_of
from warpsweep.report.sentences import sentence

CONFIG = "sweeps: {a: {command: 'true', repeats: 6, grid: {n: [1, 2]}, baseline: {n: 1}, %s}}"


def outcome_of(study, is_forked, keys="metric: step_s"):
    def runs(point):
        forked = is_forked(point["n"])
        times = {"wall_s": 1 if forked else 6, "startup_s": 0.5 if forked else 5.5, "step_s": 0.1 * point["n"]}
        way = {"preloaded": ["torch"] * forked}
        return [
            {"round": turn, "metrics": {name: value + turn / 1e4 for name, value in times.items()}} | way
            for turn in range(6)
        ]

    results = plant(study, CONFIG % keys, runs)
    return read_outcome(results, results.study())


def said(sweep):
    return [sentence(finding).text for finding in findings_of(facts_of(sweep, {}))]


def test_in_one_sweep_only_the_programs_own_metrics_are_compared(study):
    (sweep,) = outcome_of(study, lambda n: n == 2, "metric: step_s, expect: {wall_s: {max: 10}}").sweeps
    compared = facts_of(sweep, {}).analysis.against_baseline
    assert {comparison.series.metric for comparison in compared if not comparison.is_baseline} == {"step_s"}
    assert [series.metric for series in sweep.points[1].metric_series] == [
        "forked_wall_s",
        "forked_startup_s",
        "step_s",
    ]
    assert said(sweep)[-1].startswith("The runs of n=2 are forks, and the others are fresh processes.")
    assert not sweep.points[1].unmet


def test_a_main_metric_without_its_imports_is_said_to_be(study):
    (sweep,) = outcome_of(study, lambda _: True, "metric: wall_s").sweeps
    assert said(sweep)[-1] == "wall_s leaves out the import of torch: the runs are forks."


def test_two_folders_are_not_compared_in_what_includes_the_imports(study, tmp_path):
    forked, fresh = outcome_of(study, lambda _: True), outcome_of(Study(tmp_path / "other", tmp_path), lambda _: False)
    compared = compare_studies(forked, fresh, 0.05, [])
    assert ({change.after.metric for change in compared.changes}, compared.has_regressed) == ({"step_s"}, False)
    assert [(found.before, found.after) for found in compared.differences] == [(["forks"], ["fresh processes"])]
    asked = compare_studies(forked, fresh, 0.05, ["wall_s"])
    assert (asked.changes, asked.has_regressed) == ([], True)


@pytest.mark.parametrize(
    ("warm_up_s", "imports_s", "advice"),
    [
        (
            6.3,
            5.1,
            [
                "Imports take about 80% of the 72 s that the runs last. To import once and not in each run, add 'preload: [torch]'."
            ],
        ),
        (6.3, 2, []),
        # A cold cache has slowed the warm-up's imports.
        (35, 30, []),
    ],
)
def test_preload_is_named_where_imports_take_most_of_the_time(study, warm_up_s, imports_s, advice):
    warm_up = {
        "kind": "warmup",
        "metrics": {"wall_s": warm_up_s},
        "imports": {"seconds": imports_s, "packages": ["torch"]},
    }
    results = plant(study, CONFIG % "", lambda _: [warm_up, *[{"metrics": {"wall_s": 6}}] * 6])
    assert [text for text in said(read_outcome(results, results.study()).sweeps[0]) if "preload" in text] == advice
