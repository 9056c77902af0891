"""Real runs of a script whose metric is planted: `cost`, drifting by 3% a round, with `noise` of its own."""

import re

import numpy as np
import pytest
from support.records import plant

from warpsweep.analysis.comparisons.baseline import best_of, compare_with_baselines, groups_of
from warpsweep.analysis.dataset import read_outcome
from warpsweep.errors import InputError

PROGRAM = """
    count=$(cat "count-$1-$2" 2>/dev/null || echo 0); echo $((count + 1)) > "count-$1-$2"
    echo "$1" >> order
    awk -v cost="$1" -v noise="$2" -v n="$count" 'BEGIN { print "t=" cost * (1 + 0.03 * n) * (1 + noise * sin(7 * n * cost)) }'
"""


def configure(study, costs, more="", noise=0.001):
    study.write("cost.sh", PROGRAM)
    return study.configure(f"""
        sweeps:
          s:
            command: "sh cost.sh {{cost}} {{noise}}"
            grid: {{cost: {costs}, noise: {noise}}}
            metrics: {{t: {{pattern: 't=(\\S+)', unit: s}}}}
            warmup: 0
            {more}
    """)


def column(study, name, **where):
    return {row["cost"]: row[name] for row in study.table(metric="t", **where)}


def test_verdicts_see_through_drift_and_a_new_point_brings_its_baseline(study):
    output = configure(
        study, "[1000, 980, 981, 1002, 1100]", "baseline: {cost: 1k}\n            points_per_job: 2"
    ).run()
    assert column(study, "verdict") == {"1000": "", "980": "better", "981": "better", "1002": "same", "1100": "worse"}
    low, ratio, high = (float(column(study, name)["980"]) for name in ("ratio_low", "ratio", "ratio_high"))
    assert 0.978 < low < ratio < high < 0.982
    assert set(column(study, "paired").values()) == {"", "true"}
    for text in (output, study.report):
        (cut,) = re.findall(r"The best setting is cost=980\. It cuts t by ([\d.]+)% ", text)
        assert float(cut) == pytest.approx(100 * (1 - ratio), abs=0.051)
        assert ", compared with cost=1000. It ties with cost=981." in text
    assert "a drift in t from run to run" in study.report

    (study.folder / "count-900-0.001").write_text("7")
    configure(study, "[1000, 980, 900]", "baseline: {cost: 1k}").run()
    # The baseline has drifted by a fifth since its first runs, so they are not pooled with its new ones.
    assert column(study, "runs") == {"1000": "7", "980": "7", "900": "7"}
    assert len(study.table("sweeps/s/timings.tsv", cost="1000", metric="t", warmup="false")) == 14
    assert "Something changed between the earlier and the later runs of cost=1k" in study.report
    assert float(column(study, "ratio")["980"]) == ratio
    assert [sorted(study.lines("order")[start : start + 2]) for start in range(35, 49, 2)] == [["1000", "900"]] * 7
    assert float(column(study, "ratio")["900"]) == pytest.approx(0.9, abs=0.002)
    assert study.plan().batches == []


def test_adaptive_repeats_end_when_a_group_is_precise_or_at_their_limit(study):
    more = "baseline: {cost: 1000}\n            repeats: {min: 4, max: 12, precision: PRECISION}"
    configure(study, "[1000, 980, 1100]", more.replace("PRECISION", "1%"), noise="[0.001, 0.2]").run()
    assert set(column(study, "runs", noise="0.001").values()) == {"4"}
    assert set(column(study, "runs", noise="0.2").values()) == {"12"}
    assert column(study, "verdict", noise="0.2")["980"] == "unclear"
    assert "runs would decide it" in study.report
    assert "before the precision of 1%" in study.report
    for precision, points in (("1%", 0), ("5%", 0), ("0.01%", 3)):
        plan = configure(study, "[1000, 980, 1100]", more.replace("PRECISION", precision), noise="[0.001, 0.2]").plan()
        assert sum(len(batch.members) for batch in plan.batches) == points


def test_a_point_without_a_baseline_ends_by_its_median_or_its_budget(study):
    study.configure("""
        sweeps:
          steady: {shell: "echo v=5", metrics: {v: 'v=(.+)'}, repeats: {max: 30}}
          slow: {command: "sleep 0.1", repeats: {min: 3, max: 30, precision: 0.001%, budget: 1ms}}
    """).run()
    assert {row["sweep"]: row["runs"] for row in study.table(metric="wall_s")} == {"steady": "7", "slow": "3"}


def test_runs_that_two_adaptive_sweeps_share_end_for_both(study):
    study.configure("""
        sweeps:
          a: &same {shell: "echo v=5 w=6", metrics: {v: 'v=(.)', w: 'w=(.)'}, repeats: {max: 12}}
          b: {<<: *same, metric: w, repeats: {max: 9, precision: 0.1%}}
    """).run()
    assert {(row["status"], row["runs"]) for row in study.table()} == {("ok", "7")}


def best_among(study, name, settings, runs_of):
    study.results = study.folder / name
    results = plant(study, f"sweeps: {{s: {{command: 'true', grid: {settings}, baseline: {{n: 0}}}}}}", runs_of)
    (sweep,) = read_outcome(results, results.study()).sweeps
    return [best_of(group, 0.01) for group in groups_of(compare_with_baselines(sweep), "wall_s")]


def test_an_equal_setting_is_rarely_left_out_of_the_ties(study):
    random = np.random.default_rng(0)

    def runs_of(_):
        return [{"round": turn, "metrics": {"wall_s": 1 + 0.03 * random.standard_normal()}} for turn in range(7)]

    found = [best_among(study, str(trial), "{n: {from: 0, to: 9, step: 1}}", runs_of)[0] for trial in range(60)]
    assert sum(len(best.ties) < 9 for best in found) <= 3


def test_drift_between_jobs_breaks_no_tie(study):
    random = np.random.default_rng(0)
    rounds = {0: range(14), 1: range(7), 2: range(7, 14)}

    def runs_of(point):
        costs = ((turn, (0.9 if point["n"] else 1) * (0.95 if turn >= 7 else 1)) for turn in rounds[point["n"]])
        return [
            {"round": turn, "metrics": {"wall_s": cost * (1 + 0.002 * random.standard_normal())}}
            for turn, cost in costs
        ]

    (best,) = best_among(study, "results", "{n: [0, 1, 2]}", runs_of)
    assert {comparison.point.label for comparison in (best.winner, *best.ties)} == {"n=1", "n=2"}


def baselines(study, sweep):
    (planned,) = study.configure(f"sweeps:\n  s:\n    {sweep}").plan().study.sweeps
    labels = {point.id: planned.label(point) for point in planned.points}
    return {planned.label(point): labels.get(point.baseline) for point in planned.points}


def test_a_baseline_is_found_across_cases_zips_and_excludes(study):
    assert baselines(study, "{cases: {a: 'true', b: {command: 'false', params: {k: 1}}}, baseline: {case: a}}") == {
        "case=a": "case=a",
        "case=b k=1": "case=a",
    }
    zipped = "{command: 'true', grid: {n: [1, 2], m: [3, 4], d: [5, 6]}, zip: [n, m], exclude: {n: 1, d: 6}, baseline: {n: 1}}"
    assert baselines(study, zipped) == {"n=1 m=3 d=5": "n=1 m=3 d=5", "n=2 m=4 d=5": "n=1 m=3 d=5", "n=2 m=4 d=6": None}


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("baseline: {n: 3}", "line 5: sweeps.s.baseline: this matches no point"),
        ("baseline: {nn: 1}", "'nn' is not an axis of this sweep"),
        ("baseline: {m: 1}", "matches every point"),
        ("tolerance: 0.01", "line 5: .* not a percentage"),
        ("repeats: {min: 9, max: 4}", "line 5: .*'min' is above 'max'"),
        ("repeats: {precison: 1%}", "Did you mean 'precision'"),
        ("repeats: 0", "line 5: sweeps.s.repeats: '0' is not allowed"),
    ],
)
def test_mistakes(study, setting, message):
    with pytest.raises(InputError, match=message):
        study.configure(f"sweeps:\n  s:\n    command: 'true'\n    grid: {{n: [1, 2], m: 1}}\n    {setting}\n").plan()


def test_rounded_values_are_judged_by_their_last_digit(study):
    printed = {1: 0.5, 2: 5.0, 3: 0.6, 4: 0.2}
    text = "sweeps: {a: {command: 'true', grid: {n: [1, 2, 3, 4]}, baseline: {n: 1}, metrics: {t: {unit: s}}}}"
    results = plant(study, text, lambda p: [{"round": turn, "metrics": {"t": printed[p["n"]]}} for turn in range(7)])
    (sweep,) = read_outcome(results, results.study()).sweeps
    assert [comparison.verdict for comparison in compare_with_baselines(sweep)] == [None, "worse", "unclear", "better"]
