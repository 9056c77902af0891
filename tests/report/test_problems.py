from support.findings import sweep_of
from support.records import plant

from warpsweep.report.problems import group_problems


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
