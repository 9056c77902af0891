import shutil

import pytest
from support.records import plant

from warpsweep.analysis.folders import compare_studies
from warpsweep.analysis.outcome import read_outcome
from warpsweep.report.comparison import as_text, conclusion


@pytest.mark.slow
def test_a_slowdown_of_a_real_process_is_a_regression_and_a_repeat_is_none(study):
    # A script's own clock would be a timed test. This one reports a cost with 1% of random noise.
    script = "import random; print('t =', {} * random.uniform(0.99, 1.01))"
    study.configure("sweeps: {s: {command: '{python} -S work.py', metrics: {t: {pattern: 't = (.+)', unit: s}}}}")
    for name, cost in (("a", 1), ("b", 1), ("c", 1.1)):
        study.write("work.py", script.format(cost))
        study.warpsweep("run", "--results", name)
    assert "1 same" in study.warpsweep("compare", "a", "b", "--metric", "t")
    output = study.warpsweep("compare", "a", "c", "--metric", "t", exits=1)
    for said in ("A regression: 1 worse", "file work.py:", "not interleaved"):
        assert said in output
        assert said.rstrip(":") in (study.folder / "c/compare.html").read_text()
    assert "1 better" in study.warpsweep("compare", "c", "a", "--metric", "t")
    study.warpsweep("compare", "a", "c", "--metric", "t", "--threshold", "20%")


def planted(study, name, values, runs_of):
    plant(study, f"sweeps: {{{name}: {{command: 'true', repeats: 6, grid: {{n: {values}}}}}}}", runs_of)
    shutil.move(study.results, study.folder / name)


def steady(model, wall_s=1):
    return [{"model": model, "metrics": {"wall_s": wall_s + run / 1000}} for run in range(6)]


@pytest.mark.parametrize(
    ("after", "unit", "said"),
    [
        ([0] * 7, "GB/s", "1 worse. Worse: bw of s (from 100 GB/s to 0 GB/s)"),
        ([50, 50, 51, 50, 50, 49, 50], "GB/s", "1 worse. Worse: bw of s (from 100 GB/s to 50 GB/s)"),
        ([100, 100, 101, 100, 100, 99, 100], "MB/s", "bw is lost"),
    ],
)
def test_gross_regressions_that_no_plain_ratio_shows(study, after, unit, said):
    sides = []
    for name, values, own_unit in (("a", [100, 100, 101, 100, 100, 99, 100], "GB/s"), ("b", after, unit)):
        config = f"sweeps: {{s: {{command: 'true', metrics: {{bw: {{unit: {own_unit}, better: higher}}}}}}}}"
        results = plant(study, config, lambda _, values=values: [{"metrics": {"bw": value}} for value in values])
        sides.append(read_outcome(results, results.study()))
        shutil.move(study.results, study.folder / name)
    assert conclusion(compare_studies(*sides, 0.05, [])) == f"A regression: {said}."


@pytest.mark.parametrize(
    ("before", "after", "more"),
    [
        ([1.2] * 7, [12.5] * 7, " 1 change beyond 1.05x could not be decided: t of s (from 1.2 ms to 12.5 ms)."),
        ([1.2], [12.5], " 1 change beyond 1.05x could not be decided: t of s (from 1.2 ms to 12.5 ms)."),
        ([0], [12.5], " 1 change beyond 1.05x could not be decided: t of s (from 0 ms to 12.5 ms)."),
        ([-1e300], [12.5], " 1 change beyond 1.05x could not be decided: t of s (from -1e+300 ms to 12.5 ms)."),
        ([12.4], [12.5], ""),
    ],
)
def test_what_could_not_be_decided_is_named(study, before, after, more):
    sides, config = [], f"sweeps: {{s: {{command: 'true', repeats: {len(after)}, metrics: {{t: {{unit: ms}}}}}}}}"
    for name, values in (("a", before), ("b", after)):
        results = plant(study, config, lambda _, values=values: [{"metrics": {"t": value}} for value in values])
        sides.append(read_outcome(results, results.study()))
        shutil.move(study.results, study.folder / name)
    comparison = compare_studies(*sides, 0.05, [])
    assert conclusion(comparison) == f"Nothing could be judged: 1 unclear.{more}"
    assert "12.5 ms" in as_text(comparison).splitlines()[1]
    assert not comparison.has_regressed


def test_points_that_break_appear_or_vanish_and_machines_that_differ(study):
    planted(study, "a", "[1, 2, 3]", lambda _: steady("Old card"))
    failing = [{"status": "failed", "reason": "<b>Planted</b>."}]
    planted(study, "b", "[2, 3, 4]", lambda point: failing.copy() if point["n"] == 3 else steady("New card"))
    planted(study, "c", "[2, 4]", lambda _: steady("Old card", 1.5))
    planted(study, "d", "[9]", lambda _: steady("Old card"))
    output = study.warpsweep("compare", "a", "b", "--html", "page.html", exits=1)
    for said in (
        "Was ok, and is not now (1):\n  b n=3",
        "Only in A (1):\n  a n=1",
        "Only in B (1):\n  b n=4",
        "GPU: Old card -> New card",
    ):
        assert said in output
    assert "&lt;b&gt;Planted" in (study.folder / "page.html").read_text()
    assert "+49.9%" in study.warpsweep("compare", "a", "c", exits=1)
    assert "nothing to compare" in study.warpsweep("compare", "a", "d", exits=2)
    assert "is no results folder" in study.warpsweep("compare", "a", "absent", exits=2)
    assert "Did you mean 'wall_s'" in study.warpsweep("compare", "a", "c", "--metric", "wall", exits=2)
    assert "not a percentage" in study.warpsweep("compare", "a", "c", "--threshold", "0.05", exits=2)
