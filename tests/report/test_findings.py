"""Planted truths, and the findings that they must give, or must not."""

import re
from dataclasses import replace
from random import Random

import pytest
from support import planted
from support.planted import H100, H200, config, timed
from support.records import plant

from warpsweep.analysis.outcome import read_outcome
from warpsweep.model.run import Evidence
from warpsweep.report.charts import charts_for
from warpsweep.report.findings import facts_of, findings_of
from warpsweep.report.problems import group_problems
from warpsweep.report.terminal import describe_sweeps

CLAIM = re.compile(r"as fast|as slow|% faster|% slower|best|lowest|highest|leads|holds up|outweighs|grows|is most of")


def facts(results):
    study = results.study()
    return facts_of(read_outcome(results, study).sweeps[0], study.prices)


def said(results):
    return [finding.text for finding in findings_of(facts(results))]


def numbers(pattern, texts):
    found = re.search(pattern.replace("#", r"([-0-9.,]*[0-9])"), "\n".join(texts))
    assert found, texts
    return [float(one.replace(",", "")) for one in found.groups()]


def test_a_fixed_cost(study):
    texts = said(timed(study, "n: [100, 1k, 10k, 100k]", lambda point: 1.9 + 0.0017 * point["n"], noise=0.01))
    fixed, low, high, crossover, least, most = numbers(
        r"A fixed cost of # s \(# to # s\) outweighs the rest of wall_s below about n=# \(# to #\)", texts
    )
    assert low <= 1.9 <= high
    assert least <= 1.9 / 0.0017 <= most
    assert (fixed, crossover) == pytest.approx((1.9, 1118), rel=0.03)


def test_a_cost_that_is_no_line_gets_only_its_range(study):
    (text,) = said(timed(study, "n: [1, 10, 100]", lambda point: point["n"] ** 2, noise=1e-5))
    assert text.startswith("The medians of wall_s range from 1 s with n=1 to ")


@pytest.mark.parametrize("more", ["baseline: {mode: a}", ""])
def test_a_gain_of_two_percent(study, more):
    texts = said(timed(study, "mode: [a, b, c]", lambda point: 1 / 1.02 if point["mode"] == "b" else 1, more))
    gain, low, high = numbers(r"mode=b.* is #% faster than mode=a in wall_s \(#% to #%\)", texts)
    assert low < 2 < high < low + 1
    assert low < gain < high
    assert not any("mode=c" in text and CLAIM.search(text) for text in texts)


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
    results, random, claims = timed(study, grid, lambda _: 1, more), Random(0), 0
    (sweep,) = read_outcome(results, results.study()).sweeps
    for _ in range(200):
        for point in sweep.points:
            point.metric_series = [
                replace(one, values=[random.gauss(1, 0.02) for _ in one.values]) for one in point.metric_series
            ]
        claims += any(CLAIM.search(finding.text) for finding in findings_of(facts_of(sweep, {})))
    # 5%, and two standard errors.
    assert claims / 200 <= 0.08


def test_two_runs_support_no_comparison(study):
    assert said(timed(study, "mode: [a, b]", lambda point: 1.2 if point["mode"] == "b" else 1, repeats=2)) == []


def test_many_groups_are_summed_up(study):
    grid = "size: [1, 2, 3, 4, 5, 6], block: [a, b]"
    results = timed(
        study, grid, lambda p: p["size"] / (1.1 if p["block"] == "b" and p["size"] > 1 else 1), "baseline: {block: a}"
    )
    (gain,) = numbers(r"block=b leads, and surely beats the baseline, in 5 of 6 groups.* is #% faster", said(results))
    assert gain == pytest.approx(10, abs=0.5)


@pytest.mark.parametrize(
    ("scaling", "seconds", "words"),
    [("strong", 1 / 3.6, "is #x as fast as gpus=1"), ("weak", 8 / 3.6, "does #x .* as much work in a given time")],
)
def test_a_speed_up_and_its_efficiency(study, scaling, seconds, words):
    results = timed(study, f"gpus: [1, 8], scaling: {scaling}", lambda point: seconds if point["gpus"] == 8 else 1)
    assert numbers(f"gpus=8 {words}.*: #% efficiency", said(results)) == pytest.approx([3.6, 45], abs=0.03)


def test_the_best_of_two_tuned_axes_is_named_and_mapped(study):
    found = facts(planted.tuning(study))
    (finding,) = findings_of(found)
    assert finding.text.startswith("block=256 unroll=4 is the best: it is 20.")
    heat = charts_for(found, [finding])[0]
    best = min(heat.marks, key=lambda mark: mark.value)
    assert (heat.name, heat.x_title, heat.rows_title, len(heat.marks)) == (finding.shown_in, "block", "unroll", 20)
    assert (best.x_label, best.line) == ("256", "4")


def test_the_traces_give_the_cause_of_a_gain_and_ncu_its_counters(study):
    texts = said(planted.halo(study))
    assert numbers("exchange_every=15 is the best: it is #x as fast", texts) == pytest.approx([3.42 / 1.18], rel=0.02)
    assert "most of the gap is in MPI calls: from 2.42 s to 180 ms (3,000 calls a rank to 200)" in texts[0]
    assert any("84% in memory. Its occupancy is 47% of a possible 50%, limited by registers." in one for one in texts)
    assert not any("rank" in text for text in texts[1:])


def test_one_slow_rank(study):
    found = facts(planted.halo(study, slow_rank=2))
    texts = [finding.text for finding in findings_of(found)]
    assert numbers("rank # holds up the rest: it spends # ms in MPI calls, and the others # ms", texts) == [2, 20, 620]
    rank, low, high = numbers(r"rank # is .* as slow as the next slowest in compute_s \(#x to #x\)", texts)
    assert (rank, low <= 1.6 <= high) == (2, True)
    charts = {chart.name: chart for chart in charts_for(found)}
    assert [mark.value for mark in charts["mpi-ranks"].marks[:4]] == pytest.approx([0.62, 0.62, 0.02, 0.62])
    parts = [mark.value for mark in charts["trace-parts"].marks if mark.x_label == "exchange_every=1"]
    assert sum(parts) == pytest.approx(found.traces[0].get("traced_s"))
    assert len(charts["timeline"].panels) == 3


@pytest.mark.parametrize(
    ("busy_s", "idle_s", "words"),
    [
        (6.72, 0.28, "the host waits 70% of the time, but the GPU is 96% busy meanwhile: MPS is unlikely to help."),
        (0.7, 6.3, "the host waits 70% of the time, and its work on the GPU fills only 10% of those waits."),
        (0.5, 0.0, None),
    ],
)
def test_a_host_that_waits(study, busy_s, idle_s, words):
    trace = {"nsys.traced_s": 10, "nsys.wait_busy_s": busy_s, "nsys.wait_idle_s": idle_s}
    runs = [{"metrics": {"wall_s": 10}}, {"kind": "nsys", "metrics": trace}]
    texts = said(plant(study, config("n: 1", "profile: [nsys]", 1), lambda _: runs))
    assert texts[1:] == ([f"In the trace, {words}"] if words else [])


def test_evidence_that_no_axis_claims_is_a_finding(study):
    evidence = [
        Evidence(label="path: POSIX", verdict="verified", detail="AUTO used POSIX reads, not GDS."),
        Evidence(label="mode: AUTO", verdict="verified", detail="It is as the config says."),
        Evidence(label="route: DMA", verdict="unverified", detail="There were no counters."),
    ]
    results = plant(
        study, config("mode: AUTO", repeats=1), lambda _: [{"metrics": {"wall_s": 1}, "evidence": evidence}]
    )
    assert said(results)[1:] == ["AUTO used POSIX reads, not GDS."]


@pytest.mark.parametrize("repeats", [6, 1])
def test_a_fleets_slow_card_is_named(study, repeats):
    texts = said(planted.fleet(study, {("n2", 1): 0.85}, repeats=repeats))
    assert texts[0] == "What the config expects fails for 1 of 16 points: node=n2 gpu_index=1."
    assert numbers(f"node=n2 gpu_index=1 is #% slower than its 7 {H100} peers", texts) == pytest.approx([15], abs=1.5)
    assert "Also slow" not in texts[1]


def test_a_sound_fleets_models_side_by_side(study):
    texts = said(planted.fleet(study))
    assert texts[1].startswith("None of 16 cards is shown to be slower than its peers")
    assert numbers(f"{H200} is #% faster than {H100}", texts) == pytest.approx([10], abs=1)
    assert numbers(f"{H200} gives #x .* for each watt", texts) == pytest.approx([1.1 * 700 / 550], rel=0.02)
    assert numbers(f"{H100} gives #x .* for each unit of cost", texts) == pytest.approx([33 / 25 / 1.1], rel=0.02)


def test_no_rate_for_each_watt_where_the_energy_is_mostly_start_up(study):
    results = planted.fleet(study, wall_s=200)
    assert [model.per_watt for model in facts(results).fleet.models] == [None, None]
    assert not any("watt" in text for text in said(results))


def test_the_terminal_has_the_findings(study):
    results = planted.halo(study)
    output = describe_sweeps(read_outcome(results, results.study()).sweeps)
    assert [line.strip() for line in output.partition("\na:\n")[2].splitlines()] == said(results) != []


def test_a_point_that_was_measured_before_a_change_is_stale(study):
    text = "sweeps: {a: {command: 'true {n}', repeats: 1, depends: [input], grid: {n: %s}}}"
    study.write("input", "old")
    plant(study, text % "[1]", lambda _: [{"metrics": {"wall_s": 1}}])
    study.write("input", "newer")
    results = plant(study, text % "[1, 2]", lambda _: [])
    problems = group_problems(read_outcome(results, results.study()).sweeps[0].points)
    assert {one.title: [point.label for point in one.points] for one in problems} == {
        "stale": ["n=1"],
        "pending": ["n=2"],
    }
