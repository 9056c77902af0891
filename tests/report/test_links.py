"""Each finding leads to a plot that has its figure, or else to a table that has its points."""

import re

import pytest
from support import planted
from support.findings import facts, statements
from support.records import STUDIES, real_study

from warpsweep.analysis.findings import axes, baselines, best, fleet, scaling, searches
from warpsweep.analysis.findings.traces import profiles, steps
from warpsweep.report.charts import charts_for
from warpsweep.report.findings.links import link_of
from warpsweep.report.tables import tables_for
from warpsweep.report.wording import PARTS

IN_TABLES = {
    "CommonSetting": "points",
    "ErrorCount": "points",
    "Expectations": "points",
    "HostWaits": "traces",
    "LongestKernel": "counters",
    "ModelResult": "models",
    "OnlyResult": "points",
    "Discovery": "evidence",
}


def linked(results):
    """Each finding with its chart, or with its table's name."""
    for name, own in statements(results).items():
        known = facts(results, name)
        charts = charts_for(known, [statement.finding for statement in own])
        tables = [table.name for table in tables_for(known, {}, 100)]
        for statement in own:
            link = link_of(statement, charts, tables)
            yield statement.finding, charts[link.target] if link.kind == "plot" else link.target


def medians(*all_series):
    return [series.summary.median for series in all_series]


def claimed(finding, chart):
    """The values that the plot must have, on its own scale."""

    def change(ratio):
        return ratio.value if chart.level == 1 else 100 * (ratio.value - 1)

    match finding:
        case baselines.BeatsBaseline(gain=gain) | baselines.FrequentWinner(gain=gain):
            return [change(gain.ratio)]
        case baselines.NoneBeatsBaseline(worst=worst) if worst:
            return [change(worst.ratio)]
        case baselines.GroupFinding():
            return [chart.level]
        case axes.AxisEffect() | axes.NoAxisEffect():
            metric = finding.difference.series.metric
            both = [series for point in finding.points for series in point.metric_series if series.metric == metric]
            return medians(finding.difference.series, *both)
        case best.BestPoint(best=result) | best.OnlyResult(result=result):
            return medians(result.series)
        case best.WideRange() | best.NarrowRange():
            return medians(*finding.series)
    return claimed_by_another_rule(finding, chart)


def claimed_by_another_rule(finding, chart):
    match finding:
        case scaling.Speedup():
            return [finding.speedup.value]
        case scaling.SliceSlowdown():
            return [finding.slowdown.value]
        case scaling.Crossover():
            assert finding.crossover in [model.fit.crossover for model in chart.models]
            return medians(finding.series)
        case searches.AxesThatMatter():
            return [own.factor if chart.level else 100 * (own.factor - 1) for own in finding.leaders + finding.others]
        case fleet.SlowGpus():
            return [100 * (slow.contrast.ratio - 1) for slow in finding.slow]
        case fleet.BestModel(model=model, per=per):
            return medians({None: model.series, "watt": model.per_watt, "cost": model.per_cost}[per])
        case steps.LargestCause():
            return [finding.breakdown.parts[finding.part]]
    raise AssertionError(f"What does {type(finding).__name__} claim?")


def check(finding, chart):
    if isinstance(chart, str):
        assert IN_TABLES.get(type(finding).__name__) == chart, finding
    elif isinstance(finding, profiles.LargestPart) and finding.part is None:
        shown = [re.findall(r"\d+", panel) for panel in chart.panels]
        assert [str(value) for _, value in finding.setting.values] in shown
    elif isinstance(finding, profiles.LargestPart):
        assert PARTS[finding.part.name] in {mark.line for mark in chart.marks}
    elif isinstance(finding, searches.Winner):
        # The plot has the rounds that chose it, and the sentence has its fresh runs.
        group = [str(value) for _, value in finding.where.values]
        own = [mark for mark in chart.marks if re.findall(r"\d+", mark.x_label)[: len(group)] == group]
        best = min(own, key=lambda mark: mark.value).x_label
        assert best.endswith(" (winner)")
        assert re.findall(r"\d+", best) == group + [str(value) for _, value in finding.best.setting.values]
    else:
        for value in claimed(finding, chart):
            assert pytest.approx(value) in [mark.value for mark in chart.marks], (finding, chart.name)


@pytest.mark.parametrize("name", sorted(path.name.removesuffix(".tar.gz") for path in STUDIES.glob("*.tar.gz")))
def test_in_a_real_study(tmp_path, name):
    pairs = list(linked(real_study(name, tmp_path)))
    assert pairs
    for pair in pairs:
        check(*pair)


@pytest.mark.parametrize("make", [planted.tuning, planted.halo, lambda study: planted.fleet(study, {("n2", 1): 0.8})])
def test_in_a_planted_study(study, make):
    for pair in linked(make(study)):
        check(*pair)


def test_a_group_beyond_the_plots_room_is_drawn_if_a_finding_names_it(study):
    def seconds(point):
        return 1.5 if (point["n"], point["way"]) == (60, "b") else 1

    results = planted.timed(study, "way: [a, b], n: {from: 1, to: 60, step: 1}", seconds, "x: way", repeats=3)
    ((finding, chart),) = (pair for pair in linked(results) if isinstance(pair[0], axes.AxisEffect))
    assert (str(finding.where), chart.left_out > 0) == ("n=60", True)
    check(finding, chart)


def test_a_fit_along_another_axis_than_the_plots_leads_to_its_table(study):
    grid = "n: [10, 100, 1000, 10000], m: [1, 2, 3]"
    results = planted.timed(study, grid, lambda point: 1 + point["n"] / 1000, "x: m")
    assert {target for finding, target in linked(results) if isinstance(finding, scaling.Crossover)} == {"fixed"}


@pytest.mark.parametrize("name", ["step-parts", "trace-parts"])
def test_a_trace_beyond_the_plots_room_is_drawn_if_a_finding_names_it(tmp_path, monkeypatch, name):
    for module in ("steps", "traces"):
        monkeypatch.setattr(f"warpsweep.report.charts.{module}.MAX_ROWS", 1)
    known = facts(real_study("shipped-config", tmp_path), "query-scaling")
    known.traces.reverse()
    (chart,) = (chart for chart in charts_for(known, steps.of_the_worst_trace(known)) if chart.name == name)
    assert ({mark.x_label for mark in chart.marks}, chart.left_out) == ({"100 queries"}, 3)
