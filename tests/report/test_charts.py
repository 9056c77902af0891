"""Which plots a sweep gets, and what is in them."""

import pytest
from support import planted
from support.findings import facts, found
from support.records import real_study

from warpsweep.analysis.findings.baselines import NoGroupGains
from warpsweep.analysis.findings.finding import Setting
from warpsweep.report.charts import charts_for
from warpsweep.report.drawing.heatmap import heat_figure
from warpsweep.report.sentences import sentence


def test_the_best_of_two_tuned_axes_is_mapped(study):
    results = planted.tuning(study)
    (finding,) = found(results)
    heat = charts_for(facts(results), [finding])[0]
    best = min(heat.marks, key=lambda mark: mark.value)
    assert (heat.name, heat.x_title, heat.rows_title) == (sentence(finding).shown_in, "block", "unroll")
    assert (len(heat.marks), best.x_label, best.line) == (20, "256", "4")


def test_the_traces_of_ranks_are_plotted(study):
    known = facts(planted.halo(study, slow_rank=2))
    charts = {chart.name: chart for chart in charts_for(known)}
    assert [mark.value for mark in charts["mpi-ranks"].marks[:4]] == pytest.approx([0.62, 0.62, 0.02, 0.62])
    parts = [mark.value for mark in charts["trace-parts"].marks if mark.x_label == "exchange_every=1"]
    assert sum(parts) == pytest.approx(known.traces[0].get("traced_s"))
    assert len(charts["timeline"].panels) == 3


@pytest.mark.parametrize(
    ("grid", "more"),
    [
        ("a: {from: 1, to: 9, step: 1}, b: {from: 1, to: 9, step: 1}, c: {from: 1, to: 8, step: 1}", ""),
        ("a: [1, 2, 9], b: [1, 9], c: {from: 1, to: 8, step: 1}", "baseline: {a: 1, b: 1}"),
        (f"a: [{', '.join(f'way{number}' for number in range(50))}, 9], b: 9, c: 8", ""),
    ],
    ids=["panels", "panels of changes", "rows"],
)
def test_a_crowded_plot_keeps_the_winner(study, grid, more):
    results = planted.timed(
        study, grid, lambda point: 1 if (point["a"], point["b"], point["c"]) == (9, 9, 8) else 2, more, repeats=1
    )
    crowded = [chart for chart in charts_for(facts(results)) if chart.left_out]
    assert any(chart.rows_title for chart in crowded) == ("way" not in grid)
    assert crowded
    for chart in crowded:
        winner = {None: 1, 0: -50, 1: 0.5}[chart.level]
        assert min(mark.value for mark in chart.marks) == pytest.approx(winner, rel=0.03)


def test_a_crowded_plot_keeps_a_point_that_a_finding_names(study):
    grid = "a: {from: 1, to: 9, step: 1}, b: {from: 1, to: 9, step: 1}, c: {from: 1, to: 8, step: 1}"
    known = facts(planted.timed(study, grid, lambda point: point["c"], repeats=1))
    finding = NoGroupGains(1, (), "wall_s", Setting(), 0, None, points=(known.sweep.points[-1],))
    (heat,) = (chart for chart in charts_for(known, [finding]) if chart.rows_title)
    assert list(dict.fromkeys(mark.panel for mark in heat.marks)) == [f"c={c}" for c in (1, 2, 3, 4, 5, 8)]


def test_a_switch_that_only_some_loaders_have_makes_no_heat_map(tmp_path):
    charts = charts_for(facts(real_study("all-loaders-interrupted", tmp_path), "loaders"))
    (change,) = (chart for chart in charts if chart.name == "change")
    assert not change.rows_title
    assert {"pread", "prefetch"} <= {mark.x_label.partition(",")[0] for mark in change.marks}


def test_a_heat_map_names_every_column(study):
    ways = [f"a_long_name_{letter}" for letter in "abcdefgh"]
    results = planted.timed(study, f"way: [{', '.join(ways)}], block: [1, 2, 3]", lambda _: 1, repeats=1)
    (heat,) = (chart for chart in charts_for(facts(results)) if chart.rows_title)
    figure = heat_figure(heat, is_narrow=False)
    assert [label.get_text() for label in figure.axes[0].get_xticklabels()] == ways
