import re
import shutil

import pytest
from support.records import measured, plant

from warpsweep.analysis.comparisons.folders import compare_studies
from warpsweep.analysis.dataset import read_outcome
from warpsweep.cli.compare import compare_folders
from warpsweep.errors import InputError
from warpsweep.model.measurement import PatternMatch
from warpsweep.report.comparison import conclusion


@pytest.mark.slow
def test_a_slowdown_of_a_real_process_is_a_regression_and_a_repeat_is_none(study):
    # A script's own clock would be a timed test. This one reports a cost with 1% of noise, seeded by the run's number.
    script = """
        import random
        with open("../runs", "a") as runs:
            print(file=runs)
            print("t =", {} * random.Random(runs.tell()).uniform(0.99, 1.01))
    """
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
        ([0] * 7, "GB/s", "1 worse. In s, bw fell from 100 GB/s to 0 GB/s"),
        ([50, 50, 51, 50, 50, 49, 50], "GB/s", "1 worse. In s, bw fell from 100 GB/s to 50 GB/s"),
        ([100, 100, 101, 100, 100, 99, 100], "MB/s", "1 worse. In s, bw fell from 100,000 MB/s to 100 MB/s"),
        ([100, 100, 101, 100, 100, 99, 100], "TFLOP/s", "bw is lost"),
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


def gate(study):
    """The exit code of `compare a b`."""
    try:
        compare_folders(study.folder / "a", study.folder / "b", "5%", [], None)
    except InputError:
        return 2
    except SystemExit as error:
        return error.code
    return 0


def side(study, name, config, runs_of):
    plant(study, config, runs_of)
    shutil.move(study.results, study.folder / name)


def runs(values, **fields):
    return [{"metrics": {"t": value}, **fields} for value in values]


def near(value, count=7):
    return [value * (1 + run / 3000) for run in range(1, count + 1)]


@pytest.mark.parametrize(
    ("before", "after", "unit", "code", "said"),
    [
        ([0.5] * 7, [5.0] * 7, "s", 1, "1 worse"),
        ([5.0] * 7, [0.5] * 7, "s", 0, "1 better"),
        ([0.5] * 3, [0.7] * 3, "s", 1, "1 worse"),
        ([0.5] * 7, [0.6] * 7, "s", 0, "too few digits"),
        ([0.5] * 7, [0.5] * 7, "s", 0, "too few digits"),
        ([125] * 7, [126] * 7, "s", 0, "1 same"),
        ([measured(1200, resolution=100)] * 7, [measured(1300, resolution=100)] * 7, "s", 0, "too few digits"),
        ([1.5] * 7, [3.5] * 6 + [900], "s", 1, "1 worse"),
        ([0] * 7, [12.5] * 7, "s", 1, "1 worse"),
        ([0, 0.1, 0, 0, 0.1, 0.1, 0], near(5), "s", 1, "1 worse"),
        (near(-20), near(-10), "s", 1, "1 worse"),
        ([-1e300] * 7, [1e300] * 7, "s", 1, "1 worse"),
        ([0] * 7, [0] * 7, "s", 0, "1 unclear"),
        (near(900), near(300), "widgets", 1, "In s, t fell from 901.2 widgets to 300.4 widgets. Without a 'better'"),
        (near(300), near(900), "widgets", 1, "1 changed"),
        (near(300), near(301), "widgets", 0, "1 same"),
        ([1.2], [12.5], "s", 2, "could not be decided. In s, t went from 1.2 s to 12.5 s."),
        ([12.4, 12.5], [12.5, 12.4], "s", 2, "Nothing could be judged"),
        ([1, 2, 9], [3, 8, 20], "s", 2, "could not be decided"),
        ([3, 8, 20], [1, 2, 9], "s", 0, "could not be decided"),
    ],
)
def test_the_gates_exit_code(study, capsys, before, after, unit, code, said):
    config = f"sweeps: {{s: {{command: 'true', repeats: {len(after)}, metrics: {{t: {{unit: {unit}}}}}}}}}"
    side(study, "a", config, lambda _: runs(before))
    side(study, "b", config, lambda _: runs(after))
    assert gate(study) == code
    assert re.search(said, capsys.readouterr().out)


@pytest.mark.parametrize(("value", "unit", "code"), [(2.701, "s", 1), (0.901, "s", 0), (901, "MB", 1)])
def test_a_metric_without_a_unit_is_compared_in_the_printed_ones(study, value, unit, code):
    config = "sweeps: {s: {command: 'true', metrics: {t: {pattern: 'took (.+)', better: lower}}}}"
    for name, match in (("a", PatternMatch(value=901, unit="ms")), ("b", PatternMatch(value=value, unit=unit))):
        side(study, name, config, lambda _, match=match: [{"matches": {"took (.+)": [match]}}] * 7)
    assert gate(study) == code


def sweep(name, command="true", setup="true"):
    return f"{name}: {{command: '{command}', setup: ['{setup}'], metrics: {{t: {{unit: s}}}}}}"


@pytest.mark.parametrize(
    "later",
    [
        [sweep("x"), sweep("y", setup="cd .")],
        [sweep("x"), sweep("y", setup="cd ./.")],
        [sweep("p"), sweep("q", setup="cd ./.")],
        [sweep("x"), sweep("y", command="true --new-flag")],
    ],
)
def test_every_sweep_is_judged_whatever_its_ids(study, capsys, later):
    earlier = [sweep("x"), sweep("y", setup="cd .")]
    for name, sweeps, costs in (("a", earlier, [10, 20]), ("b", later, [10, 60])):
        side(study, name, f"sweeps: {{{', '.join(sweeps)}}}", lambda _, costs=costs: runs(near(costs.pop(0))))
    assert gate(study) == 1
    assert "A regression: 1 worse, 1 same." in capsys.readouterr().out


def test_runs_that_two_sweeps_share_count_once(study, capsys):
    for name in "ab":
        side(study, name, f"sweeps: {{{sweep('x')}, {sweep('y')}}}", lambda _: runs(near(10)))
    assert gate(study) == 0
    assert "shown: 1 same." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param(runs(near(10, 5)), runs(near(30)), id="A lacks some of its runs"),
        pytest.param(
            runs(near(10), model="Old"),
            runs(near(10), model="Old") + runs(near(30, 3), model="New"),
            id="B is slow on its second GPU model",
        ),
        pytest.param(
            [{"metrics": {"t": value, "p99_s": value}} for value in near(10)],
            [{"metrics": {"t": value, "p99_s": 3 * value}} for value in near(10)],
            id="not the main metric",
        ),
    ],
)
def test_a_slowdown_in_any_runs_is_a_regression(study, capsys, before, after):
    side(study, "a", f"sweeps: {{{sweep('x')}}}", lambda _: before)
    side(study, "b", f"sweeps: {{{sweep('x')}}}", lambda _: after)
    assert gate(study) == 1
    assert "1 worse" in capsys.readouterr().out


def test_points_that_break_appear_or_vanish_and_machines_that_differ(study):
    planted(study, "a", "[1, 2, 3]", lambda _: steady("Old GPU"))
    failing = [{"status": "failed", "reason": "<b>Planted</b>."}]
    planted(study, "b", "[2, 3, 4]", lambda point: failing.copy() if point["n"] == 3 else steady("New GPU"))
    planted(study, "c", "[2, 4]", lambda _: steady("Old GPU", 1.5))
    planted(study, "d", "[9]", lambda _: steady("Old GPU"))
    output = study.warpsweep("compare", "a", "b", "--html", "page.html", exits=1)
    for said in (
        "Was ok, and is not now (1):\n  b n=3",
        "Only in A (1):\n  a n=1",
        "Only in B (1):\n  b n=4",
        "GPU: Old GPU -> New GPU",
    ):
        assert said in output
    assert "&lt;b&gt;Planted" in (study.folder / "page.html").read_text()
    assert "+49.9%" in study.warpsweep("compare", "a", "c", exits=1)
    assert "nothing to compare" in study.warpsweep("compare", "a", "d", exits=2)
    assert "is no results folder" in study.warpsweep("compare", "a", "absent", exits=2)
    assert "Did you mean 'wall_s'" in study.warpsweep("compare", "a", "c", "--metric", "wall", exits=2)
    assert "not a percentage" in study.warpsweep("compare", "a", "c", "--threshold", "0.05", exits=2)


def test_another_take_of_the_same_samples_is_no_regression(study, capsys):
    config = "sweeps: {s: {command: seq 1000 1000 9000, repeats: 3, warmup: 0, metrics: {t: {unit: s, %s}}}}"
    study.configure(config % "pattern: '^(.+)$', take: median").measure()
    shutil.copytree(study.results, study.folder / "a")
    study.configure(config % "pattern: '^(.*0)$', take: max").measure()
    assert study.table(metric="t")[0]["median"] == "9000.0"
    compare_folders(study.folder / "a", study.results, "5%", ["t"], None)
    said = capsys.readouterr().out
    assert "1 same" in said
    assert "the definition of t" in said


@pytest.mark.parametrize("as_markdown", [False, True])
@pytest.mark.parametrize(("largest", "shown"), [(1.9, ["+90.0%", "+45.7%"]), (3, ["3.00x", "1.46x"])])
def test_the_worst_change_is_first_and_all_have_one_form(study, capsys, largest, shown, as_markdown):
    config = "sweeps: {s: {command: 'true', grid: {n: [1, 2]}, metrics: {t: {unit: s}}}}"
    side(study, "a", config, lambda _: runs(near(1)))
    side(study, "b", config, lambda point: runs(near(1.457 if point["n"] == 1 else largest)))
    with pytest.raises(SystemExit):
        compare_folders(study.folder / "a", study.folder / "b", "5%", [], None, as_markdown=as_markdown)
    rows = [line for line in capsys.readouterr().out.splitlines() if re.match(r"(\| )?s n=", line)]
    changes = [re.findall(r"[-+\d.]+[x%]", row) for row in rows]
    assert [row[0] for row in changes] == shown
    assert len({change[-1] for row in changes for change in row}) == 1


def test_the_page_is_written_even_if_the_pipe_is_closed(study, monkeypatch):
    def closed(*_, **__):
        raise BrokenPipeError

    planted(study, "a", [1], lambda _: steady("H200"))
    planted(study, "b", [1], lambda _: steady("H200", 2))
    monkeypatch.setattr("builtins.print", closed)
    with pytest.raises(BrokenPipeError):
        compare_folders(study.folder / "a", study.folder / "b", "5%", [], None)
    assert "A regression" in (study.folder / "b/compare.html").read_text()
