"""What a search decides, with a function in place of the program."""

import random
import statistics
from collections import Counter

import pytest
from support.simulated import choices, outcome_of, simulate

from warpsweep.analysis.comparisons.folders import compare_studies
from warpsweep.analysis.findings import facts_of, findings_of
from warpsweep.planning.placement import sites
from warpsweep.report.charts.searches import search_charts
from warpsweep.report.drawing.scales import is_zoomed
from warpsweep.report.sentences import sentence


def configure(study, *keys, grid="a: {from: 1, to: 10, step: 1}, b: [1, 2, 3, 4]", repeats=3, metric="ms"):
    lines = [f"grid: {{{grid}}}", f"repeats: {repeats}", "warmup: 0", f"metric: {metric}", *keys]
    study.write("p.sh", "")
    return study.configure("sweeps:\n  s:\n    command: sh p.sh {a}\n" + "".join(f"    {line}\n" for line in lines))


def bowl(_kind, a, b=2, n=0):
    return 100 + 10 * (a - 6 - n) ** 2 + 7 * (b - 2) ** 2


def of_kind(kind, made):
    return [run[1:] for run in made if run[0] == kind]


def winner(study):
    (choice,) = choices(study)
    return choice.winner and tuple(choice.winner.point.params.values())


def findings(study):
    return " ".join(sentence(found).text for found in findings_of(facts_of(outcome_of(study).sweeps[0], {})))


@pytest.mark.parametrize("kill_after", [7, 22, 27])
def test_after_a_kill_it_goes_on_and_repeats_no_run(study, kill_after):
    configure(study, "tune: {budget: 20, confirm: 2}")
    made = simulate(study, bowl, kill_after=kill_after)
    assert outcome_of(study).why_not_a_success()
    assert choices(study)[0].status == "pending"
    made += simulate(study, bowl)
    assert Counter(kind for kind, *_ in made) == {"screen": 20, "confirm": 6, "timed": 3}
    assert len(set(of_kind("screen", made))) == len(outcome_of(study).sweeps[0].points) == 20
    assert (winner(study), outcome_of(study).why_not_a_success()) == ((6, 2), None)


def test_a_larger_budget_extends_it_and_an_edit_starts_it_anew_from_the_old_best(study):
    first = simulate(configure(study, "tune: {budget: 4}"), bowl)
    second = simulate(configure(study, "tune: {budget: 30}"), bowl)
    assert len(set(of_kind("screen", first + second))) == len(of_kind("screen", first + second)) == 30
    assert winner(study) == (6, 2)
    assert not simulate(configure(study, "tune: {budget: 10}"), bowl)
    assert len(of_kind("screen", simulate(study, bowl, force=True))) == 10
    assert (len(outcome_of(study).sweeps[0].points), simulate(study, bowl)) == (10, [])
    study.write("p.sh", "edited")
    screened = of_kind("screen", simulate(study, bowl))
    assert (len(screened), screened[0]) == (10, (6, 2))
    assert "The best setting found is a=6 b=2" in findings(study)


def test_a_site_that_cannot_run_it_keeps_the_answer_of_one_that_could(study, monkeypatch):
    simulate(configure(study, "tune: {}", grid="a: [5, 6, 7]"), bowl)
    monkeypatch.setattr(sites.ThisMachine, "place", lambda *_: sites.Placement("login node", skip_reason="No GPU."))
    for _ in range(2):
        assert (simulate(study, bowl), winner(study)) == ([], (6,))
    study.write("p.sh", "edited")
    assert (simulate(study, bowl), winner(study)) == ([], None)
    assert "There is no winner. No GPU." in findings(study)


def test_a_budget_may_be_a_time(study, monkeypatch):
    now = [0]

    def slow(kind, a, b):
        now[0] += 60
        return bowl(kind, a, b)

    monkeypatch.setattr("warpsweep.runner.search.time", type("Clock", (), {"monotonic": lambda: now[0]}))
    made = simulate(configure(study, "tune: {budget: 10m}"), slow, kill_after=4) + simulate(study, slow)
    assert len(of_kind("screen", made)) == 10


def test_what_a_grid_has_measured_is_not_screened_and_never_gives_the_figure(study):
    simulate(configure(study, grid="a: [5, 6, 7]"), lambda kind, a: bowl(kind, a) / 2)
    made = simulate(configure(study, "tune: {budget: 2, confirm: 2}", grid="a: [1, 2, 3, 5, 6, 7]"), bowl)
    assert len(set(of_kind("screen", made)) - {(5,), (6,), (7,)}) == len(of_kind("screen", made)) == 2
    assert choices(study)[0].winner.series.values == [100] * 3
    assert not study.plan().batches


def test_each_group_has_its_own_winner_and_starts_from_those_of_the_others(study):
    configure(study, "tune: {over: [a], budget: 10, confirm: 2}", grid="n: [0, 2], a: {from: 1, to: 10, step: 1}")
    made = simulate(study, bowl)
    assert [choice.winner.point.params for choice in choices(study)] == [{"n": 0, "a": 6}, {"n": 2, "a": 8}]
    assert (2, 6) in of_kind("screen", made)[10:12]
    assert "must serve all values of n, take a=7. In ms, it loses 10% with n=0 and 10% with n=2" in findings(study)


@pytest.mark.parametrize("stage", ["confirm", "timed"])
@pytest.mark.parametrize("fault", ["failed", {"ms": 1, "mem": 9, "sum": 1}, {"ms": 1, "mem": 1, "sum": 2}])
def test_a_finalist_that_fails_breaks_a_bound_or_disagrees_later_gives_way(study, stage, fault):
    def program(kind, a):
        return fault if a == 1 and kind == stage else {"ms": a, "mem": 1, "sum": 1}

    keys = ("tune: {confirm: 1}", "subject_to: {mem: {max: 5}}", "metrics: {sum: {agree: 0}}")
    simulate(configure(study, *keys, grid="a: [1, 2, 3]"), program)
    assert (winner(study), outcome_of(study).why_not_a_success()) == ((2,), None)
    assert not study.plan().batches


def test_without_a_winner_the_finding_says_why_and_failures_are_tried_again(study):
    simulate(configure(study, "tune: {}", "subject_to: {ms: {max: 90}}", grid="a: [5, 6]"), bowl)
    assert "no winner. No setting that was tried keeps the bounds. In the closest, ms is 100 ms," in findings(study)
    assert outcome_of(study).why_not_a_success()
    simulate(configure(study, "tune: {}", grid="a: [1, 2]"), lambda _, a: "failed" if a == 1 else "infeasible")
    assert "No setting that was tried gives a result." in findings(study)
    assert of_kind("screen", simulate(study, bowl)) == [(1,)]
    assert of_kind("screen", simulate(study, bowl, retry_all=True)) == [(2,)]
    assert winner(study) == (2,)


def test_a_search_that_reads_no_metric_stops_early_and_goes_on_once_that_is_mended(study):
    made = simulate(configure(study, "tune: {budget: 30}", "metrics: {ms: {unit: ms}}"), lambda *_, **__: {"sm": 1})
    assert len(set(of_kind("screen", made))) == 20
    assert "stopped early, since 20 settings failed and none gave a result. No metric 'ms'" in findings(study)
    assert len(of_kind("screen", simulate(study, bowl))) == 30
    assert winner(study) == (6, 2)


def test_crashes_use_the_budget(study):
    tried = set()

    def program(_, a, b):
        tried.add((a, b))
        return bowl(_, a, b) if len(tried) > 22 else "failed"

    simulate(configure(study, "tune: {budget: 24}"), program)
    assert (len(tried), winner(study) is not None) == (24, True)


@pytest.mark.parametrize(("first", "others"), [("infeasible", "infeasible"), (1, "failed")])
def test_failures_do_not_stop_a_search_that_expects_them_or_has_a_result(study, first, others):
    configure(study, "tune: {budget: 24}", "baseline: {a: 1, b: 1}")
    made = simulate(study, lambda _, a, b: first if a == b == 1 else others)
    assert len(set(of_kind("screen", made))) == 24


def test_where_no_value_runs_the_finding_has_the_reason_of_the_smallest(study):
    configure(study, "tune: {largest: a}", grid="a: [1, 2, 3, 4, 5, 6, 7, 8]")
    simulate(study, lambda _, a: "failed" if a == 1 else "infeasible")
    assert "gives a result. It is failed." in findings(study)


def test_a_metric_with_no_direction_ends_the_search_at_once(study):
    made = simulate(configure(study, "tune: {}", metric="score"), lambda *_, **__: {"score": 1})
    assert len(made) == 1
    assert "whether a lower or a higher 'score' is better" in findings(study)


@pytest.mark.parametrize("limit", [0, 1, 200, 511, 512])
def test_bisection_over_512_values_tries_15_or_fewer(study, limit):
    configure(study, "tune: {largest: a}", grid="a: {from: 1, to: 512, step: 1}")
    made = simulate(study, lambda _, a: a if a <= limit else "infeasible", kill_after=5)
    made += simulate(study, lambda _, a: a if a <= limit else "infeasible")
    assert winner(study) == ((limit,) if limit else None)
    assert len({a for _, a in made}) <= 15
    assert of_kind("timed", made) == [(limit,)] * 3 * bool(limit)
    assert not study.plan().batches


@pytest.mark.parametrize(
    ("keys", "crashes", "largest", "said"),
    [
        (["infeasible: memory"], 40, 56, "The next one, a=64, cannot run"),
        (["infeasible: memory"], 56, 48, "may be higher, though below a=64"),
        ([], 40, 32, "The next one, a=40, fails: It is failed."),
    ],
)
def test_only_what_infeasible_describes_is_the_limit(study, keys, crashes, largest, said):
    configure(study, "tune: {largest: a}", *keys, grid="a: {from: 16, to: 64, step: 8}")
    simulate(study, lambda _, a: "failed" if a == crashes else "infeasible" if a > 56 else a)
    assert winner(study) == (largest,)
    assert said in findings(study)
    assert ("may be higher" in findings(study)) == ("setting found that runs" in findings(study)) == (crashes == 56)
    assert outcome_of(study).why_not_a_success() is None
    rows = [point.params["a"] for point in outcome_of(study).sweeps[0].points]
    assert rows == sorted(rows)
    (chart,) = search_charts(facts_of(outcome_of(study).sweeps[0], {}))
    assert (chart.marks[-1].x, chart.limit) == (largest, (64, "64") if keys else (40, "40"))


@pytest.mark.parametrize("wrong", ["failed", 1000, 1])
def test_one_misleading_run_does_not_move_the_largest_value(study, wrong):
    configure(study, "tune: {largest: a}", "subject_to: {ms: {max: 40}}", grid="a: {from: 1, to: 64, step: 1}")
    simulate(study, lambda kind, a: wrong if kind == "screen" and a == (48 if wrong == 1 else 32) else a)
    assert winner(study) == (40,)


def test_in_a_grid_a_point_that_breaks_a_bound_or_disagrees_cannot_win(study):
    def program(_, a):
        return "infeasible" if a == 5 else {"ms": a, "mem": 10 - a, "sum": 1 + (a == 2)}

    keys = ("baseline: {a: 4}", "subject_to: {mem: {max: 8}}")
    simulate(configure(study, *keys, grid="a: [1, 3, 4, 5]"), program)
    assert (winner(study), outcome_of(study).why_not_a_success()) == ((3,), None)
    assert "1 of 3 settings breaks the bounds, and so cannot be the best: a=1." in findings(study)
    made = simulate(configure(study, *keys, "metrics: {sum: {agree: 1%}}", grid="a: [1, 2, 3, 4, 5]"), program)
    assert {a for _, a in made} == {2, 4}
    assert [point.status for point in outcome_of(study).sweeps[0].points] == ["ok", "invalid", "ok", "ok", "infeasible"]
    assert winner(study) == (3,)


@pytest.mark.parametrize("grid", ["n: [1, 2], a: [1, 2, 3]", "n: [1, 2, 3], a: [1, 2, 3]"])
def test_without_a_baseline_answers_are_compared_within_each_problem(study, grid):
    configure(study, "metrics: {sum: {agree: 0}}", grid=grid, repeats=1)
    simulate(study, lambda _, n, a: {"ms": a, "sum": 7 if (n, a) == (2, 3) else n})
    assert [point.label for point in outcome_of(study).sweeps[0].points if point.status != "ok"] == ["n=2 a=3"]
    assert "The values of sum differ along n, as those of different problems do" in findings(study)


@pytest.mark.parametrize(("sums", "invalid"), [([1, 2, 3], []), ([1, 1, 3], [2])])
def test_an_only_axis_is_a_setting_if_most_answers_agree_also_when_zipped(study, sums, invalid):
    configure(study, "metrics: {sum: {agree: 0}}", "zip: [[a, b]]", grid="a: [0, 1, 2], b: [4, 5, 6]", repeats=1)
    simulate(study, lambda _, a, b: {"ms": b, "sum": sums[a]})
    assert [point.params["a"] for point in outcome_of(study).sweeps[0].points if point.status != "ok"] == invalid
    assert ("'agree' is not checked" in findings(study)) == (not invalid)


def in_ms_or_s(_kind, a):
    return {"t": [(1.2, "s"), (900, "ms"), (1.5, "s")][a], "total": [(2, "s"), (2000, "ms"), (2, "s")][a]}


@pytest.mark.parametrize("choice", ["tune: {}", "baseline: {a: 0}"])
def test_settings_that_report_in_different_units_are_ranked_in_one(study, choice):
    simulate(configure(study, choice, "metrics: {total: {agree: 0}}", grid="a: [0, 1, 2]", metric="t"), in_ms_or_s)
    assert (winner(study), outcome_of(study).why_not_a_success()) == ((1,), None)
    if choice.startswith("tune"):
        assert [own.series.summary.median for own, _ in choices(study)[0].finalists] == [900, 1200, 1500]


@pytest.mark.parametrize("choice", ["tune: {}", "baseline: {a: 0}"])
def test_a_bound_without_a_unit_lets_nothing_win_where_units_vary(study, choice):
    simulate(configure(study, choice, "subject_to: {t: {max: 1000}}", grid="a: [0, 1, 2]", metric="t"), in_ms_or_s)
    assert winner(study) is None
    assert "the metric a" in findings(study)


def test_a_search_stops_at_units_that_do_not_convert(study):
    configure(study, "tune: {}", grid="a: [0, 1]", metric="t")
    assert len(simulate(study, lambda _, a: {"t": (5, ["s", "GB/s"][a])})) == 2
    assert choices(study)[0].why_none == "The runs report 't' in GB/s and in s. Give the metric a 'unit'."


def test_each_groups_winner_comes_before_the_remarks_on_all(study):
    simulate(configure(study, "tune: {over: [a], confirm: 1}", grid="n: [0, 1], a: [6, 7]"), bowl)
    text = findings(study)
    assert text.index("With n=1") < text.index("If one setting must serve all values of n")


@pytest.mark.slow
@pytest.mark.parametrize("gap", [0, 0.03])
def test_with_5_percent_noise_the_winners_figure_is_unbiased_and_its_interval_covers(study, gap):
    grid = "n: {from: 1, to: 100, step: 1}, a: {from: 1, to: 8, step: 1}"
    configure(study, "tune: {over: [a], confirm: 3}", grid=grid, repeats=6)
    noise = {}

    def program(kind, n, a):
        # Seeded by the run, since a job shuffles its rounds by its id.
        own = noise.setdefault((kind, n, a), random.Random(f"{kind} {n} {a}"))
        return (1 + gap * a) * own.gauss(1, 0.05)

    simulate(study, program)
    found = [(choice, 1 + gap * choice.winner.point.params["a"]) for choice in choices(study)]
    figures = [(choice.winner.series.summary, truth) for choice, truth in found]
    assert abs(statistics.fmean(summary.median / truth - 1 for summary, truth in figures)) < 0.01
    assert sum(summary.ci_low <= truth <= summary.ci_high for summary, truth in figures) >= 93
    # The runs that chose the winner would have flattered it.
    screened = (choice.search.ranking[0] for choice, _ in found)
    assert statistics.fmean(trial.screening.cost / (1 + gap * trial.point.params["a"]) for trial in screened) < 0.97
    assert gap or sum(len(choice.ties) == 2 for choice, _ in found) >= 93


def test_for_compare_a_point_that_becomes_infeasible_is_a_regression(study):
    simulate(configure(study, grid="a: [1]"), bowl)
    before = outcome_of(study)
    study.write("p.sh", "edited")
    simulate(study, lambda *_, **__: "infeasible")
    assert compare_studies(before, outcome_of(study), 0.05, []).has_regressed


def test_a_kill_in_the_last_round_leaves_neither_the_winner_nor_the_baseline_short(study):
    configure(study, "tune: {confirm: 1}", "baseline: {a: 4}", grid="a: [4, 6]")
    made = simulate(study, bowl, kill_after=2 + 6 + 5) + simulate(study, bowl)
    assert Counter(of_kind("timed", made)).keys() == {(4,), (6,)}
    assert [point.status for point in outcome_of(study).sweeps[0].points] == ["ok", "ok"]
    assert choices(study)[0].against_baseline.ratio == pytest.approx(100 / 140)


@pytest.mark.parametrize(
    ("baseline", "drawn", "note"), [(900, 3, "The baseline is off the axis, at 900 ms."), (112, 4, "")]
)
def test_a_far_baseline_does_not_squeeze_the_finalists(study, baseline, drawn, note):
    configure(study, "tune: {confirm: 3}", "baseline: {a: 9}", grid="a: [1, 2, 3, 9]")
    simulate(study, lambda _, a: baseline if a == 9 else 100 + 3 * a)
    chart = search_charts(facts_of(outcome_of(study).sweeps[0], {}))[0]
    assert (len(chart.marks), chart.note, is_zoomed(chart)) == (drawn, note, True)
