"""Findings where the data are few, incomplete or confounded."""

from random import Random

import pytest
from support.planted import H100, H200, config, timed
from support.records import measured, plant

from warpsweep.analysis.outcome import read_outcome
from warpsweep.report.findings import facts_of, findings_of
from warpsweep.report.remarks import remarks_on
from warpsweep.report.verdicts import show_change, show_interval


def sweep_of(results):
    return read_outcome(results, results.study()).sweeps[0]


def said(results):
    return [finding.text for finding in findings_of(facts_of(sweep_of(results), {}))]


def rates(study, grid, rate_of, more="", *, repeats=6, others=lambda _: {}, model=lambda _: H100):
    """A rate of None leaves the point pending."""
    random = Random(0)

    def runs(point):
        values = [] if (rate := rate_of(point)) is None else [rate * random.gauss(1, 1e-5) for _ in range(repeats)]
        metrics = ({"rate": measured(value, unit="GB/s", better="higher")} | others(point) for value in values)
        return [{"round": turn, "model": model(point), "metrics": one} for turn, one in enumerate(metrics)]

    return plant(study, config(grid, more, repeats), runs)


@pytest.mark.parametrize(
    ("cards", "repeats", "words"),
    [
        (2, 1, f"has only 50% of the speed of its {H100} peer in rate, but the runs are too few to be sure."),
        (4, 1, f"has only 50% of the speed of its 3 {H100} peers in rate, but the runs are too few to be sure."),
        (2, 6, f"is 2.00x as slow as its {H100} peer in rate (2.00x to 2.00x)."),
        (
            8,
            1,
            f"is 2.00x as slow as its 7 {H100} peers in rate (2.00x to 2.00x). One bad run could cause that: repeat it.",
        ),
    ],
)
def test_a_card_at_half_speed_is_named_among_few(study, cards, repeats, words):
    grid = f"gpu_index: {list(range(cards))}"
    slow, figure = said(rates(study, grid, lambda p: 300 if p["gpu_index"] == 1 else 600, repeats=repeats))
    assert slow == f"gpu_index=1 {words}"
    assert cards == 8 or figure.startswith(f"{cards} cards of {H100} give 300 to 600 GB/s")


@pytest.mark.parametrize(
    ("grid", "words"),
    [
        ("gpu_index: [0, 1], n: [1, 8]", f"With n=8, 2 cards of {H100} give 3,000 GB/s."),
        ("n: [1, 8], way: [a, b, c]", "rate beyond the cache is 3,000 GB/s over 3 points."),
        ("n: [1, 8, 16, 32]", "rate beyond the cache is highest with n=32: 3,300 GB/s"),
        ("n: [1, 2]", "rate is 5,000 GB/s over 2 points. That data fits in the cache."),
    ],
)
def test_the_headline_is_not_the_caches_rate(study, grid, words):
    results = rates(
        study,
        grid,
        lambda point: {8: 3000, 16: 3100, 32: 3300}.get(point["n"], 5000),
        repeats=1 if grid == "n: [1, 2]" else 6,
        others=lambda point: {"fits_in_cache": int(point["n"] < 8)},
    )
    assert any(text.replace(" (one run each)", "").startswith(words) for text in said(results)[:2]), said(results)


@pytest.mark.parametrize(
    ("speeds", "more", "words"),
    [
        ([1, 2, 3, None], "baseline: {n: 0}", "n=2 is the best of the 3 that have a result: it is 3.00x as fast"),
        ([1, 1, 1, None], "baseline: {n: 0}", "rate stays within 1% of n=0 in each of the 3 that have a result."),
        ([3, 2, 1, None], "baseline: {n: 0}", "No setting of the 3 that have a result is shown to be better than n=0"),
        ([1, 2, 3, None], "", "rate is highest with n=2, of the 3 that have a result: 3 GB/s"),
    ],
)
def test_points_without_a_result_are_not_passed_over(study, speeds, more, words):
    assert said(rates(study, "n: [0, 1, 2, 3]", lambda point: speeds[point["n"]], more))[0].startswith(words)


def test_no_best_is_named_beside_a_better_point_without_a_ratio(study):
    (text,) = said(timed(study, "n: [0, 3, 4]", lambda point: point["n"], "baseline: {n: 4}"))
    assert "best" not in text
    assert text.startswith("n=3 is 33.")
    assert text.endswith("n=0 has a better median, 0 s, but no ratio: a value is not above zero.")


@pytest.mark.parametrize(("more", "start"), [("", ""), (", n: [1, 2]", "With n=2, ")])
def test_the_fastest_of_several_names_comes_first(study, more, start):
    seconds = {"a": 1, "b": 5, "c": 3, "d": 2, "e": 4, "f": 0.6}
    texts = said(timed(study, f"way: [a, b, c, d, e, f]{more}", lambda p: seconds[p["way"]] * p.get("n", 1)))
    assert texts[0].startswith(f"{start}wall_s is lowest with way=f: ")


@pytest.mark.parametrize(("axis", "is_asked"), [("n", False), ("gpu_index", True)])
def test_another_gpu_is_not_credited_to_the_setting(study, axis, is_asked):
    results = rates(
        study,
        f"{axis}: [1, 2, 3]",
        lambda point: point[axis],
        f"baseline: {{{axis}: 1}}",
        model=lambda point: H200 if point[axis] == 3 else H100,
    )
    warned = [
        one.points for one in remarks_on(sweep_of(results)) if f"on {H200}, and its baseline on {H100}" in one.text
    ]
    text = " ".join(said(results))
    assert warned == ([] if is_asked else [["n=3"]])
    assert (f"But {axis}=3 ran on {H200}, and the baseline on {H100}: that may be the cause." in text) != is_asked
    assert ("is the best" in text) == is_asked


@pytest.mark.parametrize(
    ("counts", "words"),
    [([0, 3], "There were errors in 1 of 2 points: n=1."), ([0, None], "There were no errors in 1 of 2 points. The")],
)
def test_a_count_of_errors(study, counts, words):
    def rate(point):
        return None if counts[point["n"]] is None else 1

    texts = said(rates(study, "n: [0, 1]", rate, others=lambda point: {"errors": counts[point["n"]]}))
    assert texts[1].startswith(words)


@pytest.mark.parametrize(("gpus", "end"), [(0, ": 50% efficiency."), (4, ": 50% efficiency."), (2, "test of scaling.")])
def test_only_ranks_that_share_gpus_get_no_efficiency(study, gpus, end):
    results = timed(study, f"ranks: [1, 4], gpus: {gpus}", lambda point: point["ranks"] ** -0.5)
    assert said(results)[0].endswith(end)


def test_a_command_that_asked_for_no_gpu_is_not_said_to_share_the_one_that_is_there(study):
    def runs(point):
        return [{"model": "A", "metrics": {"wall_s": point["ranks"] ** -0.5 * (1 + run / 1000)}} for run in range(3)]

    config = "sweeps: {a: {command: 'true', repeats: 3, grid: {ranks: [1, 4]}}}"
    assert said(plant(study, config, runs))[0].endswith(": 50% efficiency.")


def test_an_interval_has_one_notation():
    assert show_interval((0.497, 0.501)) == "0.497x to 0.501x"
    assert show_change(0.501, (0.497, 0.505)) == "0.501x"
    assert show_interval((0.98, 1.01)) == "-2.0% to +1.0%"


def test_a_card_that_gives_nothing_is_named_and_there_is_no_all_clear(study):
    texts = said(rates(study, "gpu_index: [0, 1, 2]", lambda point: 100 * (point["gpu_index"] != 1)))
    assert texts[0] == "rate was zero or less in a run of gpu_index=1, which cannot be compared with the other cards."
    assert not any("None of" in text for text in texts)


def test_a_point_far_behind_the_best_is_no_tie(study):
    text = said(rates(study, "way: [a, b, c]", lambda point: {"a": 100, "b": 50, "c": 0}[point["way"]]))[0]
    assert text.endswith("Its lead over way=c is not sure.")


def test_names_are_not_ranked_across_amounts_of_work(study):
    done = {("a", 100): 1, ("b", 100): 2, ("c", 1): 3}
    texts = said(rates(study, "way: [a, b, c], n: [1, 100]", lambda point: done.get((point["way"], point["n"]))))
    assert not any("is highest" in text for text in texts)


def test_a_range_over_two_gpu_models_names_them(study):
    results = rates(study, "n: [10, 12]", lambda p: p["n"], repeats=1, model=lambda p: H100 if p["n"] == 10 else H200)
    assert said(results) == [f"rate is 10 to 12 GB/s over 2 points on {H100} and {H200} (one run each)."]
