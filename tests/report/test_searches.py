"""What the report says and shows of a search."""

import re
from itertools import cycle

import pytest
from matplotlib.figure import Figure
from support.findings import facts, remarks, statements
from support.simulated import simulate

from warpsweep.analysis.findings import remarks as findings_on_runs
from warpsweep.model.manifest import NO_WARM_UP
from warpsweep.report.charts.searches import search_charts
from warpsweep.report.drawing.scales import scale_x
from warpsweep.report.tables.points import points_table
from warpsweep.report.terminal import describe_sweeps
from warpsweep.store.folder import Results


def searched(study, keys, program, warmup=0):
    simulate(study.configure(f"sweeps: {{s: {{command: 'true', repeats: 1, warmup: {warmup}, {keys}}}}}"), program)
    return Results(study.results)


def largest_load(study, loads="{from: 20, to: 1600, step: 20}", warmup=0):
    keys = (
        f"grid: {{load: {loads}}}, tune: {{largest: load}}, subject_to: {{p99: {{max: 50}}}}, metric: rate, "
        "metrics: {rate: {unit: req/s}, p99: {unit: ms, label: p99 latency}}"
    )
    return searched(study, keys, lambda _, load: {"rate": (load, "req/s"), "p99": (load / 3, "ms")}, warmup)


def test_the_largest_load_has_its_latency_and_larger_ones_are_marked(study):
    results = largest_load(study)
    claim = statements(results)["s"][0].sentence.claim
    assert "the bounds is load=140. There, the p99 latency is 46.7 ms (one run), and the rate is 140 req/s" in claim
    status = {row[0].text: row[1].text for row in points_table(facts(results), {}, 100).rows}
    assert (status["140"], status["160"]) == ("ok", "out of bounds")
    broken = list(status.values()).count("out of bounds")
    assert f"{len(status) - broken} ok, {broken} out of bounds" in describe_sweeps([facts(results).sweep])
    loads = [int(load.replace(",", "")) for load in status]
    assert loads == sorted(loads)


@pytest.mark.parametrize("tune", ["{largest: load}", "{}"])
@pytest.mark.parametrize(("worst", "is_near"), [(49, False), (51, True)])
def test_an_answer_whose_interval_crosses_the_bound_says_so(study, tune, worst, is_near):
    latencies = cycle([45, 45, 45, 45, worst])
    keys = f"command: 'true', grid: {{load: [1, 2]}}, tune: {tune}, subject_to: {{ms: {{max: 50}}}}, metric: ms"
    simulate(study.configure(f"sweeps: {{s: {{warmup: 0, {keys}}}}}"), lambda *_, **__: next(latencies))
    claim = statements(Results(study.results))["s"][0].sentence.claim
    assert "within the bounds is load=" in claim
    assert ("For the time, the interval reaches past the bound" in claim) == is_near


@pytest.mark.parametrize(
    ("loads", "scale"), [("{from: 20, to: 1600, step: 20}", "linear"), (str([2**n for n in range(6, 20)]), "log")]
)
def test_the_grid_decides_the_scale_and_not_the_points_that_were_tried(study, loads, scale):
    axes = Figure().add_subplot()
    scale_x(axes, search_charts(facts(largest_load(study, loads)))[0])
    assert axes.get_xscale() == scale


def test_only_the_points_behind_the_answer_are_said_to_lack_a_warm_up(study, monkeypatch):
    monkeypatch.setattr(findings_on_runs, "unwatched", lambda _: [f"There was {NO_WARM_UP}."])
    (points,) = remarks(largest_load(study), findings_on_runs.Unwatched).values()
    assert sorted(points) == ["load=140", "load=160"]


def test_a_winner_that_had_its_warm_up_after_screening_lacks_none(study, monkeypatch):
    monkeypatch.setattr(findings_on_runs, "unwatched", lambda _: [f"There was {NO_WARM_UP}.", "Another cause."])
    found = remarks(largest_load(study, warmup=1), findings_on_runs.Unwatched)
    assert [remark.text for remark in found] == ["Another cause."]


def test_the_axis_that_matters_most_is_named_with_what_was_measured(study):
    keys = "grid: {a: [1, 2, 3, 4, 5, 6], b: [1, 2, 3, 4]}, metric: ms, tune: {budget: 24, confirm: 2}"
    results = searched(study, keys, lambda _, a, b: 2 ** (0.4 * a) * (1 + b / 10))
    assert re.match(
        "The time depends most on a. Averaged over the other axes, the gap between its best and worst values is about "
        r"(3\.9|4\.0)x\. It is about 1\.3x for b",
        statements(results)["s"][1].sentence.text,
    )
    chart = search_charts(facts(results))[-1]
    assert {mark.x_label: mark.value for mark in chart.marks} == pytest.approx({"a": 4, "b": 14 / 11}, rel=0.05)
    assert all(mark.low < mark.value < mark.high for mark in chart.marks)
