"""Planted truths, and whether the intervals hold them."""

import numpy as np
import pytest
from support.records import plant

from warpsweep.analysis.estimates import fit_line
from warpsweep.report.build import build_report

XS = [100, 1000, 10_000, 100_000]
NOISES = {
    "normal": lambda random, count: 1 + 0.02 * random.standard_normal(count),
    # Its median is 1 too.
    "skewed": lambda random, count: 0.98 + 0.02 * random.lognormal(0, 1, count),
}


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("runs", [1, 3, 7])
def test_a_lines_intervals_cover(noise, runs):
    random = np.random.default_rng(runs)
    fits = [fit_line(XS, [list((1.9 + 0.0017 * x) * NOISES[noise](random, runs)) for x in XS]) for _ in range(400)]
    fitting = [fit for fit in fits if fit.crossover]
    assert len(fitting) > 0.85 * len(fits)
    for name, truth in (("fixed", 1.9), ("per_unit", 0.0017), ("crossover", 1.9 / 0.0017)):
        assert np.mean([holds(getattr(fit, name), truth) for fit in fitting]) >= 0.92
    assert np.median([fit.crossover.high / fit.crossover.low for fit in fitting]) < (1.5 if runs == 1 else 1.2)


def jittered(value, count=6):
    return [value * (1 + (run - count / 2 + 0.5) / 1000) for run in range(count)]


@pytest.mark.parametrize("cost", [lambda x: 1 + (x / 1000) ** 2, np.log, np.sqrt, lambda x: 1 / x, lambda x: x - 90])
def test_other_shapes_do_not_fit(cost):
    fit = fit_line(XS, [jittered(cost(x)) for x in XS])
    assert (fit.fixed, fit.per_unit, fit.crossover) == (None, None, None)
    assert fit.misfit > 0.1


def test_a_gentle_curve_that_the_runs_show_clearly_is_no_fit():
    random, xs = np.random.default_rng(0), [20, 40, 60, 80, 100]
    fit = fit_line(xs, [list((1 + x**2 / 10_000) * (1 + 0.01 * random.standard_normal(3))) for x in xs])
    assert (fit.crossover, fit.misfit < 0.1) == (None, True)


def test_a_cost_that_falls_a_little_is_no_fit():
    fit = fit_line(XS, [jittered(10 - x / 200_000) for x in XS])
    assert (fit.per_unit, fit.is_falling) == (None, True)


@pytest.mark.parametrize("cost", [lambda x: 2.0, lambda x: x / 1000])
def test_a_cost_that_may_be_zero_gives_no_crossover(cost):
    fit = fit_line(XS, [jittered(cost(x)) for x in XS])
    assert fit.fixed is not None
    assert fit.crossover is None


def scaling(study, grid, runs_of, more=""):
    config = f"sweeps: {{a: {{command: 'true', repeats: 6, grid: {{{grid}}}, {more}}}}}"
    build_report(plant(study, config, runs_of))
    return study.table("sweeps/a/scaling.tsv")


def timed(cost, model=lambda _: None):
    return lambda point: [{"metrics": {"wall_s": seconds}, "model": model(point)} for seconds in jittered(cost(point))]


def test_the_table_and_the_report_give_each_groups_crossover(study):
    costs = {"warm": lambda n: 2 + n / 1000, "cold": lambda n: 20 + n / 1000, "odd": lambda n: n**2}
    rows = scaling(study, "n: [100, 1k, 10k, 100k], x: [warm, cold, odd]", timed(lambda p: costs[p["x"]](p["n"])))
    assert list(rows[0]) == ["sweep", "metric", "x", "axis.x", "quantity", "value", "ci_low", "ci_high"]
    found = {(row["axis.x"], row["quantity"]): float(row["value"]) for row in rows if row["x"] == "n"}
    assert [found["warm", name] for name in ("fixed", "per_unit", "crossover")] == pytest.approx([2, 0.001, 2000])
    assert found["cold", "crossover"] == pytest.approx(20_000)
    assert [quantity for group, quantity in found if group == "odd"] == ["no_fit"]
    assert "20,000" in study.report
    assert "do not fit" in study.report


def test_two_values_give_no_line(study):
    build_report(plant(study, "sweeps: {a: {command: 'true', grid: {n: [1, 2]}}}", timed(lambda point: point["n"])))
    assert not (study.results / "sweeps/a/scaling.tsv").exists()


def test_points_on_different_gpus_share_no_line(study):
    model = {1: "A", 2: "A", 3: "A", 4: "B", 5: "B", 6: "B"}
    runs_of = timed(lambda p: p["n"] + (10 if p["n"] > 3 else 1), lambda p: model[p["n"]])
    rows = scaling(study, "n: [1, 2, 3, 4, 5, 6]", runs_of)
    assert {row["gpu_model"]: round(float(row["value"])) for row in rows if row["quantity"] == "fixed"} == {
        "A": 1,
        "B": 10,
    }


def test_speed_up_and_efficiency(study):
    rows = scaling(
        study, "gpus: [0, 2, 8]", timed(lambda p: {0: 99, 2: 9, 8: 2.5}[p["gpus"]], lambda p: "A" * bool(p["gpus"]))
    )
    assert {(row["gpus"], row["quantity"]): float(row["value"]) for row in rows} == pytest.approx(
        {("2", "speedup"): 1, ("2", "efficiency"): 1, ("8", "speedup"): 3.6, ("8", "efficiency"): 0.9}
    )
    assert "3.60x" in study.report
    assert "not in the same rounds" in study.report
    assert (study.results / "sweeps/a/speedup-gpus.svg").exists()


@pytest.mark.parametrize(
    ("axis", "values", "model", "share"),
    [
        ("mig", ["none", "2g.20gb"], "NVIDIA H100", 2 / 7),
        ("mig", ["none", "1c.2g.12gb"], "NVIDIA A30", 1 / 4),
        ("mps", ["off", "25%"], "NVIDIA H100", 1 / 4),
    ],
)
def test_a_slices_slowdown_against_its_share(study, axis, values, model, share):
    def named(point):
        return f"{model} MIG {point['mig']}" if point.get("mig", "none") != "none" else model

    rows = scaling(study, f"{axis}: {values}", timed(lambda point: 4.6 if point[axis] == values[1] else 1, named))
    assert {row["quantity"]: float(row["value"]) for row in rows} == pytest.approx(
        {"share": share, "slowdown": 4.6, "efficiency": 1 / 4.6 / share}
    )
    assert {(row["x"], row[axis]) for row in rows} == {(axis, values[1])}


def test_effects_compare_each_value_with_the_first(study):
    cost = {"cached": 2, "cold": 7, "forced": 200}
    build_report(
        plant(
            study,
            "sweeps: {a: {command: 'true', grid: {jit: [cached, cold, forced]}}}",
            timed(lambda p: cost[p["jit"]]),
        )
    )
    assert "3.50x" in study.report
    assert ">100x" in study.report
