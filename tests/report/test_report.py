import re

import pytest
from support.records import STUDIES, plant, real_study

from warpsweep.analysis.dataset import read_outcome
from warpsweep.analysis.findings import facts_of
from warpsweep.report.build import build_report
from warpsweep.report.charts import charts_for
from warpsweep.report.drawing import draw
from warpsweep.report.drawing.scales import wants_log
from warpsweep.report.marks import Chart, Mark
from warpsweep.store.folder import Results


def sweep(grid, more=""):
    return f"sweeps: {{a: {{command: 'true', repeats: 6, grid: {{{grid}}}, {more}}}}}"


def timed(value_of, count=6):
    return lambda params: [{"metrics": {"wall_s": value_of(params) * (1 + run / 100)}} for run in range(count)]


def charts(results):
    outcome = read_outcome(results, results.study()).sweeps[0]
    return charts_for(facts_of(outcome, {}))


def test_runs_on_different_gpu_models_are_never_pooled(study):
    runs = [{"model": model, "metrics": {"wall_s": seconds}} for model, seconds in [("A", 1), ("B", 10)] * 3]
    build_report(plant(study, sweep("n: 1"), lambda _: runs))
    assert [(row["gpu_model"], row["runs"], row["median"], row["ci_low"]) for row in study.table()] == [
        ("A", "3", "1.0", ""),
        ("B", "3", "10.0", ""),
    ]


def test_the_numeric_axis_with_most_values_is_x_and_the_others_are_lines(study):
    results = plant(study, sweep("mode: [a, b], block: [1, 2], n: [1k, 10, 100]"), timed(lambda point: point["n"]))
    (chart,) = charts(results)
    assert chart.x_title == "n"
    assert {mark.line for mark in chart.marks} == {f"mode={mode} block={block}" for mode in "ab" for block in (1, 2)}
    assert {(mark.x, mark.x_label) for mark in chart.marks} == {(10, "10"), (100, "100"), (1000, "1k")}


def test_x_can_be_chosen_and_a_zipped_axis_splits_no_line(study):
    config = sweep("n: [1, 2, 3], size: [1GiB, 2GiB, 8GiB]", "zip: [[n, size]], x: size")
    (chart,) = charts(plant(study, config, timed(lambda point: point["n"])))
    assert [(mark.line, mark.x) for mark in chart.marks] == [("", 2**30), ("", 2**31), ("", 2**33)]


def test_log_axes_only_where_the_values_call_for_one():
    assert [wants_log(values, 8) for values in ([1, 100], [1, 4], [0, 100], [-1, 100])] == [True, False, False, False]


@pytest.mark.parametrize(
    ("grid", "runs_of", "statuses"),
    [
        ("n: [1, 2]", lambda _: [], {"pending"}),
        ("n: 1", timed(lambda _: 1, count=1), {"pending"}),
        ("n: [1, 2]", lambda _: [{"status": "failed", "reason": "Planted."}], {"failed"}),
        ("n: [-5, 0, 1k]", timed(lambda point: point["n"]), {"ok"}),
        ("n: [1, 2]", timed(lambda _: 0), {"ok"}),
        ("n: [1, 2]", timed(lambda point: 1e-200 if point["n"] == 1 else 1e200), {"ok"}),
        ("n: {from: 1, to: 60, step: 1}", timed(lambda point: point["n"]), {"ok"}),
        (", ".join(f"{axis}: [1, 2]" for axis in "abcdef"), timed(lambda point: point["a"]), {"ok"}),
        ("n: [-1, 0, 1], m: [a, '$x^$', 日本語]", timed(lambda point: point["n"]), {"ok"}),
        ("n: [1, 2, 3], m: [1, 2, 3]", timed(lambda _: 0), {"ok"}),
        ("node: [a, b, c], gpu_index: [0, 1]", timed(lambda point: point["gpu_index"]), {"ok"}),
        (f"n: [日本語, '$x^$', _under, {'long' * 60}]", timed(lambda _: 1), {"ok"}),
    ],
    ids=[
        "none",
        "one run",
        "all failed",
        "negative",
        "zero",
        "extreme",
        "60 values",
        "six axes",
        "map",
        "flat map",
        "cards",
        "labels",
    ],
)
def test_a_report_comes_out_of_anything(study, grid, runs_of, statuses):
    build_report(plant(study, sweep(grid), runs_of))
    assert {row["status"] for row in study.table()} == statuses
    assert ("<img" in study.report) == (sum(bool(row["value"]) for row in study.table("sweeps/a/timings.tsv")) > 1)


def reported(study, name):
    build_report(real_study(name, study.folder))
    return study


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(path.name.removesuffix(".tar.gz") for path in STUDIES.iterdir()))
def test_the_records_of_each_real_study_give_a_report(study, name):
    rows = reported(study, name).table()
    statuses = {
        "triton-matmul": {"ok", "infeasible"},
        "all-loaders": {"ok", "pending", "skipped"},
        "all-loaders-interrupted": {"pending", "skipped"},
    }
    assert {row["status"] for row in rows} <= statuses.get(name, {"ok", "skipped"})
    assert {"NVIDIA H200", "NVIDIA H100 80GB HBM3"} & {row["gpu_model"] for row in rows}
    plotted = {plot.parent.name for plot in study.results.glob("sweeps/*/*.svg")}
    assert plotted >= {row["sweep"] for row in rows} - {"memtest"}


def test_the_real_study_shows_start_up_and_kernel_time_against_the_query_count(study):
    real = reported(study, "real-proteins")
    (times,) = [chart for chart in charts(Results(real.results)) if chart.name == "times"]
    for metric in ("start-up", "kernel time"):
        assert [mark.x for mark in times.marks if mark.line == metric] == [100, 1000, 10_000, 100_000]
    assert "score_tiles" in {row["kernel_name"] for row in real.table("sweeps/query-scaling/kernels.tsv")}
    assert "cache: cold is verified" in real.report


def test_the_search_study_gives_the_crossover_and_each_effect(study):
    real = reported(study, "search-study")
    (crossover,) = real.table("sweeps/crossover/scaling.tsv", metric="wall_s", quantity="crossover")
    assert 3000 < float(crossover["ci_low"]) < float(crossover["ci_high"]) < 5000
    shares = real.table("sweeps/slices/scaling.tsv", metric="kernel_s", quantity="share")
    assert [float(row["value"]) for row in shares] == [66 / 132, 32 / 132]
    for point in (
        "empty kernel cache",
        "forced JIT compilation",
        "resident server",
        "MPS",
        "GPU memory budget: 108 MiB",
    ):
        assert f'<td class="prose">{point}</td>' in real.report
    assert 'raises the wall time by a factor of 2.2 <span class="interval">(1.9 to 2.5)</span>' in real.report
    assert "Most of the gap is in compile time." in real.report
    assert "95% beside kernels" in real.report


def real_charts(study, name):
    results = real_study(name, study.folder)
    outcome = read_outcome(results, results.study())
    return {sweep.sweep.name: charts_for(facts_of(sweep, {})) for sweep in outcome.sweeps}


def test_the_tuning_study_is_set_against_1024_without_a_fitted_line_or_a_repeated_plot(study):
    shown = real_charts(study, "cta-study")["cta-tuning"]
    assert [(chart.name, chart.models) for chart in shown] == [
        ("backward_s", []),
        ("change", ()),
        ("backward-parts", ()),
    ]
    build_report(Results(study.results))
    rows = study.table(metric="backward_s", dim="256")
    assert [row["verdict"] for row in rows] == ["same", "", "worse", "worse", "worse"]
    assert "The baseline is segment length 1,024." in study.report
    assert "604.9 µs<small>604.7 to 606.1</small>" in study.report
    assert "0.4883 to 0.4883" not in study.report


def test_loaders_are_coloured_by_cache_and_large_changes_are_factors(study):
    shown = real_charts(study, "loading-study")
    assert [chart.name for chart in shown["kvikio-threads"]] == ["change", "gb_per_s"]
    rates, change = shown["loaders"]
    assert [name for name, _ in rates.references] == ["link", "disk"]
    ratios = {(mark.x_label, mark.line): round(mark.value, 1) for mark in change.marks}
    assert ratios["kvikio, compatibility mode: ON", "warm cache"] == 10.9
    assert ratios["mmap", "cold cache"] == change.level == 1


def test_a_flag_and_a_single_number_get_no_plot_and_an_error_no_fitted_line(study):
    shown = real_charts(study, "fleet")
    assert [chart.name for chart in shown["stream"]] == ["gb_per_s"]
    assert shown["memtest"] == []
    assert not any(chart.models for chart in shown["matmul-batches"])


@pytest.mark.parametrize(
    ("values", "unit", "labels"),
    [
        ((100, 1900), "", ["0", "500", "1,000", "1,500", "2,000"]),
        ((1000, 12_000), "", ["0", "5k", "10k"]),
        ((2**35, 2**37), "B", ["0", "32 GiB", "64 GiB", "96 GiB", "128 GiB"]),
        ((1e6, 1e9), "B", ["1M", "10M", "100M", "1G"]),
        ((20_240_101, 20_240_103), "", ["20,240,101", "20,240,101.5", "20,240,102", "20,240,102.5", "20,240,103"]),
    ],
)
def test_an_axis_has_one_notation(values, unit, labels):
    marks = [Mark("", "", None, name, value) for name, value in zip("ab", values, strict=True)]
    svg = draw(Chart("v", "v", None, "v", unit, marks, 0), "v").svg.decode()
    assert re.findall(r">([0-9][^<]*)</text>", svg) == labels


def test_a_missed_expectation_shows_at_the_top(study):
    build_report(plant(study, sweep("n: [1, 9]", "expect: {wall_s: {max: 5}}"), timed(lambda point: point["n"])))
    assert "1 of them not as expected" in study.report.partition("</header>")[0]


def test_the_finalists_of_several_groups_are_set_against_their_own_winners(study):
    finalists = real_charts(study, "segment-length")["segment-length"][0]
    shown = {mark.x_label.rpartition(": ")[2]: round(mark.value, 1) for mark in finalists.marks[3:]}
    assert (finalists.unit, shown) == ("%", {"512 (winner)": 0, "768": 0.5, "256": 1.0, "1024 (baseline)": 1.4})
