"""A fork's wall time leaves its imports out, and a fresh run's does not."""

import pytest
from support.records import plant, real_study
from support.study import Study

from warpsweep.analysis.comparisons.folders import compare_studies
from warpsweep.analysis.dataset import read_outcome
from warpsweep.analysis.findings import facts_of, findings_of
from warpsweep.errors import InputError
from warpsweep.report.charts.changes import history_charts
from warpsweep.report.sentences import sentence
from warpsweep.store.folder import Results

CONFIG = "sweeps: {a: {command: 'true', repeats: 6, grid: {n: [1, 2]}, baseline: {n: 1}, %s}}"


def outcome_of(study, is_forked, keys="metric: step_s", modules=("torch",)):
    def runs(point):
        forked = is_forked(point["n"])
        times = {"wall_s": 1 if forked else 6, "startup_s": 0.5 if forked else 5.5, "step_s": 0.1 * point["n"]}
        way = {"preloaded": list(modules) * forked}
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


@pytest.mark.parametrize("metric", ["wall_s", "step_s"])
def test_forks_of_one_sweep_are_compared_in_wall_time_only_within_one_preload(study, metric):
    preloads = {1: ["torch", "triton"], 2: ["json"], 3: ["triton", "torch"], 4: []}

    def runs(point):
        modules = preloads[point["n"]]
        times = {"wall_s": 6 - 2 * len(modules), "step_s": 0.1}
        return [{"round": turn, "metrics": times, "preloaded": modules} for turn in range(6)]

    config = CONFIG.replace("[1, 2]", "[1, 2, 3, 4]") % f"metric: {metric}, expect: {{wall_s: {{max: 3}}}}"
    results = plant(study, config, runs)
    (sweep,) = read_outcome(results, results.study()).sweeps
    names = [point.metric_series[0].metric for point in sweep.points]
    assert names == ["forked1_wall_s", "forked2_wall_s", "forked1_wall_s", "wall_s"]
    assert [bool(point.unmet) for point in sweep.points] == [False, True, False, True]
    assert sweep.labels.of("forked2_wall_s") == "wall time with preload 2"
    assert "preload 1 is triton and torch; preload 2 is json." in said(sweep)[-1]


@pytest.mark.parametrize("keys", ["{pattern: 't=(.+)', unit: ms, agree: 1%}", "'t=(.+)'"])
def test_a_fork_is_kept_apart_also_where_answers_must_agree_or_units_differ(study, keys):
    study.write("bench.py", "import sys; print('t=1 ms' if sys.argv[1] == '1' else 't=1000 us')")
    cases = "{a: {command: '{python} bench.py 1'}, b: {command: '{python} bench.py 2', preload: [json]}}"
    study.configure(f"sweeps: {{a: {{cases: {cases}, repeats: 1, warmup: 0, metrics: {{t: {keys}}}}}}}").measure()
    assert {(row["case"], row["metric"]) for row in study.table() if "wall" in row["metric"]} == {
        ("a", "wall_s"),
        ("b", "forked_wall_s"),
    }


def test_the_history_of_a_fork_beside_fresh_runs_has_its_wall_time(study):
    cases = "{a: {command: '{python} bench.py 1'}, b: {command: '{python} bench.py 2', preload: [json]}}"
    study.configure(f"sweeps: {{a: {{cases: {cases}, repeats: 1, warmup: 0}}}}")
    for text in ("pass", "import json"):
        study.write("bench.py", text)
        study.measure()
    for history in (study.warpsweep("history"), study.warpsweep("history", "--metric", "wall_s")):
        assert ("case=a" in history, "case=b" in history) == (True, True)
    results = Results(study.results)
    charts = history_charts(facts_of(read_outcome(results, results.study()).sweeps[0], {}))
    assert [(chart.name, [mark.line for mark in chart.marks]) for chart in charts] == [
        ("history", ["case=a"] * 2),
        ("history-forked_wall_s", ["case=b"] * 2),
    ]


def test_a_preload_has_the_same_number_in_its_history(study):
    study.configure("""
        defaults: {repeats: 1, warmup: 0}
        sweeps:
          a:
            cases:
              same: {command: "{python} same.py", preload: [json]}
              edited: {command: "{python} edited.py", preload: [csv]}
    """)
    study.write("same.py", "pass")
    for text in ("pass", "import csv"):
        study.write("edited.py", text)
        study.measure()
    history = study.warpsweep("history")
    assert ("case=same" in history, "forked2_wall_s" in history) == (False, True)


def test_a_main_metric_without_its_imports_is_said_to_be(study):
    (sweep,) = outcome_of(study, lambda _: True, "metric: wall_s").sweeps
    assert said(sweep)[-1] == "The wall time leaves out the import of torch: the runs are forks."


def test_two_folders_are_not_compared_in_what_includes_the_imports(study, tmp_path):
    forked, fresh = outcome_of(study, lambda _: True), outcome_of(Study(tmp_path / "other", tmp_path), lambda _: False)
    compared = compare_studies(forked, fresh, 0.05, [])
    assert ({change.after.metric for change in compared.changes}, compared.has_regressed) == ({"step_s"}, False)
    assert [(found.before, found.after) for found in compared.differences] == [
        (["forks after torch"], ["fresh processes"])
    ]
    asked = compare_studies(forked, fresh, 0.05, ["wall_s"])
    assert (asked.changes, asked.has_regressed) == ([], True)


@pytest.mark.parametrize(("modules", "is_compared"), [(["triton", "torch"], True), (["torch"], False)])
def test_nor_are_forks_that_have_left_out_other_imports(study, tmp_path, modules, is_compared):
    before = outcome_of(study, lambda _: True, modules=["torch", "triton"])
    after = outcome_of(Study(tmp_path / "other", tmp_path), lambda _: True, modules=modules)
    compared = compare_studies(before, after, 0.05, ["wall_s"])
    assert (bool(compared.changes), bool(compared.differences)) == (is_compared, not is_compared)


def two_preloads(study, wall_s):
    def runs(point):
        times = {"wall_s": wall_s[point["n"]], "step_s": 0.1}
        return [{"round": turn, "metrics": times, "preloaded": [f"module{point['n']}"]} for turn in range(6)]

    results = plant(study, CONFIG % "metric: wall_s", runs)
    return read_outcome(results, results.study())


def test_a_main_metric_that_has_a_prefix_is_neither_missing_nor_replaced(study):
    (sweep,) = two_preloads(study, {1: 1, 2: 5}).sweeps
    assert said(sweep)[0].startswith("With n=1, the wall time with preload 1 is 1")
    assert "No other setting" not in said(sweep)[0]


def test_a_gate_on_the_wall_time_holds_each_preload_to_its_own(study, tmp_path):
    before, after = two_preloads(study, {1: 1, 2: 5}), two_preloads(Study(tmp_path / "other", tmp_path), {1: 1, 2: 9})
    assert not compare_studies(before, before, 0.05, ["wall_s"]).has_regressed
    compared = compare_studies(before, after, 0.05, ["wall_s"])
    assert {change.after.metric for change in compared.changes} == {"forked1_wall_s", "forked2_wall_s"}
    assert compared.has_regressed


FORMULAS = """metrics: {step_s: {unit: s}, rate: {formula: 1 / wall_s, unit: 1/s}, twice: {formula: 2 * rate, unit: 1/s},
    rest_s: {formula: 9 - startup_s, unit: s}, steps: {formula: 1 / step_s, unit: 1/s}}"""


def test_what_a_formula_derives_from_the_imports_is_not_compared_either(study, tmp_path):
    (sweep,) = outcome_of(study, lambda n: n == 2, FORMULAS).sweeps
    fresh, forked = ({own.metric for own in point.metric_series} for point in sweep.points)
    assert fresh & forked == {"step_s", "steps"}
    assert {"forked_rate", "forked_twice", "forked_rest_s"} < forked
    forked, fresh = (
        outcome_of(Study(tmp_path / str(way), tmp_path), lambda _, way=way: way, FORMULAS) for way in (1, 0)
    )
    assert {change.after.metric for change in compare_studies(forked, fresh, 0.05, []).changes} == {"step_s", "steps"}
    assert compare_studies(forked, fresh, 0.05, ["twice"]).has_regressed


def test_a_fork_beside_fresh_runs_is_held_to_its_bounds(study):
    (sweep,) = outcome_of(study, lambda n: n == 2, "metric: step_s, subject_to: {wall_s: {max: 3}}").sweeps
    assert [bool(point.broken_bounds) for point in sweep.points] == [True, False]


@pytest.mark.parametrize("other", ["[]", "[csv]"])
def test_a_search_does_not_rank_by_what_leaves_out_different_imports(study, other):
    config = """sweeps: {a: {cases: {x: {command: python -c 1, preload: [json]}, y: {command: python -c 2, preload: %s}},
        tune: {over: [case]}, metric: %s, %s}}"""
    assert study.configure(config % (other, "steps", FORMULAS)).plan()
    assert study.configure(config % ("[json]", "twice", FORMULAS)).plan()
    with pytest.raises(InputError, match="their twice leaves out the imports"):
        study.configure(config % (other, "twice", FORMULAS)).plan()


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


def test_a_formula_may_use_the_total_of_its_own_name(study):
    study.configure("sweeps: {s: {command: 'true', metric: t, metrics: {t: {formula: t_total / 2}}}}")
    assert not study.plan().batches[0].members[0].task.goal.includes_imports("t")


def test_only_the_libraries_that_a_workload_preloads_are_named(tmp_path):
    results = real_study("cta-study-forked", tmp_path)
    (sweep,) = read_outcome(results, results.study()).sweeps
    assert {point.preloaded for point in sweep.points} == {("cupy", "scipy.sparse")}
