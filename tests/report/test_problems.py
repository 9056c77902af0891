import re
import sys

import pytest
from support.findings import sweep_of
from support.records import plant, real_study

from warpsweep.analysis.comparisons.folders import compare_studies
from warpsweep.analysis.dataset import read_outcome
from warpsweep.report.comparison import as_page, as_text
from warpsweep.report.problems import group_problems
from warpsweep.store.folder import Results


def test_a_point_that_was_measured_before_a_change_is_stale(study):
    text = "sweeps: {a: {command: 'true {n}', repeats: 1, depends: [input], grid: {n: %s}}}"
    study.write("input", "old")
    plant(study, text % "[1]", lambda _: [{"metrics": {"wall_s": 1}}])
    study.write("input", "newer")
    problems = group_problems(sweep_of(plant(study, text % "[1, 2]", lambda _: [])).points)
    assert {problem.title: [point.label for point in problem.points] for problem in problems} == {
        "stale": ["n=1"],
        "pending": ["n=2"],
    }


def outcome_of(results):
    return read_outcome(results, results.study())


def groups_of(results):
    problems = group_problems(outcome_of(results).sweeps[0].points)
    return {problem.cause: [point.label for point in problem.points] for problem in problems}


@pytest.mark.parametrize("shown", [("64Ki", "256Ki"), ("65537", "262144")])
def test_problems_write_an_axis_as_the_rest_of_the_page_does(study, shown):
    values = {"64Ki": 65536, "256Ki": 262144}
    grid = [values.get(text) or int(text) for text in shown]
    sweep = f"{{shell: 'echo no room for $n; exit 1', warmup: 0, repeats: 1, grid: {{n: {grid}}}}}"
    summary = study.configure(f"sweeps: {{a: {sweep}}}").measure(exits=1)
    section = study.report.partition('<section id="problems">')[2].partition("</section>")[0]
    assert set(re.findall(r"a n=(\w+)", section)) == set(shown)
    assert f"a n={shown[0]}" in summary
    for text, value in zip(shown, grid, strict=True):
        assert f"no room for {value}" in study.warpsweep("log", "a", f"n={text}")


def test_a_row_that_misses_its_limit_is_written_so_too(study):
    study.write("rows.csv", "size,t\n65536,9\n262144,1\n")
    keys = "rows: {pattern: '(?P<size>[0-9]+),(?P<t>[0-9]+)', axes: size}, expect: {t: {max: 5}}"
    study.configure(f"sweeps: {{a: {{command: cat rows.csv, warmup: 0, repeats: 1, {keys}}}}}").measure(exits=1)
    assert "At size=64Ki: Expected t" in study.report


def test_stored_runs_are_grouped_by_what_their_logs_name(tmp_path):
    ((cause, points),) = groups_of(real_study("triton-matmul", tmp_path)).items()
    assert cause.startswith("triton.runtime.errors.OutOfResources: out of resource: shared memory, Required: ")
    assert len(points) == 3


def test_the_cause_is_shown_wherever_a_failure_is(study, tmp_path):
    study.write(
        "fail.sh",
        """
        echo "relative error: 0.1"
        case $1 in
          long) yes noise | head -c 1500000; echo "CUDA error: <b>lost</b>"; yes noise | head -c 3500000;;
          own*) echo "$1 is not supported";;
          other) echo "the mesh is empty";;
          *) echo "MemoryError: cannot get $1 GiB in /tmp/$$/x";;
        esac
        exit 1
        """,
    )
    text = (
        "sweeps: {a: {command: 'sh fail.sh {n}', warmup: 0, repeats: 2, grid: {n: [2, 16, long, own, owner, other]}}}"
    )
    summary, results = study.configure(text).measure(exits=1), Results(study.results)
    problems = group_problems(outcome_of(results).sweeps[0].points)
    assert [[point.params["n"] for point in problem.points] for problem in problems] == [
        [2, 16],
        ["long"],
        ["own", "owner"],
        ["other"],
    ]
    assert not any("CUDA error" in log for log in study.logs())
    earlier = type(study)(tmp_path / "earlier", tmp_path)
    earlier.write("fail.sh", "true")
    before = plant(earlier, text, lambda _: [{"metrics": {"wall_s": 1}}] * 2)
    comparison = compare_studies(outcome_of(before), outcome_of(results), 0.05, [])
    for shown in (summary, as_text(comparison)):
        assert "MemoryError: cannot get 2 GiB" in shown
        assert "CUDA error: <b>lost</b>" in shown
    for page in (study.report, as_page(comparison, "a", "b", study.folder)):
        assert "CUDA error: &lt;b&gt;lost&lt;/b&gt;" in page


@pytest.mark.slow
def test_the_cause_is_found_in_the_middle_of_a_real_torchrun_log(study):
    pytest.importorskip("torch")
    study.write(
        "train.py",
        """
        import os, time
        if os.environ["RANK"] == "1":
            raise ValueError("the batch does not divide")
        time.sleep(300)
        """,
    )
    command = f"{sys.executable} -m torch.distributed.run --nproc-per-node 2 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 train.py"
    summary = study.configure(f"sweeps: {{a: {{command: '{command}', warmup: 0, repeats: 1}}}}").measure(exits=1)
    assert "ChildFailedError" in study.logs()[0]
    assert "  | ValueError: the batch does not divide" in summary
